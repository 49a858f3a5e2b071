package source

import (
	"context"
	"sync"
)

const (
	maxDownloads = 8
	// maxDownloadsPerHost keeps a host that hangs from taking every turn.
	maxDownloadsPerHost = 3
	maxHeld             = 1 << 30
)

// quota bounds the downloads that run at once, and the bytes that they leave in memory.
type quota struct {
	turns chan struct{}

	mu    sync.Mutex
	hosts map[string]*hostTurns
	free  int64
}

type hostTurns struct {
	turns   chan struct{}
	callers int
}

func newQuota() *quota {
	return &quota{turns: make(chan struct{}, maxDownloads), hosts: map[string]*hostTurns{}, free: maxHeld}
}

// inTurn runs work when a download from the host may start, unless ctx ends first.
func (q *quota) inTurn(ctx context.Context, host string, work func()) {
	q.mu.Lock()
	own := q.hosts[host]
	if own == nil {
		own = &hostTurns{turns: make(chan struct{}, maxDownloadsPerHost)}
		q.hosts[host] = own
	}
	own.callers++
	q.mu.Unlock()
	defer func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if own.callers--; own.callers == 0 {
			delete(q.hosts, host)
		}
	}()
	withTurn(ctx, own.turns, func() { withTurn(ctx, q.turns, work) })
}

func withTurn(ctx context.Context, turns chan struct{}, work func()) {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
		work()
	case <-ctx.Done():
	}
}

// take reports whether there was room for more bytes. A negative number gives them back.
func (q *quota) take(bytes int64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if bytes > q.free {
		return false
	}
	q.free -= bytes
	return true
}
