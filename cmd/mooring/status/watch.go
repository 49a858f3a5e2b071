package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/follow"
)

// frameInterval spaces the calls of show, however busy the fleet is.
const frameInterval = 250 * time.Millisecond

// Watch calls show with a Fleet that Read returned, and again after each change, until ctx ends or show fails.
// While the management cluster does not answer, show gets the last known state and the trouble.
func Watch(ctx context.Context, hub find.Hub, first *Fleet, show func(fleet *Fleet, trouble error) error) error {
	if err := show(first, nil); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()

	m := &mirror{changed: make(chan struct{}, 1)}
	for _, k := range first.Scope.kinds() {
		if !first.hides(k.name) {
			m.feeds = append(m.feeds, &feed{mirror: m, hub: hub, kind: k})
		}
	}
	summaries := kind{namespace: first.Scope.Namespace, empty: &v1alpha1.ClusterSummaryList{}}
	m.feeds = append(m.feeds, &feed{mirror: m, hub: hub, kind: summaries, labels: first.Scope.summaryLabels()})
	for _, f := range m.feeds {
		following.Go(func() { f.run(ctx) })
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-m.changed:
		}
		if fleet, trouble := m.snapshot(first); ctx.Err() == nil {
			if err := show(fleet, trouble); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(frameInterval):
		}
	}
}

// mirror holds what the watches have delivered.
type mirror struct {
	mu      sync.Mutex
	feeds   []*feed
	changed chan struct{}
}

func (m *mirror) edit(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// snapshot returns first until every kind is listed.
func (m *mirror) snapshot(first *Fleet) (fleet *Fleet, trouble error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	fleet, listed := &Fleet{Scope: first.Scope, Hidden: first.Hidden}, true
	for _, f := range m.feeds {
		trouble, listed = cmp.Or(trouble, f.trouble), listed && f.objects != nil
		for _, object := range slices.SortedFunc(maps.Values(f.objects), byKey) {
			fleet.add(object)
		}
	}
	if !listed {
		return first, trouble
	}
	return fleet, trouble
}

func byKey(a, b client.Object) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}

// feed follows one kind.
type feed struct {
	*mirror
	hub     find.Hub
	kind    kind
	labels  string
	objects map[client.ObjectKey]client.Object
	trouble error
}

func (f *feed) run(ctx context.Context) {
	follow.Run(ctx, f, follow.Stream[client.Object, client.Object]{
		Labels: f.labels,
		Reduce: func(object client.Object) client.Object {
			object.SetManagedFields(nil)
			return object
		},
		Listed: func(items []client.Object, _ string) {
			objects := make(map[client.ObjectKey]client.Object, len(items))
			for _, object := range items {
				objects[client.ObjectKeyFromObject(object)] = object
			}
			f.edit(func() { f.objects = objects })
		},
		Changed: func(object client.Object) { f.edit(func() { f.objects[client.ObjectKeyFromObject(object)] = object }) },
		Deleted: func(object client.Object) { f.edit(func() { delete(f.objects, client.ObjectKeyFromObject(object)) }) },
		Failed:  f.note,
	})
}

func (f *feed) note(trouble error) { f.edit(func() { f.trouble = trouble }) }

func (f *feed) List(ctx context.Context, options metav1.ListOptions) (client.ObjectList, error) {
	list := f.kind.newList()
	return list, f.hub.List(ctx, list, &client.ListOptions{Namespace: f.kind.namespace, Limit: options.Limit, Continue: options.Continue, Raw: &options})
}

// Watch notes its own failures, as a refused connection is tried again without a word.
func (f *feed) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := f.hub.Watch(ctx, f.kind.newList(), &client.ListOptions{Namespace: f.kind.namespace, Raw: &options})
	f.note(err)
	return events, err
}
