package controller

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/compose"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/metrics"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/source"
)

const (
	defaultTier = 100
	// progressInterval spaces the status writes that only say how far a rollout has got.
	progressInterval = time.Second
	// fetchPatience is how long status stays as it is while a source is being fetched.
	fetchPatience = 30 * time.Second
)

// summaryReconciler delivers one profile to one cluster.
type summaryReconciler struct {
	client   client.Client
	records  records[v1alpha1.ClusterSummary, *v1alpha1.ClusterSummary]
	sources  *source.Store
	composer compose.Composer
	fleet    *fleet.Fleet
	meters   *metrics.Meters
	waker    waker
	memories sync.Map // of client.ObjectKey to *memory
}

// memory is what the reconciler keeps of a summary between passes.
type memory struct {
	cluster fleet.Key
	id      string
	localID string

	remote, local compose.Memory
	rollout       metrics.Rollout
	// quietUntil is when mere progress is worth a status write again.
	quietUntil time.Time
	// fetchingSince is zero unless the last pass waited for a source.
	fetchingSince time.Time
	// unshown holds drift that no status write has recorded yet.
	unshown []v1alpha1.Drift
	// previewStored is the hash of the preview in the ConfigMap.
	previewStored string
}

// pairing is a summary with its profile and cluster.
type pairing struct {
	*memory
	summary *v1alpha1.ClusterSummary
	profile *v1alpha1.AnyProfile
	cluster *v1alpha1.WorkloadCluster
	goal    delivery.Goal
	reading *source.Reading
	// localRevision is what status is to say.
	localRevision string
}

func (r *summaryReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.load(ctx, request.NamespacedName)
	if p == nil {
		return resultOf(time.Time{}, err)
	}
	leaving := p.goal == delivery.Withdraw || p.goal == delivery.Leave
	site, disconnected := r.fleet.Site(p.summary.ClusterKey())
	if p.cluster.Spec.Paused {
		site, disconnected = nil, paused() // The fleet may not have heard yet.
	}
	switch {
	case leaving && match.Abandoned(p.profile, p.summary) && (site != nil || disconnected != nil):
		return resultOf(time.Time{}, r.abandon(ctx, p, site))
	case leaving && disconnected != nil && p.leavesNothingToDelete():
		return resultOf(time.Time{}, r.finish(ctx, p))
	case disconnected != nil:
		again := r.keepLocal(ctx, p)
		return resultOf(again, r.records.updateStatus(ctx, p.summary, func() { p.showDisconnected(disconnected) }))
	case site == nil:
		return reconcile.Result{}, nil // The fleet wakes us with the result of its first attempt.
	}
	p.reading = r.read(p)
	defer p.reading.End()
	outcome, valid := r.syncBoth(ctx, p, site)
	r.meters.Drifted(outcome.Drift)
	if outcome.Withdrawn {
		return resultOf(time.Time{}, r.finish(ctx, p))
	}
	if p.unshown = append(p.unshown, outcome.Drift...); !valid {
		return reconcile.Result{}, nil
	}
	if outcome.Problem == nil {
		r.meters.RolloutReady(&p.rollout, outcome.Revision)
	}
	if until, postponed := p.postpones(&outcome); postponed {
		return resultOf(until, nil)
	}
	return resultOf(outcome.Again, r.report(ctx, p, &outcome))
}

// load returns nil if there is nothing to do. A missing profile or cluster is the profile reconciler's business.
func (r *summaryReconciler) load(ctx context.Context, key client.ObjectKey) (*pairing, error) {
	summary, err := r.records.get(ctx, key)
	if summary == nil || key != summaryKey(summary.ClusterKey(), v1alpha1.ProfileID(summary.ProfileKey())) {
		if err == nil {
			r.forget(key)
		}
		return nil, err
	}
	p := &pairing{summary: summary, cluster: &v1alpha1.WorkloadCluster{}}
	if p.profile, err = readProfile(ctx, r.client, summary.ProfileKey()); err != nil {
		return nil, err
	}
	if err := r.client.Get(ctx, summary.ClusterKey(), p.cluster, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	remembered, _ := r.memories.LoadOrStore(key, &memory{cluster: summary.ClusterKey(), id: v1alpha1.ProfileID(summary.ProfileKey()), localID: localID(summary)})
	p.memory, _ = remembered.(*memory)
	p.localRevision = summary.Status.LocalRevision
	p.goal = goalOf(p.profile, p.cluster, summary.Spec.Withdrawal)
	return p, nil
}

// goalOf checks the match itself, so that a summary alone neither delivers nor withdraws anything.
func goalOf(profile *v1alpha1.AnyProfile, cluster *v1alpha1.WorkloadCluster, withdrawal *v1alpha1.Withdrawal) delivery.Goal {
	targeting, err := match.TargetingOf(profile)
	switch deleted := profile.DeletionTimestamp != nil; {
	case err != nil && !deleted:
		return delivery.Keep
	case !deleted && targeting.Matches(cluster):
		return delivery.Deliver
	case withdrawal == nil || !withdrawal.Ordered:
		return delivery.Keep
	case profile.Spec.StopMatchingBehavior == v1alpha1.LeavePolicies:
		return delivery.Leave
	default:
		return delivery.Withdraw
	}
}

func (p *pairing) leavesNothingToDelete() bool {
	return p.goal == delivery.Leave || p.profile.Spec.SyncMode == v1alpha1.SyncDryRun ||
		p.cluster.Status.ClusterID == "" && p.summary.Status.Revision == ""
}

func (r *summaryReconciler) sync(ctx context.Context, p *pairing, site *delivery.Site, goal delivery.Goal) (delivery.Outcome, bool) {
	var announcing sync.WaitGroup
	over := make(chan struct{})
	defer announcing.Wait()
	defer close(over)
	order := r.order(p, goal)
	if goal == delivery.Deliver {
		order.Wanted, order.Broken = r.compose(ctx, p, site, v1alpha1.DeployRemote, site.Stored(order.ID).Render)
	}
	order.Starting = func(revision string) error {
		p.quietUntil = time.Now().Add(progressInterval)
		r.meters.RolloutStarted(&p.rollout, revision)
		announcing.Go(func() { r.announce(ctx, p, revision, over) })
		return nil
	}
	return site.Sync(ctx, order)
}

// announce shows that a rollout has begun: at once if status says Ready, and otherwise if it takes a while.
func (r *summaryReconciler) announce(ctx context.Context, p *pairing, revision string, over <-chan struct{}) {
	if !meta.IsStatusConditionTrue(p.summary.Status.Conditions, v1alpha1.ReadyCondition) {
		select {
		case <-over:
			return
		case <-time.After(progressInterval):
		}
	}
	// If this write fails, the one at the end of the pass says more anyway.
	_ = r.records.updateStatus(ctx, p.summary, func() {
		p.observe().notReady(problem.Wait(v1alpha1.ReasonProgressing, "applying revision %s", revision))
	})
}

func (r *summaryReconciler) recordDrift(ctx context.Context, p *pairing, drifts []v1alpha1.Drift) {
	for _, drift := range firstExamples(drifts) {
		eventType := corev1.EventTypeWarning
		if drift.Outcome == v1alpha1.DriftRepaired {
			eventType = corev1.EventTypeNormal
		}
		recordEvent(ctx, r.client, kindSummary, p.summary, eventType, "Drift"+string(drift.Outcome), fmt.Sprintf("%s at %s; %s",
			drift, drift.DetectedAt.UTC().Format("2006-01-02T15:04:05.000Z"), describeOutcome(drift)))
	}
}

func (r *summaryReconciler) report(ctx context.Context, p *pairing, outcome *delivery.Outcome) error {
	r.recordDrift(ctx, p, outcome.Drift)
	if err := r.storePreview(ctx, p, outcome.Preview); err != nil {
		return err
	}
	if err := r.records.updateStatus(ctx, p.summary, func() { p.show(outcome) }); err != nil {
		return err
	}
	p.unshown, p.quietUntil = nil, time.Now().Add(progressInterval)
	return nil
}

// abandon gives up a withdrawal, and says what stays behind.
func (r *summaryReconciler) abandon(ctx context.Context, p *pairing, site *delivery.Site) error {
	remains := "its add-ons, inventory and stored render"
	if site != nil {
		p.goal = delivery.Leave
		if outcome, _ := r.syncBoth(ctx, p, site); outcome.Withdrawn {
			remains = "the add-ons that were not yet deleted"
		}
	}
	if err := r.finish(ctx, p); err != nil {
		return err
	}
	recordEvent(ctx, r.client, v1alpha1.ProfileKind(p.summary.ProfileKey()), p.profile, corev1.EventTypeWarning, v1alpha1.ReasonAbandoned, fmt.Sprintf(
		"The withdrawal from cluster %s was abandoned; %s stay there. The objects are annotated %s=%s",
		p.summary.ClusterKey(), remains, v1alpha1.OwnerAnnotation, p.id))
	return nil
}

func (r *summaryReconciler) finish(ctx context.Context, p *pairing) error {
	if err := r.storePreview(ctx, p, nil); err != nil {
		return err
	}
	return r.client.Delete(ctx, p.summary, client.Preconditions{UID: &p.summary.UID})
}

func (r *summaryReconciler) forget(key client.ObjectKey) {
	r.sources.Release(source.User{Kind: kindSummary, ObjectKey: key})
	remembered, _ := r.memories.LoadAndDelete(key)
	if m, known := remembered.(*memory); known {
		if site, _ := r.fleet.Site(m.cluster); site != nil {
			site.Forget(m.id)
		}
		r.fleet.ForgetLocal(m.localID)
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
	var workload v1alpha1.WorkloadCluster
	matches := r.client.Get(ctx, cluster, &workload, client.UnsafeDisableDeepCopy) == nil && goalOf(profile, &workload, nil) == delivery.Deliver
	return profile.Spec.Tier, matches || r.client.Get(ctx, summaryKey(cluster, name), &v1alpha1.ClusterSummary{}, client.UnsafeDisableDeepCopy) == nil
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

func (r *summaryReconciler) inputChanged(key client.ObjectKey) { r.waker.wake(key) }
