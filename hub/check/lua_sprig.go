package check

import (
	"encoding/base32"
	"encoding/base64"
	"reflect"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"mooring.dev/mooring/hub/render/template"
)

// The functions of Sveltos' module that are Sprig's own.
const (
	sprigFunctions = `abbrev abbrevboth adler32sum ago b32enc b64enc base bcrypt camelcase cat clean decryptAES derivePassword
		dir duration durationRound encryptAES ext genPrivateKey htpasswd indent initials isAbs kebabcase nindent nospace
		osBase osClean osDir osExt osIsAbs plural quote randInt round semverCompare seq sha1sum sha256sum sha512sum
		shuffle snakecase sortAlpha squote substr swapcase toDecimal trunc untitle urlJoin urlParse wrap wrapWith`
	// These stand for Sprig's mustRegex functions, which return their errors.
	sprigRegexFunctions = "Find FindAll Match ReplaceAll ReplaceAllLiteral Split"
)

// sprigModule calls the functions that templates have, under the same limits. Where one returns an error, it gives nil and the message.
func (m *meter) sprigModule() library {
	module, guarded := m.sprigValues(), template.Guards(m.Context, func() {})
	for name := range strings.FieldsSeq(sprigFunctions) {
		module[name] = m.bind(guarded[name])
	}
	for name := range strings.FieldsSeq(sprigRegexFunctions) {
		module["regex"+name] = m.bind(guarded["mustRegex"+name])
	}
	// Sprig's own decoders return the text of an error as if it were the result.
	for name, decode := range map[string]func(string) ([]byte, error){"b32dec": base32.StdEncoding.DecodeString, "b64dec": base64.StdEncoding.DecodeString} {
		module[name] = m.bind(func(text string) (string, error) {
			decoded, err := decode(text)
			return string(decoded), err
		})
	}
	for name, adjust := range sprigAdjustments() {
		call := module[name]
		module[name] = func(l *lua.LState) int {
			adjust(l)
			return call(l)
		}
	}
	return module
}

// sprigAdjustments turn the arguments of Sveltos' module into Sprig's, where the two differ.
func sprigAdjustments() map[string]func(*lua.LState) {
	return map[string]func(*lua.LState){
		"durationRound": func(l *lua.LState) {
			if seconds, isNumber := l.Get(1).(lua.LNumber); isNumber {
				l.Replace(1, lua.LString(seconds.String()+"s"))
			}
		},
		"randInt": func(l *lua.LState) { l.Replace(2, lua.LNumber(max(l.CheckInt(2), l.CheckInt(1)+1))) },
		"substr": func(l *lua.LState) {
			end := min(max(l.CheckInt(2), 0), len(l.CheckString(3)))
			l.Replace(1, lua.LNumber(min(max(l.CheckInt(1), 0), end)))
			l.Replace(2, lua.LNumber(end))
		},
		"wrapWith": func(l *lua.LState) {
			text, separator := l.CheckAny(2), l.CheckAny(3)
			l.Replace(2, separator)
			l.Replace(3, text)
		},
	}
}

// sprigValues are the functions that hand Lua's values back as they are.
func (m *meter) sprigValues() library {
	filter := func(l *lua.LState, keep func(lua.LValue) bool) int {
		list := m.newList()
		for _, item := range m.items(l.CheckTable(1)) {
			if m.spend(1, entryPrice); keep(item) {
				list.Append(item)
			}
		}
		return push(l, list)
	}
	filled := func(value lua.LValue) bool { return !isEmpty(value) }
	return library{
		"empty": func(l *lua.LState) int { return push(l, lua.LBool(isEmpty(l.Get(1)))) },
		"all": func(l *lua.LState) int {
			return push(l, lua.LBool(!slices.ContainsFunc(m.items(l.CheckTable(1)), isEmpty)))
		},
		"any": func(l *lua.LState) int {
			return push(l, lua.LBool(slices.ContainsFunc(m.items(l.CheckTable(1)), filled)))
		},
		"compact": func(l *lua.LState) int { return filter(l, filled) },
		"uniq": func(l *lua.LState) int {
			seen := map[lua.LValue]int{}
			return filter(l, func(item lua.LValue) bool { seen[item]++; return seen[item] == 1 })
		},
		"ternary": func(l *lua.LState) int {
			if l.CheckBool(3) {
				return push(l, l.Get(1))
			}
			return push(l, l.Get(2))
		},
		"coalesce": func(l *lua.LState) int {
			for i := range l.GetTop() {
				if filled(l.Get(i + 1)) {
					return push(l, l.Get(i+1))
				}
			}
			return push(l, lua.LNil)
		},
	}
}

func isEmpty(value lua.LValue) bool {
	if table, isTable := value.(*lua.LTable); isTable {
		value, _ = table.Next(lua.LNil)
		return value == lua.LNil
	}
	return lua.LVIsFalse(value) || value == lua.LNumber(0) || value == lua.LString("")
}

// bind makes a Go function callable. One that takes any number of arguments also takes them in a table.
func (m *meter) bind(function any) lua.LGFunction {
	callee := reflect.ValueOf(function)
	signature := callee.Type()
	return func(l *lua.LState) int {
		count := signature.NumIn()
		if signature.IsVariadic() {
			if table, isTable := l.Get(count).(*lua.LTable); isTable {
				l.SetTop(count - 1)
				push(l, m.items(table)...)
			}
			count = max(count-1, l.GetTop())
		}
		arguments := make([]reflect.Value, count)
		for i := range arguments {
			wanted := signature.In(min(i, signature.NumIn()-1))
			if wanted.Kind() == reflect.Slice {
				wanted = wanted.Elem()
			}
			arguments[i] = m.argument(l, i+1, wanted)
		}
		results := callee.Call(arguments)
		if err, failed := results[len(results)-1].Interface().(error); failed {
			return push(l, lua.LNil, m.result(err.Error()))
		}
		return push(l, m.result(results[0].Interface()))
	}
}

func (m *meter) argument(l *lua.LState, position int, wanted reflect.Type) reflect.Value {
	switch wanted.Kind() {
	case reflect.String:
		return reflect.ValueOf(l.CheckString(position))
	case reflect.Map:
		fields := map[string]any{}
		l.CheckTable(position).ForEach(func(key, value lua.LValue) {
			m.spend(1, entryPrice)
			fields[key.String()] = value.String()
		})
		return reflect.ValueOf(fields)
	case reflect.Interface:
		value := plain(l.Get(position))
		if table, isTable := l.Get(position).(*lua.LTable); isTable {
			list := []any{}
			for _, item := range m.items(table) {
				list = append(list, plain(item))
			}
			value = list
		}
		return reflect.ValueOf(&value).Elem()
	default:
		return reflect.ValueOf(l.CheckNumber(position)).Convert(wanted)
	}
}

func plain(value lua.LValue) any {
	switch value := value.(type) {
	case *lua.LNilType:
		return nil
	case lua.LBool:
		return bool(value)
	case lua.LNumber:
		if whole := int64(value); lua.LNumber(whole) == value {
			return whole
		}
		return float64(value)
	}
	return value.String()
}

func (m *meter) result(value any) lua.LValue {
	switch value := value.(type) {
	case int:
		return lua.LNumber(value)
	case string:
		m.spend(1, len(value))
	case []string:
		return m.texts(slices.Values(value))
	case map[string]any:
		m.spend(1, tablePrice)
		for _, field := range value {
			m.result(field)
		}
	}
	return toLua(m.state, value)
}
