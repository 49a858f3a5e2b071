package check

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"
)

// runesModule has the names of Sveltos' module, whose positions count from 1.
// It takes a character as its code point or as a string that starts with it.
func (m *meter) runesModule() library {
	module := library{
		"containsrune": containsRune,
		"runecount":    func(l *lua.LState) int { return push(l, lua.LNumber(utf8.RuneCountInString(l.CheckString(1)))) },
		"isvalidutf8":  func(l *lua.LState) int { return push(l, lua.LBool(utf8.ValidString(l.CheckString(1)))) },
		"isinrange": func(l *lua.LState) int {
			return push(l, lua.LBool(checkRune(l, 2) <= checkRune(l, 1) && checkRune(l, 1) <= checkRune(l, 3)))
		},
		"runewidth": func(l *lua.LState) int {
			width := utf8.RuneLen(checkRune(l, 1))
			return push(l, numberIf(width > 0, width))
		},
	}
	for name, f := range map[string]func(rune) bool{
		"iscontrol": unicode.IsControl, "isdigit": unicode.IsDigit, "isgraphic": unicode.IsGraphic, "isletter": unicode.IsLetter,
		"islower": unicode.IsLower, "ismark": unicode.IsMark, "isnumber": unicode.IsNumber, "isprint": unicode.IsPrint,
		"ispunct": unicode.IsPunct, "isspace": unicode.IsSpace, "issymbol": unicode.IsSymbol, "istitle": unicode.IsTitle,
		"isupper": unicode.IsUpper, "validrune": utf8.ValidRune,
	} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LBool(f(checkRune(l, 1)))) }
	}
	for name, f := range map[string]func(rune) rune{"tolower": unicode.ToLower, "totitle": unicode.ToTitle, "toupper": unicode.ToUpper} {
		module[name] = func(l *lua.LState) int { return push(l, lua.LNumber(f(checkRune(l, 1)))) }
	}
	maps.Copy(module, m.runePositions())
	maps.Copy(module, m.runeConversions())
	return module
}

func (m *meter) runePositions() library {
	return library{
		// Of these, it alone counts bytes.
		"runeat": func(l *lua.LState) int {
			text, at := l.CheckString(1), l.CheckInt(2)
			if at < 1 || at > len(text) {
				return push(l, lua.LNil)
			}
			return push(l, firstRune(text[at-1:]))
		},
		"runeindex": func(l *lua.LState) int {
			runes := m.checkRunes(l)
			from := within(l.OptInt(3, 1), runes)
			at := slices.Index(runes[from:], checkRune(l, 2))
			return push(l, numberIf(at >= 0, from+at+1))
		},
		"runerange": func(l *lua.LState) int {
			runes := m.checkRunes(l)
			start, end := within(l.OptInt(2, 1), runes), len(runes)
			if given := l.OptInt(3, -1); given >= 0 {
				end = max(start, within(given, runes))
			}
			return push(l, lua.LString(runes[start:end]))
		},
		"reverserunes": func(l *lua.LState) int {
			runes := m.checkRunes(l)
			slices.Reverse(runes)
			return push(l, lua.LString(runes))
		},
		"runesplit": func(l *lua.LState) int {
			return push(l, m.texts(strings.SplitSeq(l.CheckString(1), string(checkRune(l, 2)))))
		},
	}
}

func (m *meter) runeConversions() library {
	return library{
		"runeslice":     func(l *lua.LState) int { return push(l, numberList(m, m.checkRunes(l))) },
		"stringtobytes": func(l *lua.LState) int { return push(l, numberList(m, []byte(l.CheckString(1)))) },
		"runetobytes":   func(l *lua.LState) int { return push(l, numberList(m, []byte(string(checkNumbers[rune](m, l))))) },
		"bytetostring":  func(l *lua.LState) int { return push(l, lua.LString(checkNumbers[byte](m, l))) },
		"bytestorune":   func(l *lua.LState) int { return push(l, firstRune(string(checkNumbers[byte](m, l)))) },
		"runestring": func(l *lua.LState) int {
			m.spend(l.GetTop(), utf8.UTFMax)
			var text strings.Builder
			for i := range l.GetTop() {
				text.WriteRune(checkRune(l, i+1))
			}
			return push(l, lua.LString(text.String()))
		},
	}
}

func containsRune(l *lua.LState) int {
	return push(l, lua.LBool(strings.ContainsRune(l.CheckString(1), checkRune(l, 2))))
}

func checkRune(l *lua.LState, argument int) rune {
	if text, ok := l.Get(argument).(lua.LString); ok {
		r, _ := utf8.DecodeRuneInString(string(text))
		return r
	}
	return rune(l.CheckInt(argument))
}

// checkRunes pays for the code points of the first argument, and for a string that is made of them.
func (m *meter) checkRunes(l *lua.LState) []rune {
	m.spend(2*utf8.UTFMax, len(l.CheckString(1)))
	return []rune(l.CheckString(1))
}

// within turns a position into an offset that lies in the text, or at its end.
func within(position int, runes []rune) int { return min(max(position, 1)-1, len(runes)) }

func firstRune(text string) lua.LValue {
	r, _ := utf8.DecodeRuneInString(text)
	return numberIf(r != utf8.RuneError, int(r))
}

func numberIf(valid bool, number int) lua.LValue {
	if !valid {
		return lua.LNil
	}
	return lua.LNumber(number)
}

func numberList[Number byte | rune](m *meter, numbers []Number) *lua.LTable {
	m.spend(len(numbers), slotPrice)
	list := m.newList()
	for _, number := range numbers {
		list.Append(lua.LNumber(number))
	}
	return list
}

func checkNumbers[Number byte | rune](m *meter, l *lua.LState) (numbers []Number) {
	for _, item := range m.items(l.CheckTable(1)) {
		number, isNumber := item.(lua.LNumber)
		if !isNumber {
			l.ArgError(1, "it must be a list of numbers")
		}
		numbers = append(numbers, Number(number))
	}
	return numbers
}

// items returns a table's values.
func (m *meter) items(table *lua.LTable) (items []lua.LValue) {
	for key, value := table.Next(lua.LNil); key != lua.LNil; key, value = table.Next(key) {
		m.spend(1, slotPrice)
		items = append(items, value)
	}
	return items
}
