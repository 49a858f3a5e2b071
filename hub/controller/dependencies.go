package controller

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/problem"
)

// verdict is whether a profile was Ready on a cluster, with what that was judged on.
// Status will not do for dependants, as it cannot show that a source has changed since.
type verdict struct {
	ready          bool
	site           *delivery.Site
	generation     int64
	clusterVersion string
	inputChanges   int64
}

// peersOf returns the profiles of the same kind and namespace that have dependencies.
func peersOf(ctx context.Context, cache client.Reader, profile client.Object) []*v1alpha1.AnyProfile {
	peers := cachedProfiles(ctx, cache, profile.GetNamespace(), client.MatchingFields{byDependence: "true"})
	slices.SortFunc(peers, func(a, b *v1alpha1.AnyProfile) int { return strings.Compare(a.Name, b.Name) })
	return peers
}

// relativesOf returns a profile's key, and those of the profiles that it depends on or that depend on it.
func relativesOf(ctx context.Context, cache client.Reader, object client.Object) []client.ObjectKey {
	profile, peers := untyped(object), peersOf(ctx, cache, object)
	keys := []client.ObjectKey{client.ObjectKeyFromObject(profile)}
	for name := range match.Dependencies(profile, peers) {
		keys = append(keys, client.ObjectKey{Namespace: profile.Namespace, Name: name})
	}
	for _, dependant := range match.AllDependants(profile.Name, peers) {
		keys = append(keys, client.ObjectKeyFromObject(dependant))
	}
	return keys
}

func cycleOf(profile *v1alpha1.AnyProfile, peers []*v1alpha1.AnyProfile) *problem.Problem {
	if path := match.Cycle(profile, peers); path != nil {
		return problem.Stall(v1alpha1.ReasonDependencyCycle, "dependsOn goes in a circle: %s; remove one of those entries", strings.Join(path, " -> "))
	}
	return nil
}

func (p *pairing) cycle() *problem.Problem { return cycleOf(p.profile, p.peers) }

// peerSummary names another profile's summary for the same cluster.
func (p *pairing) peerSummary(name string) client.ObjectKey {
	return summaryKey(p.summary.ClusterKey(), v1alpha1.ProfileID(client.ObjectKey{Namespace: p.profile.Namespace, Name: name}))
}

// awaitedDependency names a dependency that is not Ready on its present input, if there is one.
func (r *summaryReconciler) awaitedDependency(ctx context.Context, p *pairing, site *delivery.Site) *problem.Problem {
	for _, name := range p.profile.Spec.DependsOn {
		dependency, err := readProfile(ctx, r.client, client.ObjectKey{Namespace: p.profile.Namespace, Name: name})
		switch {
		case err != nil:
			return problem.Wait(v1alpha1.ReasonWaitingForProfile, "it depends on the profile %s, which does not exist", name)
		case dependency.Spec.SyncMode == v1alpha1.SyncDryRun:
			return problem.Wait(v1alpha1.ReasonWaitingForProfile, "it depends on the profile %s, which is only a dry run", name)
		case !r.isReady(p, dependency, site):
			return problem.Wait(v1alpha1.ReasonWaitingForProfile, "it waits for the profile %s to be Ready on this cluster", name)
		}
	}
	return nil
}

func (r *summaryReconciler) isReady(p *pairing, dependency *v1alpha1.AnyProfile, site *delivery.Site) bool {
	key := p.peerSummary(dependency.Name)
	m := r.remembered(key)
	if m == nil {
		return false
	}
	v := m.verdict.Load()
	if v == nil || v.site != site || v.generation < dependency.Generation || v.inputChanges != m.inputChanges.Load() ||
		follow.Newer(p.cluster.ResourceVersion, v.clusterVersion) {
		r.waker.wake(key)
		return false
	}
	return v.ready
}

// pronounce records a pass's verdict, and wakes the dependants if it is news. Those include any made during the pass.
func (r *summaryReconciler) pronounce(ctx context.Context, p *pairing, v *verdict) {
	if old := p.verdict.Swap(v); old == nil || *old != *v {
		for _, dependant := range match.Dependants(p.profile.Name, peersOf(ctx, r.client, p.profile)) {
			r.waker.wake(p.peerSummary(dependant.Name))
		}
	}
}

// awaitedDependant names a profile that must leave the cluster first, if there is one.
func (r *summaryReconciler) awaitedDependant(ctx context.Context, p *pairing) *problem.Problem {
	dependencies := match.Dependencies(p.profile, p.peers)
	for _, dependant := range match.Holders(p.profile.Name, p.peers) {
		// In a cycle, each would wait for the other for ever.
		if dependencies[dependant.Name] == "" && r.sharesCluster(ctx, p, dependant) {
			return problem.Wait(v1alpha1.ReasonWaitingForProfile,
				"the profile %s depends on it and is still on this cluster; delete that profile, or remove the entry from its dependsOn", dependant.Name)
		}
	}
	return nil
}

// sharesCluster is isOn, except that a dry run counts only where it was delivered before it became one.
func (r *summaryReconciler) sharesCluster(ctx context.Context, p *pairing, other *v1alpha1.AnyProfile) bool {
	if other.Spec.SyncMode != v1alpha1.SyncDryRun {
		return r.isOn(ctx, other, p.summary.ClusterKey())
	}
	var summary v1alpha1.ClusterSummary
	return r.client.Get(ctx, p.peerSummary(other.Name), &summary, client.UnsafeDisableDeepCopy) == nil && summary.Status.Progress.Wanted != ""
}
