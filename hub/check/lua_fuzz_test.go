package check

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"
)

func evaluateBriefly(t *testing.T, source string, input any) (lua.LValue, error) {
	proto, err := compileScript(source)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Second/10)
	defer cancel()
	return runScript(ctx, proto, "obj", input, false)
}

// FuzzPattern compares with Go's regular expressions where the two languages agree, and elsewhere wants a match inside the text.
func FuzzPattern(f *testing.F) {
	f.Add("aab(c)", "^(a*)b?.c+")
	f.Add("x (a(b)) 12", "()%f[%w][^%s%]a-]-%b()(%d)%2$")
	shared := regexp.MustCompile(`^\^?([a-z.][*+?]?)*\$?$`)
	f.Fuzz(func(t *testing.T, text, pattern string) {
		result, err := evaluateBriefly(t, `function evaluate(o)
			o.text:gsub(o.pattern, "%0%1"); for _ in o.text:gmatch(o.pattern) do end
			local first, last = o.text:find(o.pattern); return first and (first - 1) .. " " .. last or "none" end`,
			map[string]any{"text": text, "pattern": pattern})
		if err != nil {
			if strings.Contains(err.Error(), "runtime error") {
				t.Fatal(err)
			}
			return
		}
		var start, end int
		if _, err := fmt.Sscan(result.String(), &start, &end); err == nil && (start < 0 || start > end || end > len(text)) {
			t.Fatalf("the match is at %v", result)
		}
		if shared.MatchString(pattern) && utf8.RuneCountInString(text) == len(text) {
			want := "none"
			if at := regexp.MustCompile("(?s)" + pattern).FindStringIndex(text); at != nil {
				want = fmt.Sprint(at[0], at[1])
			}
			if result.String() != want {
				t.Fatalf("the match is at %v, want %s", result, want)
			}
		}
	})
}

// FuzzRewrite wants a script to return what it does without the hooks.
func FuzzRewrite(f *testing.F) {
	f.Add(`local t = {1, [2] = "a" .. 1, ...}; t.a, t[3] = #t, -1; return t.a .. t[2] .. t[3]`)
	f.Add(`local function f(a, ...) a = {...}; return #a, ... end; local t = {f(1, 2, 3)}; return #t .. (f(1)) .. f(2, 2)`)
	f.Add(`local s, o = "", {}; function o:m(x) x = function() return 1 end; return x() end; for i = 1, 3 do repeat s = s .. o:m() until s end; return s`)
	f.Add(`local n = 0; for k in function(_, i) if not i then return 1 end end, {} do n = n + k end; while n < 3 and {} do n = n + 1 end; return n`)
	f.Fuzz(func(t *testing.T, body string) {
		source := "function evaluate(...) " + body + "\nend"
		got, err := evaluateBriefly(t, source, nil)
		if err != nil {
			return // Only what has kept to the limits is safe to run without them.
		}
		plain := lua.NewState(lua.Options{SkipOpenLibs: true})
		defer plain.Close()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		plain.SetContext(ctx)
		if plain.DoString(source) != nil || plain.CallByParam(lua.P{Fn: plain.GetGlobal("evaluate"), NRet: 1, Protect: true}, lua.LNil) != nil {
			return // It uses a library.
		}
		if want := plain.Get(-1); got.Type() != want.Type() || lua.LVAsString(got) != lua.LVAsString(want) {
			t.Fatalf("it returns %v, and without the hooks %v", got, want)
		}
	})
}
