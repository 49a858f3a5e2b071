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
	// turn is held by whoever computes or reads the result.
	turn chan struct{}
	// delayed is closed once a computation has said that it is held up.
	delayed chan struct{}
	delay   func()

	done  bool
	value *T
	err   error
}

func newResult[T any]() *result[T] {
	delayed := make(chan struct{})
	return &result[T]{turn: make(chan struct{}, 1), delayed: delayed, delay: sync.OnceFunc(func() { close(delayed) })}
}

func (*result[T]) pinned() {}

var errDelayed = errors.New("another computation of the result is held up")

// get waits for a computation that is under way, unless that calls heldUp: it then returns errDelayed.
func (m *memo[T]) get(key string, held *pins, compute func(heldUp func()) (*T, error)) (*T, error) {
	r := m.slot(key)
	*held = append(*held, r)
	select {
	case r.turn <- struct{}{}:
	case <-r.delayed:
		select {
		case r.turn <- struct{}{}:
		default:
			return nil, errDelayed
		}
	}
	defer func() { <-r.turn }()
	if !r.done {
		r.value, r.err = compute(r.delay)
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
		fresh := newResult[T]()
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
