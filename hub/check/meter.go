package check

import (
	"context"
	"errors"

	lua "github.com/yuin/gopher-lua"
)

const (
	memoryLimit      = 64 << 20
	instructionLimit = 5_000_000
	callDepthLimit   = 200
	stackSlotLimit   = 16 << 10
)

// Prices in bytes, rounded up from what gopher-lua allocates.
const (
	slotPrice    = 48
	entryPrice   = 192
	tablePrice   = 1 << 10
	growthPrice  = 3 << 10 // the first write to a table reserves room for 32 entries
	closurePrice = 4 << 10
)

var (
	errMemory       = errors.New("exceeded the memory limit of 64 MiB")
	errInstructions = errors.New("exceeded the limit of 5 million instructions")
)

// meter is the context of one run of a script. A limit cancels it for good, so
// a script that catches the error with pcall stops at its next instruction.
type meter struct {
	context.Context
	cancel       context.CancelCauseFunc
	state        *lua.LState
	instructions int
	spent        int
	written      map[*lua.LTable]bool
}

// Done counts instructions, as the VM calls it before each. That bounds the
// small allocations that have no price, such as numbers and tail calls.
func (m *meter) Done() <-chan struct{} {
	if m.instructions++; m.instructions > instructionLimit {
		m.cancel(errInstructions)
	}
	return m.Context.Done()
}

// poll lets a long library call be interrupted.
func (m *meter) poll() {
	if m.Err() != nil {
		m.state.RaiseError("interrupted")
	}
}

// spend pays for count things of the given size, without overflow.
func (m *meter) spend(count, size int) {
	if count > 0 && size > 0 {
		if count > (memoryLimit-m.spent)/size {
			m.cancel(errMemory)
		} else {
			m.spent += count * size
		}
	}
	m.poll()
}

func (m *meter) spendString(value lua.LValue) {
	if text, ok := value.(lua.LString); ok {
		m.spend(1, len(text))
	}
}

// spendKey pays for a key in a table of the given length. gopher-lua fills the
// array up to an integer key, so one assignment could take a gigabyte.
func (m *meter) spendKey(key lua.LValue, length int) {
	if index, ok := arrayIndex(key); ok {
		m.spend(index-length, slotPrice)
	} else {
		m.spend(1, entryPrice)
	}
}

func (m *meter) spendWrite(table *lua.LTable, key lua.LValue) {
	if !m.written[table] {
		m.written[table] = true
		m.spend(1, growthPrice)
	}
	if table.RawGet(key) == lua.LNil {
		m.spendKey(key, table.Len())
	}
}

func arrayIndex(key lua.LValue) (int, bool) {
	n, ok := key.(lua.LNumber)
	return int(n), ok && n >= 1 && n < lua.LNumber(lua.MaxArrayIndex) && n == lua.LNumber(int(n))
}

// hooks returns the functions that a rewritten script calls, by name.
func (m *meter) hooks() map[string]lua.LGFunction {
	writer := m.state.SetFuncs(m.state.CreateTable(0, 1), map[string]lua.LGFunction{"__newindex": m.assign})
	return map[string]lua.LGFunction{
		hookOperand: func(l *lua.LState) int {
			m.spend(1, len(lua.LVAsString(l.Get(1))))
			return 1
		},
		hookFixed: func(l *lua.LState) int {
			m.spend(1, l.CheckInt(1))
			return 1
		},
		hookKey: func(l *lua.LState) int {
			m.spendKey(l.Get(1), 0)
			return 1
		},
		hookValues: func(l *lua.LState) int {
			m.spend(l.GetTop(), slotPrice)
			return l.GetTop()
		},
		hookVarargs: func(l *lua.LState) int {
			if arg, ok := l.Get(1).(*lua.LTable); ok {
				m.spend(1, tablePrice+growthPrice+slotPrice*int(lua.LVAsNumber(arg.RawGetString("n"))))
			}
			return 0
		},
		hookTarget: func(l *lua.LState) int {
			return push(l, &lua.LUserData{Value: l.Get(1), Metatable: writer})
		},
	}
}

// assign carries out target[key] = value. It pays for each table that
// __newindex may pass the write on to.
func (m *meter) assign(l *lua.LState) int {
	target, key := l.CheckUserData(1).Value.(lua.LValue), l.Get(2)
	for next, hops := target, 0; next != lua.LNil && hops < lua.MaxTableGetLoop; hops++ {
		if table, ok := next.(*lua.LTable); ok {
			m.spendWrite(table, key)
		}
		next = l.GetMetaField(next, "__newindex")
	}
	l.SetTable(target, key, l.Get(3))
	return 0
}
