package check

import (
	"strings"
	"testing"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/allocated"
)

// limitCase is code that passes when SIZE is small and is stopped when it is large.
type limitCase struct{ reason, code, small, large, want string }

func (c limitCase) run(t *testing.T, build func(string) v1alpha1.Check) {
	t.Run(c.reason, func(t *testing.T) {
		evaluate := func(size string) error {
			return compile(t, build(strings.ReplaceAll(c.code, "SIZE", size))).Evaluate(t.Context(), deployment())
		}
		expect(t, evaluate(c.small), "")

		var err error
		used := allocated.MiB(func() { err = evaluate(c.large) })
		if c.want == "time limit" {
			expect(t, err, c.want)
			return
		}
		// On a busy machine the clock can run out first.
		if err == nil || !strings.Contains(err.Error(), errTime.Error()) {
			expect(t, err, c.want)
		}
		if used > 4*memoryLimit>>20 {
			t.Errorf("allocated %d MiB", used)
		}
	})
}

func TestScriptLimits(t *testing.T) {
	const prelude = `local t, kb, mb, strings, json = {}, ("x"):rep(1e3), ("x"):rep(1e6), require("strings"), require("json"); `
	const memory, clock = "memory limit", "time limit"
	for _, c := range []limitCase{
		{"A loop ends.", `for i = 1, SIZE do end`, "1e4", "1e18", "instructions"},
		{"Tail calls end.", `local function f(n) if n > 0 then return f(n - 1) end end; f(SIZE)`, "1e3", "1e18", "instructions"},
		{"Slow calls end.", `for i = 1, SIZE do mb:find("%d") end`, "0", "1e9", clock},
		{"Backtracking ends.", `kb:find(("x*"):rep(SIZE) .. "$y")`, "0", "20", clock},
		{"A pattern's length is bounded.", `kb:find(("y"):rep(SIZE) .. "$")`, "4095", "4096", "too long"},
		{"So are its captures.", `kb:find(("(x)"):rep(SIZE))`, "32", "33", "too many captures"},
		{"So is its depth.", `kb:find(("x?"):rep(SIZE))`, "150", "201", "too complex"},
		{"Sorting ends.", `for i = 1, SIZE do t[i] = mb end; table.sort(t)`, "3", "1e5", clock},
		{"Recursion is bounded.", `local function f(n) return n > 0 and 1 + f(n - 1) or 0 end; f(SIZE)`, "100", "1000", "stack overflow"},
		{"The value stack is bounded.", `unpack(t, 1, SIZE)`, "1000", "1e9", "overflow"},
		{"Doubling is paid for.", `for i = 1, SIZE do kb = kb .. kb end`, "5", "20", memory},
		{"pcall cannot swallow a limit.", `pcall(string.rep, "x", SIZE)`, "10", "1e9", memory},
		{"xpcall cannot swallow a limit.", `xpcall(function() kb:rep(SIZE) end, print)`, "10", "1e6", memory},
		{"Caught errors are paid for.", `for i = 1, SIZE do t[i] = select(2, pcall(error, mb)) end`, "2", "1e3", memory},
		{"Format widths are bounded.", `string.format("%SIZEd", 1)`, "99", "999999", "invalid format"},
		{"Format arguments are paid for.", `for i = 1, SIZE do t[i] = mb end; ("%s"):rep(#t):format(unpack(t))`, "2", "1e3", memory},
		{"gsub is paid for.", `kb:gsub(".", mb, SIZE)`, "2", "1e3", memory},
		{"table.concat is paid for.", `for i = 1, SIZE do t[i] = "" end; table.concat(t, mb)`, "2", "1e3", memory},
		{"Copies are paid for.", `for i = 1, SIZE do t[i] = mb:reverse() end`, "2", "1e3", memory},
		{"A far index is paid for.", `t[SIZE] = 1`, "8080", "6e7", memory},
		{"So is one in a constructor.", `t = {[SIZE] = 1}`, "8080", "6e7", memory},
		{"So is one through rawset.", `rawset(t, SIZE, 1)`, "8080", "6e7", memory},
		{"So is one through insert.", `table.insert(t, SIZE, 1)`, "8080", "6e7", memory},
		{"So is one through __newindex.", `setmetatable({}, {__newindex = t})[SIZE] = 1`, "8080", "6e7", memory},
		{"Keys are paid for.", `for i = 1, SIZE do t[-i] = i end`, "1e4", "1e9", memory},
		{"Tables are paid for.", `for i = 1, SIZE do t = {t}; t.a = 1 end`, "1e3", "1e9", memory},
		{"Spread values are paid for.", `for i = 1, SIZE do t = {t, unpack(t, 1, 5000)} end`, "2", "1e9", memory},
		{"The table arg is paid for.", `local function f(...) return arg end; for i = 1, SIZE do t = f(t, unpack(t, 1, 5000)) end`, "2", "1e9", memory},
		{"Closures are paid for.", `for i = 1, SIZE do local u = t; t = function() return u end end`, "1e3", "1e9", memory},
		{"Encoding shared tables is paid for.", `for i = 1, SIZE do t = {t, t} end; json.encode(t)`, "5", "50", memory},
		{"Decoding is paid for.", `json.decode("[" .. ("{},"):rep(SIZE) .. "1]")`, "1e3", "3e6", memory},
		{"strings.Repeat is paid for.", `strings.Repeat(kb, SIZE)`, "2", "1e6", memory},
		{"strings.ReplaceAll is paid for.", `strings.ReplaceAll(kb:sub(1, SIZE), "x", mb)`, "2", "1e3", memory},
		{"Lists of code points are paid for.", `require("runes").runeslice(kb:rep(SIZE))`, "2", "1e4", memory},
		{"Sprig's results are paid for.", `for i = 1, SIZE do t[i] = require("sprig").indent(1e6, "") end`, "2", "1e3", memory},
		{"Sprig's results are bounded beforehand.", `require("sprig").indent(SIZE, "")`, "2", "1e10", "larger than"},
		{"strings.Split is paid for.", `strings.Split(kb:rep(SIZE), "")`, "2", "2e4", memory},
	} {
		c.run(t, func(code string) v1alpha1.Check { return running(prelude + code) })
	}
}

func TestRuleLimits(t *testing.T) {
	const text = `[lists.range(SIZE).map(i, "0123456789").join()]`
	const huge = `[lists.range(1000).map(i, "a").join()].map(kb, lists.range(SIZE).map(i, kb).join())`
	doubled := func(step string) string { return strings.Repeat(".map(x, "+step+")", 40) }
	for _, c := range []limitCase{
		{"Nested loops end.", "lists.range(SIZE).all(a, lists.range(SIZE).all(b, a + b >= 0))", "10", "5000", "cost limit"},
		{"Doubling a string is paid for.", "[resource.kind]SIZE.size() == 1", ".map(x, x + x)", doubled("x + x"), "cost limit"},
		{"Doubling a list is paid for.", "[[1]]SIZE.size() == 1", ".map(x, x + x)", doubled("x + x"), "cost limit"},
		{"Nesting is bounded.", "[1]SIZE.all(x, x == x)", ".map(x, [x, x])", strings.Repeat(".map(x, dyn([x, x]))", 40), "size limit"},
		{"replace is checked first.", text + `.all(s, s.replace("", s) != "")`, "5", "3000", "size limit"},
		{"join is checked first.", text + `.all(s, s.split("").join(s) != "")`, "5", "3000", "size limit"},
		{"format is checked first.", text + `.all(s, "%s".format(lists.range(5000).map(i, s)) != "")`, "5", "500", "size limit"},
		{"flatten is checked first.", `[lists.range(SIZE)].all(l, lists.range(300).map(i, l).flatten().size() > 0)`, "2", "5000", "size limit"},
		{"matches is checked first.", huge + `.all(s, !s.matches("a{1,500}b") && !matches(s, "b"))`, "1", "500", "size limit"},
		{"So is the length of its pattern.", huge + `.all(s, !"b".matches(s))`, "1", "5", "size limit"},
		{"Copies of a string are paid for.", huge + `.all(s, lists.range(20).map(i, s.upperAscii()).size() > 0)`, "1", "2000", "cost limit"},
		{"Precision is bounded.", `("%." + "SIZEf").format([1.0]) != ""`, "2", "999999999", "precision"},
		{"A range is bounded.", "lists.range(SIZE).size() > 0", "10000", "10001", "10000"},
		{"distinct is checked first.", "lists.range(SIZE).distinct().size() > 0", "10", "10000", "cost limit"},
	} {
		c.run(t, func(code string) v1alpha1.Check { return rules(code) })
	}
}

// CEL's own cost limit would refuse these too, but only once they had run. So it is left out here.
func TestCallsOnAHugeStringAreRefusedBeforeTheyRun(t *testing.T) {
	env, err := newEnv()
	expect(t, err, "")
	for _, call := range []string{`split("").size()`, `indexOf(resource)`, `lastIndexOf(resource, 0)`} {
		tree, issues := env.Compile("resource." + call)
		expect(t, issues.Err(), "")
		program, err := env.Program(tree)
		expect(t, err, "")
		for size, want := range map[int]string{1 << 10: "", 2 << 20: "size limit"} {
			_, _, err = program.Eval(map[string]any{"resource": strings.Repeat("a", size)})
			expect(t, err, want)
		}
	}
}
