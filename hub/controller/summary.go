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
	"mooring.dev/mooring/hub/rollout"
	"mooring.dev/mooring/hub/source"
)

const (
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

// pairing is a summary with its profile and cluster.
type pairing struct {
	*memory
	summary *v1alpha1.ClusterSummary
	profile *v1alpha1.AnyProfile
	cluster *v1alpha1.WorkloadCluster
	peers   []*v1alpha1.AnyProfile
	goal    delivery.Goal
	course  course
	reading *source.Reading
	// localRevision is what status is to say.
	localRevision string
}

func (r *summaryReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.load(ctx, request.NamespacedName)
	if p == nil {
		return resultOf(time.Time{}, err)
	}
	site, disconnected := r.fleet.Site(p.summary.ClusterKey())
	if p.cluster.Spec.Paused {
		site, disconnected = nil, paused() // The fleet may not have heard yet.
	}
	v := &verdict{site: site, generation: p.profile.Generation, clusterVersion: p.cluster.ResourceVersion, inputChanges: p.inputChanges.Load()}
	defer r.pronounce(ctx, p, v)
	switch leaving := p.goal == delivery.Withdraw || p.goal == delivery.Leave; {
	case leaving && match.Abandoned(p.profile, p.summary) && (site != nil || disconnected != nil):
		return resultOf(time.Time{}, r.abandon(ctx, p, site))
	case leaving && disconnected != nil && p.leavesNothingToDelete():
		return resultOf(time.Time{}, r.finish(ctx, p))
	case p.profile.Spec.Paused:
		return resultOf(time.Time{}, r.records.updateStatus(ctx, p.summary, p.showPaused))
	case disconnected != nil:
		again := r.keepLocal(ctx, p)
		return resultOf(again, r.records.updateStatus(ctx, p.summary, func() { p.showDisconnected(disconnected) }))
	case site == nil:
		return reconcile.Result{}, nil // The fleet wakes us with the result of its first attempt.
	}
	return resultOf(r.pass(ctx, p, site, v))
}

func (r *summaryReconciler) pass(ctx context.Context, p *pairing, site *delivery.Site, v *verdict) (time.Time, error) {
	p.reading = r.read(p)
	defer p.reading.End()
	r.steer(ctx, p, site)
	outcome, valid := r.syncBoth(ctx, p, site)
	r.meters.Drifted(outcome.Drift)
	if outcome.Withdrawn {
		return time.Time{}, r.finish(ctx, p)
	}
	if p.unshown, p.unreported = append(p.unshown, outcome.Drift...), outcome.Revision; !valid {
		return time.Time{}, nil
	}
	seen := p.conclude(&outcome)
	if outcome.Problem == nil {
		v.ready = p.inRollout()
		r.meters.RolloutReady(&p.rollout, outcome.Revision)
	}
	if until, postponed := p.postpones(&outcome); postponed {
		return until, nil
	}
	return outcome.Again, r.report(ctx, p, &outcome, seen)
}

// load returns nil if there is nothing to do. A missing profile or cluster is the profile reconciler's business.
func (r *summaryReconciler) load(ctx context.Context, key client.ObjectKey) (*pairing, error) {
	summary, err := r.records.get(ctx, key)
	if summary == nil || key != summaryKey(summary.ClusterKey(), v1alpha1.ProfileID(summary.ProfileKey())) {
		if err == nil {
			r.forget(ctx, key)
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
	p.peers = peersOf(ctx, r.client, p.profile)
	p.goal = goalOf(p.profile, p.peers, p.cluster, summary.Spec.Withdrawal)
	p.course.policy, _ = rollout.PolicyOf(&p.profile.Spec) // The profile shows the error, and gives no turn.
	return p, nil
}

// goalOf checks the match itself, so that a summary alone neither delivers nor withdraws anything.
func goalOf(profile *v1alpha1.AnyProfile, peers []*v1alpha1.AnyProfile, cluster *v1alpha1.WorkloadCluster, withdrawal *v1alpha1.Withdrawal) delivery.Goal {
	targeting, err := match.Reach(profile, peers)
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
	order.Wanted, order.Broken = p.course.remote.wanted, p.course.remote.broken
	order.Healthy, _ = p.wayBack()
	order.Starting = func(revision string) error {
		p.quietUntil = time.Now().Add(progressInterval)
		r.meters.RolloutStarted(&p.rollout, revision)
		announce := func() error {
			return r.records.updateStatus(ctx, p.summary, func() { p.showStart("applying revision " + revision) })
		}
		if p.course.policy.Governed && goal == delivery.Deliver {
			return announce() // This fails if the turn has just been taken back.
		}
		announcing.Go(func() {
			if worthAnnouncing(p.summary, over) {
				_ = announce() // If it fails, the write at the end of the pass says more anyway.
			}
		})
		return nil
	}
	return site.Sync(ctx, order)
}

// worthAnnouncing is true at once if status says Ready, and otherwise once the pass has taken a while.
func worthAnnouncing(summary *v1alpha1.ClusterSummary, over <-chan struct{}) bool {
	if meta.IsStatusConditionTrue(summary.Status.Conditions, v1alpha1.ReadyCondition) {
		return true
	}
	select {
	case <-over:
		return false
	case <-time.After(progressInterval):
		return true
	}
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

func (r *summaryReconciler) report(ctx context.Context, p *pairing, outcome *delivery.Outcome, seen rollout.Observation) error {
	r.recordDrift(ctx, p, outcome.Drift)
	if err := r.storePreview(ctx, p, outcome.Preview); err != nil {
		return err
	}
	if err := r.records.updateStatus(ctx, p.summary, func() { p.show(outcome); p.advance(seen) }); err != nil {
		return err
	}
	p.unshown, p.unwatched, p.quietUntil = nil, seen.Unwatched, time.Now().Add(progressInterval)
	return nil
}

// abandon gives up a withdrawal, and says what stays behind.
func (r *summaryReconciler) abandon(ctx context.Context, p *pairing, site *delivery.Site) error {
	remains := "its add-ons, inventory and stored render"
	if site != nil {
		p.goal, p.course.step = delivery.Leave, delivery.Leave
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
