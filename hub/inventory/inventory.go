package inventory

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/render"
)

// shardSize trades the cost of one status write, which is on the path of
// every repair, against the number of writes in a rollout.
const shardSize = 64

// Inventory is one profile's records in one cluster. It serves one pass at a
// time; the Book's lock covers what other profiles' passes read of it.
type Inventory struct {
	book    *Book
	profile string

	entries map[v1alpha1.ObjectKey]*v1alpha1.Entry
	shardOf map[v1alpha1.ObjectKey]*shard
	shards  []*shard

	stored      Stored
	storedNames []string
	expected    *render.Render

	// Vouched is set once a pass has made up for entries that were lost before the records were read.
	Vouched bool
}

// shard is the part of an inventory that one ResourceSummary holds.
type shard struct {
	name string
	keys []v1alpha1.ObjectKey
	// digest is that of the lines, or empty after a change.
	digest string

	// rewritten lists the objects that the agent's last report is too old for.
	rewritten    map[v1alpha1.ObjectKey]bool
	lastObserved int64
	// unackedSince is when the agent's acknowledgement began to be due.
	unackedSince time.Time
}

func newInventory(book *Book, profile string) *Inventory {
	return &Inventory{
		book: book, profile: profile,
		entries: map[v1alpha1.ObjectKey]*v1alpha1.Entry{}, shardOf: map[v1alpha1.ObjectKey]*shard{},
	}
}

func (inv *Inventory) shard(index int) *shard {
	for len(inv.shards) <= index {
		inv.shards = append(inv.shards, &shard{name: summaryName(inv.profile, len(inv.shards))})
	}
	return inv.shards[index]
}

// Entries returns the inventory. The caller changes neither the map nor its entries.
func (inv *Inventory) Entries() map[v1alpha1.ObjectKey]*v1alpha1.Entry { return inv.entries }

// Put adds or replaces an entry, which the caller no longer changes.
func (inv *Inventory) Put(entry *v1alpha1.Entry) {
	key, old := entry.ObjectKey, inv.entries[entry.ObjectKey]
	if old != nil && *old == *entry {
		return
	}
	inv.book.mu.Lock()
	defer inv.book.mu.Unlock()
	if old == nil {
		roomy := slices.IndexFunc(inv.shards, func(s *shard) bool { return len(s.keys) < shardSize })
		if roomy < 0 {
			roomy = len(inv.shards)
		}
		inv.shardOf[key] = inv.shard(roomy)
		inv.shardOf[key].keys = append(inv.shardOf[key].keys, key)
	}
	part := inv.shardOf[key]
	inv.entries[key], part.digest = entry, ""
	if old == nil || old.State != entry.State || old.ResourceVersion != entry.ResourceVersion {
		if part.rewritten == nil {
			part.rewritten = map[v1alpha1.ObjectKey]bool{}
		}
		part.rewritten[key] = true
	}
}

// Drop removes an entry.
func (inv *Inventory) Drop(key v1alpha1.ObjectKey) {
	inv.book.mu.Lock()
	defer inv.book.mu.Unlock()
	if part := inv.shardOf[key]; part != nil {
		part.keys = slices.DeleteFunc(part.keys, func(other v1alpha1.ObjectKey) bool { return other == key })
		part.digest = ""
		delete(inv.entries, key)
		delete(inv.shardOf, key)
	}
}

// Save writes the ResourceSummaries that differ from the inventory, whoever made them differ.
func (inv *Inventory) Save(ctx context.Context) error {
	var writes errgroup.Group
	writes.SetLimit(8)
	for _, part := range inv.shards {
		live := inv.book.summary(part.name)
		if len(part.keys) == 0 {
			if live.exists() {
				writes.Go(func() error { return inv.deleteShard(ctx, live) })
			}
			continue
		}
		if live.exists() && live.digest == part.digest {
			continue
		}
		lines := inv.lines(part)
		if part.digest = render.Hash(lines...); !live.exists() || live.digest != part.digest {
			writes.Go(func() error { return inv.writeShard(ctx, part, lines, live.exists()) })
		}
	}
	if err := writes.Wait(); err != nil {
		return inv.book.explain("cannot record the inventory", err)
	}
	return nil
}

func (inv *Inventory) lines(part *shard) []string {
	lines := make([]string, len(part.keys))
	for i, key := range part.keys {
		lines[i] = inv.entries[key].Line()
	}
	return lines
}

func (inv *Inventory) writeShard(ctx context.Context, part *shard, lines []string, exists bool) error {
	write := inv.book.client.Apply
	if exists {
		write = inv.book.client.Rewrite
	}
	written, err := write(ctx, v1alpha1.ResourceSummary{
		ObjectMeta: metav1.ObjectMeta{Name: part.name, Labels: map[string]string{v1alpha1.ProfileLabel: inv.profile}},
		Spec:       v1alpha1.ResourceSummarySpec{Profile: inv.profile, Objects: lines},
	})
	if err != nil {
		return err
	}
	answer := reduceSummary(written)
	inv.book.mu.Lock()
	defer inv.book.mu.Unlock()
	if part.unackedSince.IsZero() {
		part.unackedSince = time.Now()
	}
	if known := inv.book.summaries[part.name]; known == nil || follow.Newer(answer.resourceVersion, known.resourceVersion) {
		inv.book.summaries[part.name] = answer
	}
	return nil
}

func (inv *Inventory) deleteShard(ctx context.Context, live *summary) error {
	if err := inv.book.client.Delete(ctx, live.name); client.IgnoreNotFound(err) != nil {
		return err
	}
	inv.book.mu.Lock()
	defer inv.book.mu.Unlock()
	known := inv.book.summaries[live.name]
	inv.book.summaries[live.name] = known.tombstone(known.resourceVersion)
	return nil
}

func (b *Book) summary(name string) *summary {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.summaries[name]
}

// Discard deletes the profile's records and touches none of its objects.
func (inv *Inventory) Discard(ctx context.Context) error {
	// The render goes first: without an inventory, it would vouch for released objects.
	inv.setStored(Stored{}, nil)
	if err := inv.deleteStaleSecrets(ctx); err != nil {
		return err
	}
	for key := range inv.entries {
		inv.Drop(key)
	}
	if err := inv.Save(ctx); err != nil {
		return err
	}
	inv.book.mu.Lock()
	defer inv.book.mu.Unlock()
	delete(inv.book.inventories, inv.profile)
	return nil
}
