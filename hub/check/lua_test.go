package check

import "testing"

func TestLua(t *testing.T) {
	const prelude = `local json, strings, runes, sprig = require("json"), require("strings"), require("runes"), require("sprig")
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
		{"strings cuts.", `local c = strings.Cut("a=b", "="); is("a|b|true", c.before, c.after, c.found)
			is("b|a|false", strings.CutPrefix("ab", "a").after, strings.CutSuffix("ab", "b").before, strings.CutPrefix("ab", "x").found)
			is("a,|b,c|nil", strings.SplitAfter("a,b", ",")[1], strings.SplitAfterN("a,b,c", ",", 2)[2], strings.SplitN("a", ",", 0))`},
		{"strings finds characters.", `is("true|true|1|2|0|2|1|Ab Cd|AB", strings.ContainsAny("ab", "xb"), strings.ContainsRune("ab", 98),
			strings.IndexAny("abb", "b"), strings.LastIndexAny("abb", "b"), strings.IndexByte("aba", 97), strings.LastIndexByte("aba", 97),
			strings.IndexRune("aé", 233), strings.Title("ab cd"), strings.ToTitle("ab"))`},
		{"strings calls back.", `local d = runes.isdigit
			is("true|0|2|a|a2|1a|2|AB", strings.ContainsFunc("a1", d), strings.IndexFunc("1a2", d), strings.LastIndexFunc("1a2", d), strings.TrimFunc("1a2", d),
			strings.TrimLeftFunc("1a2", d), strings.TrimRightFunc("1a2", d), #strings.FieldsFunc("a1b", function(r) return r == 49 end), strings.Map(runes.toupper, "ab"))
			is("false", (pcall(strings.Map, function() end, "a")))`},
		{"runes knows Unicode.", `is("2|true|true|65|true|2|nil|false|false", runes.runecount("éa"), runes.isletter("é"), runes.containsrune("a", 97), runes.toupper(97),
			runes.isinrange(98, 97, 99), runes.runewidth(233), runes.runewidth(-1), runes.validrune(55296), runes.isvalidutf8("\255"))`},
		{"runes counts from 1.", `is("233|nil|2|nil|éb|bc|aé", runes.runeat("aé", 2), runes.runeat("a", 2), runes.runeindex("éa", 97), runes.runeindex("ab", 97, 2),
			runes.runerange("aébc", 2, 4), runes.runerange("abc", 2), runes.reverserunes("éa")); is("", runes.runerange("abc", 3, 1))`},
		{"runes converts.", `is("é|233|nil|aé|233|169|195|b", runes.bytetostring({195, 169}), runes.bytestorune({195, 169}), runes.bytestorune({}), runes.runestring(97, 233),
			runes.runeslice("aé")[2], runes.runetobytes({233})[2], runes.stringtobytes("é")[1], runes.runesplit("a,b", 44)[2])`},
		{"sprig takes its arguments in a template's order.", `is("ab...|  a|a_b|true|2.35|511|many|a 1", sprig.abbrev(5, "abcdefg"), sprig.indent(2, "a"), sprig.snakecase("aB"),
			sprig.semverCompare(">=1.2", "1.3.0"), sprig.round(2.346, 2), sprig.toDecimal("777"), sprig.plural("one", "many", 2), sprig.cat("a", nil, 1))`},
		{"sprig takes and gives tables.", `is([["a" "1"|1 2 3|a|b|h|https://h/p]], sprig.quote({"a", 1}), sprig.seq({3}), sprig.sortAlpha({"b", "a"})[1],
			sprig.regexSplit(",", "a,b", -1)[2], sprig.urlParse("https://h/p").host, sprig.urlJoin({scheme = "https", host = "h", path = "/p"}))`},
		{"sprig knows what is empty.", `is("true|false|false|true|x|1|2|b", sprig.empty({}), sprig.empty("a"), sprig.all({1, 0}), sprig.any({0, "a"}),
			sprig.coalesce(nil, "", "x"), #sprig.compact({"", "a", 0}), #sprig.uniq({"a", "b", "a"}), sprig.ternary("a", "b", false))`},
		{"sprig gives nil and a message for bad input.", `for _, result in ipairs{{sprig.b64dec("!")}, {sprig.b32dec("!")}, {sprig.regexMatch("(", "")}, {sprig.semverCompare("?", "1")}} do
			is("nil|string", result[1], type(result[2])) end; is("hi|hi", sprig.b64dec(sprig.b64enc("hi")), sprig.b32dec(sprig.b32enc("hi")))`},
		{"sprig has Sveltos' departures from the templates.", `is("1m30s|2h|a;b||bc|3", sprig.duration(90), sprig.durationRound(7300), sprig.wrapWith(1, "a b", ";"),
			sprig.substr(5, 9, "abc"), sprig.substr(1, 9, "abc"), sprig.randInt(3, 3))`},
		{"sprig reads nothing of the host.", `is("nil|nil|nil", sprig.env, sprig.expandenv, sprig.getHostByName)`},
		{"getResource looks an identifier up.", `is("1|nil", getResource({a = 1}, "a"), getResource({}, "a"))`},
	} {
		t.Run(c.reason, func(t *testing.T) {
			expect(t, compile(t, running(prelude+c.code)).Evaluate(t.Context(), deployment()), "")
		})
	}
}
