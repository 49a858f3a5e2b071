// Package follow lists and watches objects without caching them. Each object
// is reduced as it arrives, so that a caller holds only what it needs, and the
// caller learns the resourceVersion of every list, which informers hide.
package follow

import (
	"context"
	"math"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
)

// Long watches keep a steady fleet quiet.
const minWatchDuration = time.Hour

// Unlisted starts a stream from nothing. What exists then arrives as changes, in no order, and nothing tells what does not.
const Unlisted = "0"

// Client is one resource of a dynamic, metadata or typed client.
type Client[List runtime.Object] interface {
	List(ctx context.Context, options metav1.ListOptions) (List, error)
	Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error)
}

// Stream says what to follow and who hears of it. Its functions are called one at a time.
type Stream[Object runtime.Object, Item any] struct {
	Labels string
	// Name, if set, narrows the stream to one object.
	Name string

	// From, if set, spares the first list: it is the resourceVersion of one that the
	// caller has made, or Unlisted. Any gap in the watch brings a list.
	From string

	Reduce func(Object) Item
	// Listed gets everything that exists, at the start and after each gap in the watch.
	Listed  func(items []Item, resourceVersion string)
	Changed func(Item)
	Deleted func(Item)
	// Failed, if set, hears of each error before the stream tries again.
	Failed func(error)
}

// Run follows the stream until ctx ends. It outlasts missing rights and missing resources.
func Run[List, Object runtime.Object, Item any](ctx context.Context, client Client[List], stream Stream[Object, Item]) {
	narrow := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector = stream.Labels
		if stream.Name != "" {
			options.FieldSelector = nameSelector(stream.Name)
		}
		return options
	}
	receiver := &store[Object, Item]{stream: stream}
	source := &cache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			return receiver.list(func(options metav1.ListOptions) (runtime.Object, error) { return client.List(ctx, narrow(options)) })
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, narrow(options))
		},
	}
	log := logr.FromContextOrDiscard(ctx)
	if stream.From == Unlisted {
		// With bookmarks, the server would take this for a streamed list.
		events, err := source.WatchWithContext(ctx, metav1.ListOptions{ResourceVersion: stream.From, TimeoutSeconds: ptr.To(int64(minWatchDuration.Seconds()))})
		if err == nil {
			receiver.drain(events)
		}
	} else {
		receiver.from = stream.From
	}
	backoff := newBackoff()
	for ctx.Err() == nil {
		reflector := cache.NewReflectorWithOptions(plainLists{source}, nil, receiver, cache.ReflectorOptions{
			Name: "follow", MinWatchTimeout: minWatchDuration, Backoff: newBackoff(),
		})
		started := time.Now()
		if err := reflector.ListAndWatchWithContext(logr.NewContext(ctx, log.V(1))); err != nil && ctx.Err() == nil {
			log.V(1).Info("Cannot watch, trying again", "error", err.Error())
			if stream.Failed != nil {
				stream.Failed(err)
			}
		}
		if time.Since(started) > backoff.Cap {
			backoff = newBackoff()
		}
		select {
		case <-ctx.Done():
		case <-time.After(backoff.Step()):
		}
	}
}

func newBackoff() *wait.Backoff {
	return &wait.Backoff{Duration: 20 * time.Millisecond, Factor: 1.5, Jitter: 0.2, Cap: 10 * time.Second, Steps: math.MaxInt32}
}

// Newer reports whether resourceVersion a is later than b. Both must be of one
// resource. Anything is later than the empty version.
func Newer(a, b string) bool {
	if b == "" {
		return a != ""
	}
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}

// plainLists keeps the reflector from asking for a streamed list. Where etcd
// is too old for those, that would be a third, failed request for every watch.
type plainLists struct{ *cache.ListWatch }

func (plainLists) IsWatchListSemanticsUnSupported() bool { return true }
