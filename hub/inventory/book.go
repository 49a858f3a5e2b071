package inventory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/agent/summaries"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/render"
)

// Book holds the records of every profile in one cluster.
type Book struct {
	cluster   *connect.Connection
	namespace string
	client    summaries.Client
	// changed hears that a profile's records, or the agent's report on them, have changed.
	changed func(profile string)

	mu          sync.Mutex
	inventories map[string]*Inventory
	summaries   map[string]*summary
	secrets     map[string]secretVersion
}

// Open reads a cluster's records, and follows them until ctx ends.
func Open(ctx context.Context, cluster *connect.Connection, namespace string, changed func(profile string)) (*Book, error) {
	b := &Book{
		cluster: cluster, namespace: namespace, changed: changed,
		client:      summaries.Client{REST: cluster.Core.RESTClient(), Namespace: namespace},
		inventories: map[string]*Inventory{}, summaries: map[string]*summary{}, secrets: map[string]secretVersion{},
	}
	// Unlike a watch, a plain list fails promptly and says why.
	list, err := b.client.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("cannot list the inventories: %w", err)
	}
	for i := range list.Items {
		if err := b.load(&list.Items[i]); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Ignoring a part of an inventory", "summary", list.Items[i].GetName())
		}
	}
	secretsVersion, err := b.loadRenders(ctx)
	if err != nil {
		return nil, err
	}
	go b.followSecrets(ctx, secretsVersion)
	go follow.Run(ctx, b.client,
		follow.Stream[*v1alpha1.ResourceSummary, *summary]{
			From:    list.ResourceVersion,
			Reduce:  reduceSummary,
			Listed:  relist(&b.mu, b.summaries, b.noteSummary),
			Changed: b.noteSummary,
			Deleted: func(s *summary) { b.noteSummary(s.tombstone(s.resourceVersion)) },
		})
	return b, nil
}

func (b *Book) load(object *v1alpha1.ResourceSummary) (err error) {
	s := reduceSummary(object)
	profile, index, ok := parseSummaryName(s.name)
	if !ok {
		return fmt.Errorf("the name is not of the form profile-number")
	}
	b.summaries[s.name] = s
	inv := b.Inventory(profile)
	part := inv.shard(index)
	part.lastObserved, part.unackedSince = s.observedGeneration, longAgo()
	for _, line := range object.Spec.Objects {
		entry, parseErr := v1alpha1.ParseEntry(line)
		if parseErr != nil {
			err = parseErr
		} else if inv.entries[entry.ObjectKey] == nil {
			inv.entries[entry.ObjectKey], inv.shardOf[entry.ObjectKey] = &entry, part
			part.keys = append(part.keys, entry.ObjectKey)
		}
	}
	return err
}

// record is what is known of a summary or of a Secret.
type record[T any] interface {
	id() string
	tombstone(resourceVersion string) T
}

// relist returns a function that notes all that a list holds, and the loss of what it lacks.
func relist[T record[T]](mu *sync.Mutex, known map[string]T, note func(T)) func([]T, string) {
	return func(listed []T, resourceVersion string) {
		mu.Lock()
		missing := maps.Clone(known)
		mu.Unlock()
		for _, one := range listed {
			delete(missing, one.id())
			note(one)
		}
		for _, one := range missing {
			note(one.tombstone(resourceVersion))
		}
	}
}

func (b *Book) noteSummary(s *summary) {
	profile, _, ok := parseSummaryName(s.name)
	if !ok {
		return
	}
	b.mu.Lock()
	known := b.summaries[s.name]
	news := known == nil || follow.Newer(s.resourceVersion, known.resourceVersion)
	if news {
		b.summaries[s.name] = s
	}
	b.mu.Unlock()
	if news {
		b.changed(profile)
	}
}

// Inventory returns a profile's records, which are empty for a new profile.
func (b *Book) Inventory(profile string) *Inventory {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.inventories[profile] == nil {
		b.inventories[profile] = newInventory(b, profile)
	}
	return b.inventories[profile]
}

// Claim is one profile's declaration of an object.
type Claim struct {
	Profile string
	Object  *render.Object
	// Entry is nil until the profile has set about applying it.
	Entry *v1alpha1.Entry
}

// Claims lists the profiles, other than the given one, whose stored renders declare an object.
func (b *Book) Claims(key v1alpha1.ObjectKey, except string) []Claim {
	b.mu.Lock()
	defer b.mu.Unlock()
	var claims []Claim
	for profile, inv := range b.inventories {
		if profile == except {
			continue
		}
		if object := inv.stored.Render.Find(key); object != nil {
			claims = append(claims, Claim{profile, object, inv.entries[key]})
		}
	}
	return claims
}

// Concerned lists the profiles, other than the given one, that declare an object or still have an entry for it.
func (b *Book) Concerned(key v1alpha1.ObjectKey, except string) (profiles []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for profile, inv := range b.inventories {
		if profile != except && (inv.entries[key] != nil || inv.stored.Render.Find(key) != nil) {
			profiles = append(profiles, profile)
		}
	}
	return profiles
}

// counts leaves out what a tenant has only declared, as it may have no right to it.
func counts(profile string, entry *v1alpha1.Entry) bool {
	return entry.UID != "" || !v1alpha1.IsTenantID(profile)
}

// Occupies reports whether another profile has objects in a namespace.
func (b *Book) Occupies(namespace, except string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for profile, inv := range b.inventories {
		for key, entry := range inv.entries {
			if profile != except && key.Namespace == namespace && counts(profile, entry) {
				return true
			}
		}
	}
	return false
}

// Resources lists the resources of all inventories, as group/resource in order.
func (b *Book) Resources() []metav1.GroupResource {
	b.mu.Lock()
	defer b.mu.Unlock()
	resources := map[metav1.GroupResource]bool{}
	for profile, inv := range b.inventories {
		for _, entry := range inv.entries {
			if entry.State != v1alpha1.EntryExternal && !render.IsMilestone(entry.ObjectKey) && counts(profile, entry) {
				resources[metav1.GroupResource{Group: entry.Group, Resource: entry.Resource}] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(resources), func(a, b metav1.GroupResource) int {
		return slices.Compare([]string{a.Group, a.Resource}, []string{b.Group, b.Resource})
	})
}
