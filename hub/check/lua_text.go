package check

import (
	"strings"
	"unicode"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"
)

// maxCharacterSet bounds the functions that scan a set once per character.
const maxCharacterSet = 256

// stringsModule follows Go's package strings, offsets from 0 included.
func (m *meter) stringsModule() library {
	module := library{
		"Join":       m.concat,
		"Replace":    func(l *lua.LState) int { return m.replace(l, l.CheckInt(4)) },
		"ReplaceAll": func(l *lua.LState) int { return m.replace(l, -1) },
		"Split":      func(l *lua.LState) int { return m.split(l, -1) },
		"SplitN":     func(l *lua.LState) int { return m.split(l, l.CheckInt(3)) },
		"Repeat": func(l *lua.LState) int {
			m.spend(l.CheckInt(2), len(l.CheckString(1)))
			return push(l, lua.LString(strings.Repeat(l.CheckString(1), max(0, l.CheckInt(2)))))
		},
		"Fields": func(l *lua.LState) int {
			list := m.newList()
			for field := range strings.FieldsSeq(l.CheckString(1)) {
				m.spend(1, slotPrice)
				list.Append(lua.LString(field))
			}
			return push(l, list)
		},
	}
	for name, f := range map[string]func(string) string{
		"ToLower": strings.ToLower, "ToUpper": strings.ToUpper, "TrimSpace": strings.TrimSpace,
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
		module[name] = func(l *lua.LState) int {
			if len(l.CheckString(2)) > maxCharacterSet {
				l.ArgError(2, "too many characters")
			}
			return push(l, lua.LString(f(l.CheckString(1), l.CheckString(2))))
		}
	}
	return module
}

func (m *meter) replace(l *lua.LState, limit int) int {
	text, old, replacement := l.CheckString(1), l.CheckString(2), l.CheckString(3)
	m.spend(1, len(text))
	m.spend(strings.Count(text, old), len(replacement))
	return push(l, lua.LString(strings.Replace(text, old, replacement, limit)))
}

func (m *meter) split(l *lua.LState, limit int) int {
	text, separator := l.CheckString(1), l.CheckString(2)
	most := strings.Count(text, separator) + 1
	m.spend(most, slotPrice)
	list := m.newList()
	for _, part := range strings.SplitN(text, separator, min(limit, most)) {
		list.Append(lua.LString(part))
	}
	return push(l, list)
}

func (m *meter) newList() *lua.LTable {
	m.spend(1, tablePrice)
	return m.state.CreateTable(0, 0)
}

// runesModule takes a character as its code point or as a string that starts with it.
func (*meter) runesModule() library {
	module := library{
		"RuneCount": func(l *lua.LState) int {
			return push(l, lua.LNumber(utf8.RuneCountInString(l.CheckString(1))))
		},
		"ContainsRune": func(l *lua.LState) int {
			return push(l, lua.LBool(strings.ContainsRune(l.CheckString(1), checkRune(l, 2))))
		},
	}
	for name, f := range map[string]func(rune) bool{
		"IsControl": unicode.IsControl, "IsDigit": unicode.IsDigit, "IsLetter": unicode.IsLetter,
		"IsLower": unicode.IsLower, "IsNumber": unicode.IsNumber, "IsPunct": unicode.IsPunct,
		"IsSpace": unicode.IsSpace, "IsUpper": unicode.IsUpper,
	} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LBool(f(checkRune(l, 1)))) }
	}
	for name, f := range map[string]func(rune) rune{"ToLower": unicode.ToLower, "ToUpper": unicode.ToUpper} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LNumber(f(checkRune(l, 1)))) }
	}
	return module
}

func checkRune(l *lua.LState, argument int) rune {
	if text, ok := l.Get(argument).(lua.LString); ok {
		r, _ := utf8.DecodeRuneInString(string(text))
		return r
	}
	return rune(l.CheckInt(argument))
}
