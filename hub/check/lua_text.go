package check

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"
)

// maxCharacterSet bounds the functions that scan a set once per character.
const maxCharacterSet = 256

// stringsModule follows Go's package strings, offsets from 0 included.
func (m *meter) stringsModule() library {
	module := library{
		"Join":        m.concat,
		"Replace":     func(l *lua.LState) int { return m.replace(l, l.CheckInt(4)) },
		"ReplaceAll":  func(l *lua.LState) int { return m.replace(l, -1) },
		"Split":       func(l *lua.LState) int { return m.split(l, strings.SplitN, -1) },
		"SplitN":      func(l *lua.LState) int { return m.split(l, strings.SplitN, l.CheckInt(3)) },
		"SplitAfter":  func(l *lua.LState) int { return m.split(l, strings.SplitAfterN, -1) },
		"SplitAfterN": func(l *lua.LState) int { return m.split(l, strings.SplitAfterN, l.CheckInt(3)) },
		"Repeat": func(l *lua.LState) int {
			m.spend(l.CheckInt(2), len(l.CheckString(1)))
			return push(l, lua.LString(strings.Repeat(l.CheckString(1), max(0, l.CheckInt(2)))))
		},
		"Fields": func(l *lua.LState) int { return push(l, m.texts(strings.FieldsSeq(l.CheckString(1)))) },
	}
	for name, f := range map[string]func(string) string{
		"ToLower": strings.ToLower, "ToUpper": strings.ToUpper, "ToTitle": strings.ToTitle, "TrimSpace": strings.TrimSpace,
		"Title": strings.Title, //nolint:staticcheck // Scripts rely on its very rule for words.
	} {
		module[name] = func(l *lua.LState) int {
			m.spend(3, len(l.CheckString(1)))
			return push(l, lua.LString(f(l.CheckString(1))))
		}
	}
	for name, f := range map[string]func(string, string) bool{
		"Contains": strings.Contains, "EqualFold": strings.EqualFold, "HasPrefix": strings.HasPrefix, "HasSuffix": strings.HasSuffix,
	} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LBool(f(l.CheckString(1), l.CheckString(2)))) }
	}
	for name, f := range map[string]func(string, string) int{
		"Compare": strings.Compare, "Count": strings.Count, "Index": strings.Index, "LastIndex": strings.LastIndex,
	} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LNumber(f(l.CheckString(1), l.CheckString(2)))) }
	}
	for name, f := range map[string]func(string, string) string{"TrimPrefix": strings.TrimPrefix, "TrimSuffix": strings.TrimSuffix} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LString(f(l.CheckString(1), l.CheckString(2)))) }
	}
	for name, f := range map[string]func(string, string) string{
		"Trim": strings.Trim, "TrimLeft": strings.TrimLeft, "TrimRight": strings.TrimRight,
	} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LString(f(l.CheckString(1), checkCharacters(l)))) }
	}
	maps.Copy(module, m.cutFunctions())
	maps.Copy(module, characterFunctions())
	maps.Copy(module, m.callbackFunctions())
	return module
}

func checkCharacters(l *lua.LState) string {
	if len(l.CheckString(2)) > maxCharacterSet {
		l.ArgError(2, "too many characters")
	}
	return l.CheckString(2)
}

// cutFunctions return their results in one table.
func (m *meter) cutFunctions() library {
	result := func(l *lua.LState, found bool, parts map[string]any) int {
		m.spend(1, tablePrice)
		parts["found"] = found
		return push(l, toLua(l, parts))
	}
	return library{
		"Cut": func(l *lua.LState) int {
			before, after, found := strings.Cut(l.CheckString(1), l.CheckString(2))
			return result(l, found, map[string]any{"before": before, "after": after})
		},
		"CutPrefix": func(l *lua.LState) int {
			after, found := strings.CutPrefix(l.CheckString(1), l.CheckString(2))
			return result(l, found, map[string]any{"after": after})
		},
		"CutSuffix": func(l *lua.LState) int {
			before, found := strings.CutSuffix(l.CheckString(1), l.CheckString(2))
			return result(l, found, map[string]any{"before": before})
		},
	}
}

func characterFunctions() library {
	module := library{
		"ContainsAny": func(l *lua.LState) int {
			return push(l, lua.LBool(strings.ContainsAny(l.CheckString(1), checkCharacters(l))))
		},
		"ContainsRune": containsRune,
		"IndexRune": func(l *lua.LState) int {
			return push(l, lua.LNumber(strings.IndexRune(l.CheckString(1), checkRune(l, 2))))
		},
	}
	for name, f := range map[string]func(string, string) int{"IndexAny": strings.IndexAny, "LastIndexAny": strings.LastIndexAny} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LNumber(f(l.CheckString(1), checkCharacters(l)))) }
	}
	for name, f := range map[string]func(string, byte) int{"IndexByte": strings.IndexByte, "LastIndexByte": strings.LastIndexByte} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LNumber(f(l.CheckString(1), byte(l.CheckInt(2))))) }
	}
	return module
}

// callbackFunctions call a function of the script with each code point.
func (m *meter) callbackFunctions() library {
	call := func(l *lua.LState, argument int, r rune) lua.LValue {
		m.poll() // A function that is written in Go runs no instruction.
		l.Call(push(l, l.CheckFunction(argument), lua.LNumber(r))-1, 1)
		defer l.Pop(1)
		return l.Get(-1)
	}
	test := func(l *lua.LState) func(rune) bool {
		return func(r rune) bool { return lua.LVAsBool(call(l, 2, r)) }
	}
	module := library{
		"ContainsFunc": func(l *lua.LState) int { return push(l, lua.LBool(strings.ContainsFunc(l.CheckString(1), test(l)))) },
		"FieldsFunc":   func(l *lua.LState) int { return push(l, m.texts(strings.FieldsFuncSeq(l.CheckString(1), test(l)))) },
		"Map": func(l *lua.LState) int {
			m.spend(2*utf8.UTFMax, len(l.CheckString(2)))
			return push(l, lua.LString(strings.Map(func(r rune) rune {
				mapped, isNumber := call(l, 1, r).(lua.LNumber)
				if !isNumber {
					l.ArgError(1, "the function must return a code point")
				}
				return rune(mapped)
			}, l.CheckString(2))))
		},
	}
	for name, f := range map[string]func(string, func(rune) bool) int{"IndexFunc": strings.IndexFunc, "LastIndexFunc": strings.LastIndexFunc} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LNumber(f(l.CheckString(1), test(l)))) }
	}
	for name, f := range map[string]func(string, func(rune) bool) string{
		"TrimFunc": strings.TrimFunc, "TrimLeftFunc": strings.TrimLeftFunc, "TrimRightFunc": strings.TrimRightFunc,
	} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LString(f(l.CheckString(1), test(l)))) }
	}
	return module
}

func (m *meter) replace(l *lua.LState, limit int) int {
	text, old, replacement := l.CheckString(1), l.CheckString(2), l.CheckString(3)
	m.spend(1, len(text))
	m.spend(strings.Count(text, old), len(replacement))
	return push(l, lua.LString(strings.Replace(text, old, replacement, limit)))
}

func (m *meter) split(l *lua.LState, split func(string, string, int) []string, limit int) int {
	text, separator := l.CheckString(1), l.CheckString(2)
	if limit == 0 {
		return push(l, lua.LNil)
	}
	most := strings.Count(text, separator) + 1
	m.spend(most, slotPrice)
	return push(l, m.texts(slices.Values(split(text, separator, min(limit, most)))))
}

func (m *meter) texts(all iter.Seq[string]) *lua.LTable {
	list := m.newList()
	for text := range all {
		m.spend(1, slotPrice)
		list.Append(lua.LString(text))
	}
	return list
}

func (m *meter) newList() *lua.LTable {
	m.spend(1, tablePrice)
	return m.state.CreateTable(0, 0)
}
