package preview

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
)

// pairing is a profile on a cluster, which the proposal concerns.
type pairing struct {
	name    key
	profile *v1alpha1.AnyProfile
	// summary is nil if the profile is not there yet.
	summary *v1alpha1.ClusterSummary
	leaving bool
	// heldFor is the revision that a person would have to approve before it leaves.
	heldFor string

	outcome
}

// scope is what a proposal concerns.
type scope struct {
	byCluster map[key][]*pairing
	// reach holds the clusters that each profile would be on.
	reach map[key]map[key]bool
	// summaries holds, by profile, where each is now.
	summaries map[key][]v1alpha1.ClusterSummary
}

// scope pairs a profile with a cluster if either is in the files, if the profile
// reads a proposed source for it, or if it would come or go as a dependency.
func (s *session) scope(ctx context.Context, usage *usage, summaries map[key][]v1alpha1.ClusterSummary) scope {
	found := scope{map[key][]*pairing{}, map[key]map[key]bool{}, summaries}
	for _, name := range sortedKeys(s.after.profiles) {
		profile, was, is := s.after.profiles[name], s.before.reach(name), s.after.reach(name)
		found.reach[name] = is
		targeting, err := match.Reach(profile, s.after.peers[name.Namespace])
		if err != nil {
			continue // The hub leaves every cluster as it is.
		}
		decision := match.Decide(profile, targeting, s.after.candidates[name.Namespace], summaries[name], time.Now())
		for cluster, p := range s.pairings(name, is, summaries[name], decision) {
			reads := !p.leaving && usage.add(ctx, profile, s.after.clusters[cluster])
			if reads || s.isProposed(name) || s.after.clusters[cluster] != s.before.clusters[cluster] || was[cluster] != is[cluster] {
				found.byCluster[cluster] = append(found.byCluster[cluster], p)
			}
		}
	}
	return found
}

func (s *session) isProposed(profile key) bool {
	return s.after.profiles[profile] != s.before.profiles[profile]
}

// pairings returns, by cluster, where a profile would be and where it would leave.
func (s *session) pairings(name key, reach map[key]bool, present []v1alpha1.ClusterSummary, decision match.Decision) map[key]*pairing {
	profile, all := s.after.profiles[name], map[key]*pairing{}
	for cluster := range reach {
		all[cluster] = &pairing{name: name, profile: profile}
	}
	var summaries []*v1alpha1.ClusterSummary
	dropped := sets.New(decision.Drop...)
	for i := range present {
		if !dropped.Has(&present[i]) {
			summaries = append(summaries, &present[i])
		}
	}
	// The decision's copies come last, as they have the withdrawals that the hub would start.
	for _, summary := range slices.Concat(summaries, decision.Leave, decision.Order) {
		p := &pairing{name: name, profile: profile, summary: summary, leaving: !reach[summary.ClusterKey()]}
		if p.leaving {
			p.heldFor = match.AwaitedApproval(profile, summary.Spec.Withdrawal)
		}
		all[summary.ClusterKey()] = p
	}
	return all
}
