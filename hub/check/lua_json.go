package check

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const maxJSONDepth = 100

// toLua copies decoded JSON. Keys go in sorted, so that pairs, and with it a
// script's message, is the same on every run.
func toLua(l *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case bool:
		return lua.LBool(value)
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case []any:
		table := l.CreateTable(len(value), 0)
		for i, element := range value {
			table.RawSetInt(i+1, toLua(l, element))
		}
		return table
	case map[string]any:
		table := l.CreateTable(0, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			table.RawSetString(key, toLua(l, value[key]))
		}
		return table
	}
	return lua.LNil
}

// jsonModule's functions return nil and a message for bad input.
func (m *meter) jsonModule() library {
	return library{
		"decode": func(l *lua.LState) int {
			text := l.CheckString(1)
			m.spend(8, len(text))
			m.spend(1+strings.Count(text, ","), entryPrice)
			m.spend(strings.Count(text, "{")+strings.Count(text, "["), tablePrice)
			var value any
			if err := json.Unmarshal([]byte(text), &value); err != nil {
				return push(l, lua.LNil, lua.LString(err.Error()))
			}
			return push(l, toLua(l, value))
		},
		"encode": func(l *lua.LState) int {
			var text []byte
			value, err := m.fromLua(l.CheckAny(1), 0)
			if err == nil {
				text, err = json.Marshal(value)
			}
			if err != nil {
				return push(l, lua.LNil, lua.LString(err.Error()))
			}
			return push(l, lua.LString(text))
		},
	}
}

func (m *meter) fromLua(value lua.LValue, depth int) (any, error) {
	m.spend(1, slotPrice)
	switch value := value.(type) {
	case *lua.LNilType:
		return json.RawMessage("null"), nil
	case lua.LBool, lua.LNumber:
		return value, nil
	case lua.LString:
		m.spend(6, len(value)) // the longest escape
		return value, nil
	case *lua.LTable:
		if depth == maxJSONDepth {
			return nil, errors.New("cannot encode a table that contains itself or is nested too deeply")
		}
		return m.fromTable(value, depth+1)
	}
	return nil, errors.New("cannot encode a " + value.Type().String())
}

func (m *meter) fromTable(table *lua.LTable, depth int) (any, error) {
	list, fields := []any{}, map[string]any{}
	for key, value := table.Next(lua.LNil); key != lua.LNil; key, value = table.Next(key) {
		element, err := m.fromLua(value, depth)
		if err != nil {
			return nil, err
		}
		if name, ok := key.(lua.LString); ok && len(list) == 0 {
			m.spend(1, 2*entryPrice+6*len(name))
			fields[string(name)] = element
		} else if key == lua.LNumber(len(list)+1) && len(fields) == 0 {
			list = append(list, element)
		} else {
			return nil, errors.New("cannot encode a table with gaps or mixed keys")
		}
	}
	if len(fields) > 0 {
		return fields, nil
	}
	return list, nil
}
