package check

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

type library = map[string]lua.LGFunction

// openLibraries gives a script everything that it may call. What gopher-lua
// offers is filtered by name, so that a new release adds nothing unseen.
func (m *meter) openLibraries() {
	l := m.state
	globals := m.open(lua.OpenBase, `_G _VERSION assert error getmetatable ipairs next pairs pcall
		rawequal rawget rawset select setmetatable tonumber tostring type unpack`)
	m.extendBase(globals)
	m.extendString(m.open(lua.OpenString, "__index byte char format len lower rep reverse sub upper"))
	m.extendTable(m.open(lua.OpenTable, "getn insert maxn remove sort"))
	m.before(m.open(lua.OpenOs, "date difftime time"), "date", func(l *lua.LState) {
		m.spend(1, tablePrice+growthPrice+16*len(l.OptString(1, "")))
	})
	math := m.open(lua.OpenMath, `abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge
		ldexp log log10 max min mod modf pi pow rad random sin sinh sqrt tan tanh`)
	// The real one would seed the whole process.
	l.SetFuncs(math, library{"randomseed": ignore})

	modules := map[string]lua.LValue{}
	for _, name := range []string{"math", "os", "string", "table"} {
		modules[name] = globals.RawGetString(name)
	}
	builders := map[string]func() library{"json": m.jsonModule, "strings": m.stringsModule, "runes": m.runesModule, "sprig": m.sprigModule}
	l.Register("require", func(l *lua.LState) int {
		name := l.CheckString(1)
		if modules[name] == nil {
			if builders[name] == nil {
				l.RaiseError("module %q is not available: there are json, strings, runes and sprig", name)
			}
			modules[name] = l.SetFuncs(l.NewTable(), builders[name]())
		}
		return push(l, modules[name])
	})
}

// open loads a standard library and removes all but the allowed names.
func (m *meter) open(opener lua.LGFunction, allowed string) *lua.LTable {
	l := m.state
	l.Push(l.NewFunction(opener))
	l.Call(0, 1)
	table := l.CheckTable(-1)
	l.Pop(1)
	names := strings.Fields(allowed)
	table.ForEach(func(key, _ lua.LValue) {
		if !slices.Contains(names, key.String()) {
			table.RawSet(key, lua.LNil)
		}
	})
	return table
}

// before runs prepare ahead of each call of a library function.
func (m *meter) before(table *lua.LTable, name string, prepare func(*lua.LState)) {
	function := table.RawGetString(name).(*lua.LFunction)
	original := function.GFunction
	function.GFunction = func(l *lua.LState) int {
		prepare(l)
		return original(l)
	}
}

func (m *meter) extendBase(globals *lua.LTable) {
	m.before(globals, "rawset", func(l *lua.LState) { m.spendWrite(l.CheckTable(1), l.Get(2)) })
	m.state.SetFuncs(globals, library{
		"print":         ignore,
		"pcall":         m.pcall,
		"xpcall":        m.xpcall,
		"getLabel":      metadataGetter("labels"),
		"getAnnotation": metadataGetter("annotations"),
		"getResource":   func(l *lua.LState) int { return push(l, l.CheckTable(1).RawGetString(l.CheckString(2))) },
		"base64Encode": func(l *lua.LState) int {
			m.spend(2, len(l.CheckString(1)))
			return push(l, lua.LString(base64.StdEncoding.EncodeToString([]byte(l.CheckString(1)))))
		},
		"base64Decode": func(l *lua.LState) int {
			m.spend(1, len(l.CheckString(1)))
			decoded, err := base64.StdEncoding.DecodeString(l.CheckString(1))
			if err != nil {
				l.ArgError(1, err.Error())
			}
			return push(l, lua.LString(decoded))
		},
	})
}

func ignore(*lua.LState) int { return 0 }

// pcall pays for the error that it catches, which can quote a string of any size.
func (m *meter) pcall(l *lua.LState) int {
	l.CheckAny(1)
	var raised *lua.ApiError
	if errors.As(l.PCall(l.GetTop()-1, lua.MultRet, nil), &raised) {
		m.spendString(raised.Object)
		return push(l, lua.LFalse, raised.Object)
	}
	l.Insert(lua.LTrue, 1)
	return l.GetTop()
}

func (m *meter) xpcall(l *lua.LState) int {
	handler := l.CheckFunction(2)
	l.SetTop(1)
	results := m.pcall(l)
	if l.Get(-results) == lua.LFalse {
		l.Insert(handler, l.GetTop())
		l.Call(1, 1)
	}
	return results
}

func metadataGetter(field string) lua.LGFunction {
	return func(l *lua.LState) int {
		value := l.Get(1)
		for _, key := range []string{"metadata", field, l.CheckString(2)} {
			table, ok := value.(*lua.LTable)
			if !ok {
				return push(l, lua.LNil)
			}
			value = table.RawGetString(key)
		}
		return push(l, value)
	}
}

func (m *meter) extendTable(table *lua.LTable) {
	l := m.state
	l.SetFuncs(table, library{"concat": m.concat})
	m.before(table, "insert", func(l *lua.LState) {
		list := l.CheckTable(1)
		m.spendWrite(list, lua.LNumber(list.Len()+1))
		if l.GetTop() > 2 {
			m.spendWrite(list, lua.LNumber(l.CheckInt(2)))
		}
	})
	less := l.NewFunction(func(l *lua.LState) int { return push(l, lua.LBool(l.LessThan(l.Get(1), l.Get(2)))) })
	m.before(table, "sort", func(l *lua.LState) {
		// A comparison written in Go runs no instruction, so it must poll.
		compare := l.OptFunction(2, less)
		l.SetTop(1)
		l.Push(l.NewFunction(func(l *lua.LState) int {
			m.poll()
			l.Insert(compare, 1)
			l.Call(2, 1)
			return 1
		}))
	})
}

func (m *meter) concat(l *lua.LState) int {
	list, separator := l.CheckTable(1), l.OptString(2, "")
	var parts []string
	for i, last := l.OptInt(3, 1), l.OptInt(4, list.Len()); i <= last; i++ {
		value := list.RawGetInt(i)
		if !lua.LVCanConvToString(value) {
			l.RaiseError("cannot concatenate the %s at index %d", value.Type(), i)
		}
		part := lua.LVAsString(value)
		m.spend(1, len(part)+len(separator))
		parts = append(parts, part)
	}
	return push(l, lua.LString(strings.Join(parts, separator)))
}
