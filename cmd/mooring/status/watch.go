package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/feed"
	"mooring.dev/mooring/cmd/mooring/find"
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
	follow := func(empty client.ObjectList, namespace, labels string) {
		f := m.add(feed.Feed{Empty: empty, Namespace: namespace, Labels: labels})
		following.Go(func() { f.Run(ctx, hub) })
	}
	for _, k := range first.Scope.kinds() {
		if !first.hides(k.name) {
			follow(k.newList(), k.namespace, "")
		}
	}
	follow(&v1alpha1.ClusterSummaryList{}, first.Scope.Namespace, first.Scope.summaryLabels())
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
	kinds   []*mirrored
	changed chan struct{}
}

type mirrored struct {
	// objects is nil until the kind is listed.
	objects map[client.ObjectKey]client.Object
	trouble error
}

// add returns the feed with the mirror as its listener.
func (m *mirror) add(f feed.Feed) feed.Feed {
	k := &mirrored{}
	m.kinds = append(m.kinds, k)
	f.Tried = func(trouble error) { m.edit(func() { k.trouble = trouble }) }
	f.Changed = func(changes feed.Changes) { m.edit(func() { k.take(changes) }) }
	return f
}

func (k *mirrored) take(changes feed.Changes) {
	if k.objects == nil {
		k.objects = make(map[client.ObjectKey]client.Object, len(changes))
	}
	for key, object := range changes {
		if k.objects[key] = object; object == nil {
			delete(k.objects, key)
		}
	}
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
	for _, k := range m.kinds {
		trouble, listed = cmp.Or(trouble, k.trouble), listed && k.objects != nil
		for _, object := range slices.SortedFunc(maps.Values(k.objects), byKey) {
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
