package check

import "testing"

func TestLua(t *testing.T) {
	const prelude = `local json, strings, runes = require("json"), require("strings"), require("runes")
		local function is(want, ...)
			local got = {}
			for i = 1, select("#", ...) do got[i] = tostring((select(i, ...))) end
			assert(table.concat(got, "|") == want, table.concat(got, "|"))
		end `
	for _, c := range []struct{ reason, code string }{
		{"Nothing reaches the host.", `for name in ("io debug package load loadstring loadfile dofile module getfenv setfenv " ..
			"collectgarbage newproxy coroutine channel _printregs"):gmatch("%S+") do is("nil", _G[name]) end`},
		{"os only tells the time.", `local n = 0; for _ in pairs(os) do n = n + 1 end
			is("3|1970|2|true", n, os.date("!%Y", 0), os.difftime(3, 1), os.time() > 0)`},
		{"require serves only built-in modules.", `is("false|true", (pcall(require, "io")), require("os") == os)`},
		{"print is harmless.", `is("", print("x"))`},
		{"The helpers read metadata.", `is("shop|hi|nil", getLabel(o, "app"), getAnnotation(o, "note"), getLabel({}, "app"))`},
		{"base64 goes both ways.", `is("aGk=|hi|false", base64Encode("hi"), base64Decode("aGk="), (pcall(base64Decode, "!")))`},
		{"Swaps survive the rewrite.", `local t = {1, 2}; t[1], t[2] = t[2], t[1]; is("2|1", unpack(t))`},
		{"Value lists survive the rewrite.", `local function f(...) return ... end
			is("3|2|1|a1", #{f(1, 2, 3)}, #{f(1, 2), 3}, #{(f(1, 2))}, "a" .. f(1, 2))`},
		{"Constructors survive the rewrite.", `local t = {1, a = {}, 2, [3] = 3, b = function() return 4 end}; is("1|2|3|4", t[1], t[2], t[3], t.b())`},
		{"Parameters survive the rewrite.", `local function f(a, b)
			local c = "c"; b = b .. a; a = a or {}; b = {b, c}; return a, b[1], b[2], c end; is("a|ba|c|c", f("a", "b"))
			local function g(a) local c = 1; a, c = {a}, 1; a = a[1] .. c; a = function() return c end; return a(), c end; is("1|1", g(2))
			local function h(a, ...) local c = 1; a = a and {a, ...} or {}; return #a, c end; is("3|1", h(1, 2, 3))`},
		{"Loops survive the rewrite.", `local s = ""; for w in ("a,b" .. ","):gmatch("(.-),") do s = s .. w end
			for k in next, {x = 1} do s = s .. k end; for i = #{1}, #("a" .. "b") do s = s .. i end; is("abx12", s)`},
		{"Recursion survives the rewrite.", `local function f(n) return n == 0 and 0 or n + f(n - 1) end; is("6", f(3))`},
		{"Metamethods survive the rewrite.", `local u = {}
			local t = setmetatable({}, {__newindex = u, __concat = function() return "c" end}); t.a = 1; is("nil|1|ac", t.a, u.a, "a" .. t .. "b")`},
		{"Errors can be caught.", `is("true|1", pcall(tostring, 1)); is("false|7", xpcall(function() error({7}) end, function(e) return e[1] end))`},
		{"Tables sort.", `local t = {2, 3}; table.insert(t, 1, 9); table.sort(t); is("2|3|9", unpack(t))
			table.sort(t, function(a, b) return a > b end); is("9|3|2", unpack(t))`},
		{"Formats work.", `is("  a 1.50 7%", ("%3s %.2f %d%%"):format("a", 1.5, 7))`},
		{"find gives positions and captures.", `is("2|4|b", ("abcd"):find("(b).d")); is("2|2", ("a.b"):find(".", 1, true)); is("3|3", ("aba"):find("a", -1))`},
		{"Classes and sets match.", `is("1|22|rc-1", ("v1.22-rc-1"):match("^v(%d+)%.([^-]+)%-?([%w-]*)$")); is("]", ("a]"):match("[]]")); is("nil", ("ab"):match("^b"))`},
		{"Lazy repeats backtrack.", `is("a b", ("  a b "):match("^%s*(.-)%s*$"))`},
		{"Special items match.", `is("(a(b))", ("x(a(b))y"):match("%b()")); is("a|4", ("baa"):match("(.)%1()")); is("5|5", ("aab ab"):find("%f[%a]a", 2))`},
		{"Bad patterns are errors.", `for _, p in ipairs{"[a", "%", "(a", "a)", "%0", "%1", "%b", "%fa"} do is("false", (pcall(string.match, "a", p))) end`},
		{"gsub takes a string.", `is("b=a%|1", ("a=b"):gsub("(%w)=(%w)", "%2=%1%%")); is("-a-b-|3", ("ab"):gsub("", "-")); is("ba|1", ("aa"):gsub("^a", "b"))`},
		{"gsub takes a table or function.", `is("1b|2", ("ab"):gsub(".", {a = 1})); is("Ab|1", ("ab"):gsub(".", string.upper, 1))`},
		{"JSON goes both ways.", `is('{"a":[1,true,"x"],"b":1.5}', json.encode(json.decode('{"b":1.5,"a":[1,true,"x"]}')))`},
		{"Bad JSON gives nil.", `local t = {}; t.t = t; is("nil|nil|nil", json.decode("{"), json.encode(t), (json.encode({1, a = 2})))`},
		{"strings follows Go.", `is("a-b|A|true|1|b|xa|2", strings.Join(strings.Split("a,b", ","), "-"), strings.ToUpper("a"),
			strings.HasPrefix("ab", "a"), strings.Index("ab", "b"), strings.Trim("aba", "a"), strings.Replace("aa", "a", "x", 1), #strings.Fields(" a b"))`},
		{"runes knows Unicode.", `is("2|true|true|65", runes.RuneCount("éa"), runes.IsLetter("é"), runes.ContainsRune("a", 97), runes.ToUpper(97))`},
	} {
		t.Run(c.reason, func(t *testing.T) {
			expect(t, compile(t, running(prelude+c.code)).Evaluate(t.Context(), deployment()), "")
		})
	}
}
