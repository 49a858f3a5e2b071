package agent

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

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

	status          v1alpha1.ResourceSummaryStatus
	resourceVersion string

	// unwritten holds the notices that the status lacks, and noticed is since when there have been any.
	unwritten []v1alpha1.DriftNotice
	noticed   time.Time
}

func parseSummary(object *v1alpha1.ResourceSummary) *summary {
	return &summary{
		name: object.Name, uid: object.UID, generation: object.Generation, since: time.Now(),
		lines: object.Spec.Objects, status: object.Status, resourceVersion: object.ResourceVersion,
	}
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
		if listed[s.name] = true; inv.summaries[s.name] != nil {
			inv.summaries[s.name].resourceVersion = "" // The list counts even if etcd has gone back in time.
		}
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
		if follow.Newer(old.resourceVersion, s.resourceVersion) {
			s.status, s.resourceVersion = old.status, old.resourceVersion
		}
		if old.generation == s.generation {
			old.status, old.resourceVersion = s.status, s.resourceVersion
			return
		}
		s.written, s.unwritten, s.noticed = old.written, old.unwritten, old.noticed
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
func (inv *inventories) noteWritten(compared *summary, resourceVersion string, status v1alpha1.ResourceSummaryStatus) {
	inv.amend(compared, func(s *summary) {
		if s.written, s.unwritten = time.Now(), nil; follow.Newer(resourceVersion, s.resourceVersion) {
			s.status, s.resourceVersion = status, resourceVersion
		}
	})
}

// amend edits the summary that a copy was made of, unless that has been deleted.
func (inv *inventories) amend(copied *summary, edit func(*summary)) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if s := inv.summaries[copied.name]; s != nil && s.uid == copied.uid {
		edit(s)
	}
}
