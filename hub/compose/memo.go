package compose

import (
	"runtime"
	"sync"
	"sync/atomic"
	"weak"
)

// Pins keeps results in the Composer's cache. What nobody pins is collected.
type Pins []pin

type pin interface{ pinned() }

func (p *Pins) keep(result pin) { *p = append(*p, result) }

// memo computes a result once for everyone who asks for its key, failures included.
type memo[T any] struct {
	results sync.Map // of string to weak.Pointer[result[T]]
}

type result[T any] struct {
	once  sync.Once
	value atomic.Pointer[T]
	err   error
}

func (*result[T]) pinned() {}

func (m *memo[T]) get(key string, pins *Pins, compute func() (*T, error)) (*T, error) {
	r := m.peek(key)
	for r == nil {
		fresh := &result[T]{}
		pointer := weak.Make(fresh)
		if earlier, taken := m.results.LoadOrStore(key, pointer); !taken {
			runtime.AddCleanup(fresh, func(key string) { m.results.CompareAndDelete(key, pointer) }, key)
			r = fresh
		} else if r = m.peek(key); r == nil {
			m.results.CompareAndDelete(key, earlier)
		}
	}
	pins.keep(r)
	r.once.Do(func() {
		value, err := compute()
		r.value.Store(value)
		r.err = err
	})
	return r.value.Load(), r.err
}

func (m *memo[T]) peek(key string) *result[T] {
	stored, _ := m.results.Load(key)
	pointer, _ := stored.(weak.Pointer[result[T]])
	return pointer.Value()
}

// holds reports whether that very value was computed here.
func (m *memo[T]) holds(key string, value *T) bool {
	r := m.peek(key)
	return r != nil && r.value.Load() == value
}
