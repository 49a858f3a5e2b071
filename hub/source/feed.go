package source

import (
	"context"
	"maps"
	"slices"
	"time"
)

// firstReadWait is how long a reading waits for the hub's API server before it settles for ErrPending.
const firstReadWait = 5 * time.Second

// feed is the latest outcome of some background work, which runs for as long as it has users.
type feed struct {
	store  *Store
	source *held
	stop   context.CancelFunc
	// begun is closed at the first outcome.
	begun chan struct{}

	// The rest is guarded by the store's mutex.
	latest outcome
	// seen says that a user has been given an outcome, if only ErrPending.
	seen bool
}

type outcome struct {
	value any
	// stamp differs whenever the value does.
	stamp string
	err   error
}

func (o outcome) same(other outcome) bool {
	if o.err != nil && other.err != nil {
		return o.err.Error() == other.err.Error()
	}
	return o.err == nil && other.err == nil && o.stamp == other.stamp
}

// follow subscribes to a feed, and starts its work if nobody has.
func (r *Reading) follow(k key, work func(context.Context, *feed)) *feed {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	source := r.subscribe(k)
	if source.feed == nil {
		ctx, stop := context.WithCancel(r.store.ctx)
		source.feed = &feed{store: r.store, source: source, stop: stop, begun: make(chan struct{}), latest: outcome{err: ErrPending}}
		go work(ctx, source.feed)
	}
	return source.feed
}

// now returns the latest outcome, which is ErrPending before the first.
func (f *feed) now() outcome {
	f.store.mu.Lock()
	defer f.store.mu.Unlock()
	f.seen = true
	return f.latest
}

// await is now, after a short wait for the first outcome.
func (f *feed) await(ctx context.Context) outcome {
	if !f.hasBegun() {
		select {
		case <-f.begun:
		case <-ctx.Done():
		case <-time.After(firstReadWait):
		}
	}
	return f.now()
}

func (f *feed) hasBegun() bool {
	select {
	case <-f.begun:
		return true
	default:
		return false
	}
}

// publish wakes the users if the outcome is news. Only the feed's work calls it.
func (f *feed) publish(next outcome) {
	var users []User
	f.store.mu.Lock()
	if !f.latest.same(next) {
		f.latest = next
		if f.seen {
			users = slices.Collect(maps.Keys(f.source.users))
		}
	}
	f.store.mu.Unlock()
	if !f.hasBegun() {
		close(f.begun)
	}
	for _, user := range users {
		f.store.config.Wake(user)
	}
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
