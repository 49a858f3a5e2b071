package compose

import (
	"errors"
	"runtime"
	"sync"
	"weak"

	"mooring.dev/mooring/hub/problem"
)

// pins keeps results in a memo. What nobody pins is collected.
type pins []interface{ pinned() }

// memo computes a result once for everyone who asks for its key. A failure counts too, unless it may pass.
type memo[T any] struct {
	results sync.Map // of string to weak.Pointer[result[T]]
}

type result[T any] struct {
	mu    sync.Mutex
	done  bool
	value *T
	err   error
}

func (*result[T]) pinned() {}

func (m *memo[T]) get(key string, held *pins, compute func() (*T, error)) (*T, error) {
	r := m.slot(key)
	*held = append(*held, r)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.done {
		r.value, r.err = compute()
		r.done = !mayPass(r.err)
	}
	return r.value, r.err
}

// mayPass reports whether an error is sorted as one that needs no change of input.
func mayPass(err error) bool {
	failure, sorted := errors.AsType[*problem.Problem](err)
	return sorted && failure.Sort != problem.Stalled
}

func (m *memo[T]) slot(key string) *result[T] {
	for {
		fresh := &result[T]{}
		pointer := weak.Make(fresh)
		stored, taken := m.results.LoadOrStore(key, pointer)
		if !taken {
			runtime.AddCleanup(fresh, func(key string) { m.results.CompareAndDelete(key, pointer) }, key)
			return fresh
		}
		earlier, _ := stored.(weak.Pointer[result[T]])
		if r := earlier.Value(); r != nil {
			return r
		}
		m.results.CompareAndDelete(key, stored)
	}
}
