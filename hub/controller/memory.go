package controller

import (
	"context"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/compose"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/metrics"
	"mooring.dev/mooring/hub/source"
)

const defaultTier = 100

// memory is what the reconciler keeps of a summary between passes.
type memory struct {
	cluster fleet.Key
	id      string
	localID string

	// inputChanges counts the changes to its sources. Other summaries' passes read it, and the verdict.
	inputChanges atomic.Int64
	verdict      atomic.Pointer[verdict]

	remote, local compose.Memory
	rollout       metrics.Rollout
	// quietUntil is when mere progress is worth a status write again.
	quietUntil time.Time
	// fetchingSince is zero unless the last pass waited for a source.
	fetchingSince time.Time
	// unshown holds drift that no status write has recorded yet.
	unshown []v1alpha1.Drift
	// unreported is the revision that was in force when a connection ended in mid-pass.
	unreported string
	// unwatched is set if no agent was reporting at the last write of status.
	unwatched bool
	// previewStored is the hash of the preview in the ConfigMap.
	previewStored string
}

// remembered returns nil for a summary that has had no pass.
func (r *summaryReconciler) remembered(key client.ObjectKey) *memory {
	stored, _ := r.memories.Load(key)
	m, _ := stored.(*memory)
	return m
}

func (r *summaryReconciler) forget(ctx context.Context, key client.ObjectKey) {
	r.sources.Release(source.User{Kind: kindSummary, ObjectKey: key})
	remembered, _ := r.memories.LoadAndDelete(key)
	if m, known := remembered.(*memory); known {
		if site, _ := r.fleet.Site(m.cluster); site != nil {
			site.Forget(m.id)
		}
		r.fleet.ForgetLocal(m.localID)
		r.wake(ctx, m.cluster, "") // What it depended on may be waiting to leave.
	}
}

// rank tells one profile's pass how another stands on the same cluster.
func (r *summaryReconciler) rank(ctx context.Context, cluster fleet.Key, name string) (tier int32, active bool) {
	if cluster == fleet.LocalKey() {
		return r.rankLocal(ctx, name)
	}
	profile, err := readProfile(ctx, r.client, v1alpha1.ProfileKeyOf(name, cluster.Namespace))
	if err != nil {
		return defaultTier, false
	}
	return profile.Spec.Tier, r.isOn(ctx, profile, cluster)
}

// isOn reports whether a profile is meant for a cluster, or has yet to leave it.
func (r *summaryReconciler) isOn(ctx context.Context, profile *v1alpha1.AnyProfile, cluster fleet.Key) bool {
	key := summaryKey(cluster, v1alpha1.ProfileID(client.ObjectKeyFromObject(profile)))
	var workload v1alpha1.WorkloadCluster
	return r.client.Get(ctx, key, &v1alpha1.ClusterSummary{}, client.UnsafeDisableDeepCopy) == nil ||
		r.client.Get(ctx, cluster, &workload, client.UnsafeDisableDeepCopy) == nil &&
			goalOf(profile, peersOf(ctx, r.client, profile), &workload, nil) == delivery.Deliver
}

// wake asks for a pass of one profile on a cluster or, without a name, of all of them.
func (r *summaryReconciler) wake(ctx context.Context, cluster fleet.Key, profile string) {
	switch {
	case cluster == fleet.LocalKey():
		r.wakeLocal(ctx, profile)
	case profile != "":
		r.waker.wake(summaryKey(cluster, profile))
	default:
		for _, request := range summariesOf(ctx, r.client, byCluster, cluster.String()) {
			r.waker.wake(request.NamespacedName)
		}
	}
}

func (r *summaryReconciler) inputChanged(key client.ObjectKey) {
	if m := r.remembered(key); m != nil {
		m.inputChanges.Add(1)
	}
	r.waker.wake(key)
}
