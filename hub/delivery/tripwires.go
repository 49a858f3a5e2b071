package delivery

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/apply"
)

const (
	// maxTripwires bounds one profile's watches. What is beyond it gets a watch
	// as earlier waits end, and is looked at every overflowInterval until then.
	maxTripwires     = 32
	overflowInterval = 30 * time.Second
)

// tripwires watches what a delivery awaits, so that waiting holds no worker and polls nothing.
type tripwires struct {
	start func(apply.Awaited) context.CancelFunc
	wake  func()

	running    map[apply.Awaited]context.CancelFunc
	overflow   []apply.Awaited
	overflowAt time.Time

	mu    sync.Mutex
	fired map[apply.Awaited]bool
}

func newTripwires(life context.Context, client metadata.Interface, wake func()) *tripwires {
	t := &tripwires{wake: wake}
	t.start = func(awaited apply.Awaited) context.CancelFunc {
		ctx, stop := context.WithCancel(life)
		go t.watch(ctx, client, awaited)
		return stop
	}
	return t
}

func (t *tripwires) watch(ctx context.Context, client metadata.Interface, awaited apply.Awaited) {
	type event struct{}
	fire := func(event) {
		t.mu.Lock()
		if t.fired == nil {
			t.fired = map[apply.Awaited]bool{}
		}
		t.fired[awaited] = true
		t.mu.Unlock()
		t.wake()
	}
	stream := follow.Stream[*metav1.PartialObjectMetadata, event]{
		Name: awaited.Name, Labels: awaited.Labels,
		Reduce: func(*metav1.PartialObjectMetadata) event { return event{} },
		// It may have changed between the pass's read and this list.
		Listed: func(found []event, _ string) {
			if !awaited.GoneOnly || len(found) == 0 {
				fire(event{})
			}
		},
		Changed: fire,
		Deleted: fire,
	}
	if awaited.GoneOnly {
		stream.Changed = func(event) {}
	}
	follow.Run(ctx, client.Resource(awaited.Resource).Namespace(awaited.Namespace), stream)
}

// take returns what has changed since the last call.
func (t *tripwires) take() map[apply.Awaited]bool {
	t.mu.Lock()
	fired := t.fired
	t.fired = nil
	t.mu.Unlock()
	if len(t.overflow) > 0 && !time.Now().Before(t.overflowAt) {
		if t.overflowAt = (time.Time{}); fired == nil {
			fired = map[apply.Awaited]bool{}
		}
		for _, awaited := range t.overflow {
			fired[awaited] = true
		}
	}
	return fired
}

// set watches exactly what is given. It returns when to look at what does not fit, or the zero time.
func (t *tripwires) set(all []apply.Awaited) time.Time {
	running := map[apply.Awaited]context.CancelFunc{}
	for _, awaited := range all {
		if stop := t.running[awaited]; stop != nil {
			running[awaited] = stop
			delete(t.running, awaited)
		}
	}
	for _, stop := range t.running {
		stop()
	}
	t.running, t.overflow = running, nil
	for _, awaited := range all {
		switch {
		case running[awaited] != nil:
		case len(running) < maxTripwires:
			running[awaited] = t.start(awaited)
		default:
			t.overflow = append(t.overflow, awaited)
		}
	}
	if len(t.overflow) == 0 {
		t.overflowAt = time.Time{}
	} else if t.overflowAt.IsZero() {
		t.overflowAt = time.Now().Add(overflowInterval)
	}
	return t.overflowAt
}
