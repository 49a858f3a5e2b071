package agent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/agent/report"
	"mooring.dev/mooring/agent/watch"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
)

// summary is one ResourceSummary.
type summary struct {
	name       string
	uid        types.UID
	generation int64
	// since is when this generation arrived, and written when its status was last written.
	since, written time.Time

	lines     []string
	entries   []v1alpha1.Entry
	hasIntent bool
	kinds     map[schema.GroupVersionResource]string

	status        v1alpha1.ResourceSummaryStatus
	statusVersion string
}

func parseSummary(object *unstructured.Unstructured) *summary {
	s := &summary{
		name: object.GetName(), uid: object.GetUID(), generation: object.GetGeneration(),
		since: time.Now(), statusVersion: object.GetResourceVersion(),
	}
	s.lines, _, _ = unstructured.NestedStringSlice(object.Object, "spec", "objects")
	if status, ok := object.Object["status"].(map[string]any); ok {
		// The schema has checked the shape, and a status that is misread is simply written again.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(status, &s.status)
	}
	return s
}

// parseEntries is apart from parseSummary as most events change only the status.
func (s *summary) parseEntries() {
	s.entries = make([]v1alpha1.Entry, 0, len(s.lines))
	s.kinds = map[schema.GroupVersionResource]string{}
	for _, line := range s.lines {
		entry, err := v1alpha1.ParseEntry(line)
		if err != nil {
			continue // The hub rewrites an inventory that it cannot read.
		}
		s.entries = append(s.entries, entry)
		s.hasIntent = s.hasIntent || entry.State == v1alpha1.EntryPending
		// Waiting for a first object gives the hub time to grant the right to watch it.
		if entry.UID != "" || report.Watched(&entry) {
			s.kinds[entry.GroupVersionResource()] = entry.Kind
		}
	}
	s.lines = nil
}

// inventories keeps the summaries, and exactly the watches that they need.
type inventories struct {
	watches watch.Config
	enqueue func(name string)

	mu        sync.Mutex
	summaries map[string]*summary
	listedIn  map[v1alpha1.ObjectKey][]string
	kinds     map[schema.GroupVersionResource]*watch.Kind
}

func newInventories(watches watch.Config, enqueue func(name string)) *inventories {
	inv := &inventories{
		watches: watches, enqueue: enqueue,
		summaries: map[string]*summary{},
		listedIn:  map[v1alpha1.ObjectKey][]string{},
		kinds:     map[schema.GroupVersionResource]*watch.Kind{},
	}
	inv.watches.Changed, inv.watches.Relisted = inv.objectChanged, inv.enqueueAll
	return inv
}

func (inv *inventories) replace(ctx context.Context, all []*summary) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	listed := map[string]bool{}
	for _, s := range all {
		listed[s.name] = true
		inv.put(s)
	}
	for name := range inv.summaries {
		if !listed[name] {
			inv.index(name, nil)
		}
	}
	inv.adjustWatches(ctx)
}

func (inv *inventories) update(ctx context.Context, s *summary) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.put(s)
	inv.adjustWatches(ctx)
}

func (inv *inventories) remove(ctx context.Context, name string) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.index(name, nil)
	inv.adjustWatches(ctx)
}

func (inv *inventories) put(s *summary) {
	defer inv.enqueue(s.name)
	old := inv.summaries[s.name]
	if old != nil && old.uid == s.uid {
		if follow.Newer(old.statusVersion, s.statusVersion) {
			s.status, s.statusVersion = old.status, old.statusVersion
		}
		if old.generation == s.generation {
			old.status, old.statusVersion = s.status, s.statusVersion
			return
		}
	}
	s.parseEntries()
	inv.index(s.name, s)
}

// index replaces the summary of that name, or removes it if s is nil.
func (inv *inventories) index(name string, s *summary) {
	old := inv.summaries[name]
	delete(inv.summaries, name)
	if s != nil {
		inv.summaries[name] = s
		for i := range s.entries {
			key := s.entries[i].ObjectKey
			inv.listedIn[key] = append(inv.listedIn[key], name)
		}
	}
	if old == nil {
		return
	}
	for i := range old.entries {
		entry := &old.entries[i]
		names := inv.listedIn[entry.ObjectKey]
		at := slices.Index(names, name)
		if inv.listedIn[entry.ObjectKey] = slices.Delete(names, at, at+1); len(names) > 1 {
			continue
		}
		delete(inv.listedIn, entry.ObjectKey)
		if kind := inv.kinds[entry.GroupVersionResource()]; kind != nil {
			kind.Forget(entry.ObjectKey)
		}
	}
}

func (inv *inventories) adjustWatches(ctx context.Context) {
	needed := map[schema.GroupVersionResource]bool{}
	for _, s := range inv.summaries {
		for resource, kind := range s.kinds {
			needed[resource] = true
			if inv.kinds[resource] == nil {
				inv.kinds[resource] = watch.Start(ctx, &inv.watches, resource, kind)
			}
		}
	}
	for resource, kind := range inv.kinds {
		if !needed[resource] {
			kind.Stop()
			delete(inv.kinds, resource)
		}
	}
}

func (inv *inventories) objectChanged(key v1alpha1.ObjectKey) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, name := range inv.listedIn[key] {
		inv.enqueue(name)
	}
	if len(inv.listedIn[key]) == 0 {
		for _, kind := range inv.kinds {
			kind.Forget(key)
		}
	}
}

func (inv *inventories) enqueueAll() {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for name := range inv.summaries {
		inv.enqueue(name)
	}
}

func (inv *inventories) get(name string) (summary, bool) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if s := inv.summaries[name]; s != nil {
		return *s, true
	}
	return summary{}, false
}

// view looks an object up. With insist, it has the kind listed if that is the only way to know.
func (inv *inventories) view(entry *v1alpha1.Entry, insist bool) watch.View {
	inv.mu.Lock()
	kind := inv.kinds[entry.GroupVersionResource()]
	inv.mu.Unlock()
	if kind == nil {
		return watch.View{Err: errors.New("the kind has left the inventory")}
	}
	view := kind.View(entry.ObjectKey)
	if insist && errors.Is(view.Err, watch.ErrNotListed) {
		kind.List()
	}
	return view
}

// noteWritten spares a second write before the watch shows the first.
func (inv *inventories) noteWritten(name string, uid types.UID, resourceVersion string, status v1alpha1.ResourceSummaryStatus) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	s := inv.summaries[name]
	if s == nil || s.uid != uid {
		return
	}
	if s.written = time.Now(); follow.Newer(resourceVersion, s.statusVersion) {
		s.status, s.statusVersion = status, resourceVersion
	}
}
