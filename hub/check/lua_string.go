package check

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (m *meter) extendString(table *lua.LTable) {
	for _, name := range []string{"lower", "upper", "reverse"} {
		// A change of case turns each byte of invalid UTF-8 into three.
		m.before(table, name, func(l *lua.LState) { m.spend(3, len(l.CheckString(1))) })
	}
	m.before(table, "char", func(l *lua.LState) { m.spend(1, l.GetTop()) })
	m.before(table, "rep", func(l *lua.LState) { m.spend(l.CheckInt(2), len(l.CheckString(1))) })
	m.before(table, "format", m.prepareFormat)
	m.state.SetFuncs(table, library{"find": m.find, "match": m.match, "gmatch": m.gmatch, "gsub": m.gsub})
	table.RawSetString("gfind", table.RawGetString("gmatch"))
}

// prepareFormat holds a format to Lua's rules. gopher-lua hands it to Go's fmt,
// which has huge widths, can reuse an argument and prints a table's insides.
func (m *meter) prepareFormat(l *lua.LState) {
	format := l.CheckString(1)
	m.spend(8, len(format))
	for _, rest, found := strings.Cut(format, "%"); found; _, rest, found = strings.Cut(rest[1:], "%") {
		rest = skipTwoDigits(strings.TrimLeft(rest, "-+ #0"))
		if precision, ok := strings.CutPrefix(rest, "."); ok {
			rest = skipTwoDigits(precision)
		}
		if rest == "" || strings.IndexByte("%cdeEfgGioqstvxX", rest[0]) < 0 {
			l.ArgError(1, "invalid format: unknown conversion, or a width or precision above 99")
		}
	}
	for i := 2; i <= l.GetTop(); i++ {
		value := l.Get(i)
		if value.Type() != lua.LTNumber && value.Type() != lua.LTBool {
			l.Replace(i, lua.LString(value.String()))
		}
		m.spend(1, 512+5*len(value.String()))
	}
}

func skipTwoDigits(s string) string {
	return s[min(2, len(s)-len(strings.TrimLeft(s, "0123456789"))):]
}

// offset reads the optional start position of find and match.
func offset(l *lua.LState, text string) int {
	position := l.OptInt(3, 1)
	if position < 0 {
		position += len(text) + 1
	}
	return min(max(position, 1)-1, len(text))
}

func (m *meter) find(l *lua.LState) int {
	p := m.newMatcher(l)
	from := offset(l, p.text)
	if l.ToBool(4) {
		at := strings.Index(p.text[from:], p.pattern)
		if at < 0 {
			return push(l, lua.LNil)
		}
		return push(l, lua.LNumber(from+at+1), lua.LNumber(from+at+len(p.pattern)))
	}
	if !p.search(from) {
		return push(l, lua.LNil)
	}
	results := push(l, lua.LNumber(p.start+1), lua.LNumber(p.end))
	if len(p.captures) > 0 {
		results += push(l, p.values()...)
	}
	return results
}

func (m *meter) match(l *lua.LState) int {
	p := m.newMatcher(l)
	if !p.search(offset(l, p.text)) {
		return push(l, lua.LNil)
	}
	return push(l, p.values()...)
}

func (m *meter) gmatch(l *lua.LState) int {
	m.spend(1, tablePrice)
	p, from := m.newMatcher(l), 0
	return push(l, l.NewFunction(func(l *lua.LState) int {
		if !p.search(from) {
			return push(l, lua.LNil)
		}
		from = p.resume()
		return push(l, p.values()...)
	}))
}

func (m *meter) gsub(l *lua.LState) int {
	p := m.newMatcher(l)
	l.CheckTypes(3, lua.LTString, lua.LTNumber, lua.LTTable, lua.LTFunction)
	var out strings.Builder
	write := func(s string) {
		m.spend(2, len(s))
		out.WriteString(s)
	}
	count, copied := 0, 0
	for from, limit := 0, l.OptInt(4, len(p.text)+1); count < limit && p.search(from); from = p.resume() {
		write(p.text[copied:p.start])
		p.substitute(l.Get(3), write)
		copied = p.end
		count++
	}
	write(p.text[copied:])
	return push(l, lua.LString(out.String()), lua.LNumber(count))
}

// substitute writes what gsub puts in place of the current match.
func (p *matcher) substitute(replacement lua.LValue, write func(string)) {
	l := p.meter.state
	var value lua.LValue
	switch replacement.(type) {
	case *lua.LTable:
		value = l.GetTable(replacement, p.values()[0])
	case *lua.LFunction:
		l.Push(replacement)
		l.Call(push(l, p.values()...), 1)
		value = l.Get(-1)
		l.Pop(1)
	default:
		p.expand(lua.LVAsString(replacement), write)
		return
	}
	switch {
	case lua.LVIsFalse(value):
		write(p.text[p.start:p.end])
	case lua.LVCanConvToString(value):
		write(lua.LVAsString(value))
	default:
		l.RaiseError("cannot replace a match with a %s", value.Type())
	}
}

func (p *matcher) expand(template string, write func(string)) {
	values := p.values()
	for {
		literal, rest, _ := strings.Cut(template, "%")
		write(literal)
		if rest == "" {
			return
		}
		switch n := int(rest[0]) - '0'; {
		case rest[0] == '%':
			write("%")
		case n < 0 || n > 9:
			write("%" + rest[:1]) // as gopher-lua does, and so Sveltos
		case n == 0:
			write(p.text[p.start:p.end])
		case n <= len(values):
			write(values[n-1].String())
		default:
			p.fail("no such capture")
		}
		template = rest[1:]
	}
}
