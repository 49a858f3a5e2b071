package preview

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/preview/report"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/match"
)

// defaultTier is that of a profile that is not known.
const defaultTier = 100

// DiffOptions are the settings of Diff.
type DiffOptions struct {
	Options
	// Parallel is how many clusters are worked on at once.
	Parallel int
	// ShowValues leaves the values of charts unmasked, unless they came from a Secret.
	ShowValues bool
}

// comparison is one run of Diff.
type comparison struct {
	*session
	scope
	showValues bool
	// localSite connects to the management cluster when it is first called.
	localSite func() (*delivery.Site, error)
}

// Diff says what the proposal would do to the fleet. A cluster that cannot be reached is part of the report, and no error.
func Diff(ctx context.Context, options DiffOptions) (*report.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := open(ctx, options.Options)
	if err != nil {
		return nil, err
	}
	summaries, err := s.readSummaries(ctx)
	if err != nil {
		return nil, err
	}
	usage := s.newUsage()
	c := &comparison{session: s, scope: s.scope(ctx, usage, summaries), showValues: options.ShowValues}
	if err := usage.standIn(ctx); err != nil {
		return nil, err
	}
	usage.noteUnused()
	c.localSite = sync.OnceValues(func() (*delivery.Site, error) {
		return s.openSite(ctx, s.Hub, delivery.SiteConfig{Namespace: fleet.LocalNamespace, Local: true, Rank: c.localRanking()})
	})

	var running errgroup.Group
	running.SetLimit(options.Parallel)
	for cluster, pairings := range c.byCluster {
		running.Go(func() error {
			c.tryCluster(ctx, cluster, pairings)
			return ctx.Err()
		})
	}
	if err := running.Wait(); err != nil {
		return nil, err
	}
	return c.report(), nil
}

// rank says how a profile would stand on a cluster.
func (c *comparison) rank(profile, cluster key) (tier int32, active bool) {
	if known := c.after.profiles[profile]; known != nil {
		return known.Spec.Tier, c.reach[profile][cluster]
	}
	// The user may have no right to see it.
	for _, summary := range c.summaries[profile] {
		active = active || summary.ClusterKey() == cluster
	}
	return defaultTier, active
}

func (c *comparison) localRanking() ranking {
	pairs := map[string][2]key{}
	for profile, clusters := range c.reach {
		for cluster := range clusters {
			pairs[match.LocalID(profile, cluster)] = [2]key{profile, cluster}
		}
	}
	return func(id string) (int32, bool) { return c.rank(pairs[id][0], pairs[id][1]) }
}

func (c *comparison) report() *report.Report {
	profiles, changes, outages := map[key]*report.Profile{}, map[key]map[string][]report.Change{}, map[string]string{}
	entryOf := func(name key) *report.Profile {
		if profiles[name] == nil {
			profiles[name] = &report.Profile{Kind: v1alpha1.ProfileKind(name), Namespace: name.Namespace, Name: name.Name, New: c.before.profiles[name] == nil}
			changes[name] = map[string][]report.Change{}
		}
		return profiles[name]
	}
	for name := range c.after.profiles {
		if c.isProposed(name) {
			entryOf(name)
		}
	}
	for _, name := range sortedKeys(c.byCluster) {
		for _, p := range c.byCluster[name] {
			entry, cluster := entryOf(p.name), name.String()
			if p.leaving {
				entry.Lost = append(entry.Lost, cluster)
			} else if p.summary == nil || p.summary.Spec.Withdrawal != nil {
				entry.Gained = append(entry.Gained, cluster)
			}
			if p.unreachable != nil {
				entry.Unknown, outages[cluster] = append(entry.Unknown, cluster), p.unreachable.Error()
			} else if len(p.changes) == 0 {
				entry.Unchanged = append(entry.Unchanged, cluster)
			}
			changes[p.name][cluster] = append(p.changes, p.remarks(c.after.clusters[name])...)
		}
	}
	all := &report.Report{Profiles: []report.Profile{}, Unreachable: report.GroupOutages(outages), Notes: sets.List(c.notes)}
	for _, name := range sortedKeys(profiles) {
		profiles[name].Groups = report.GroupChanges(changes[name])
		all.Profiles = append(all.Profiles, *profiles[name])
	}
	return all
}
