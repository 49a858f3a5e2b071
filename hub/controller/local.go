package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/compose"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/problem"
)

func localID(summary *v1alpha1.ClusterSummary) string {
	return match.LocalID(summary.ProfileKey(), summary.ClusterKey())
}

func (p *pairing) hasLocal() bool {
	return compose.HasLocal(&p.profile.Spec) || p.summary.Status.LocalRevision != ""
}

// syncBoth delivers local content ahead of remote content, and withdraws it after.
func (r *summaryReconciler) syncBoth(ctx context.Context, p *pairing, site *delivery.Site) (delivery.Outcome, bool) {
	step := p.course.step
	if !p.hasLocal() {
		return r.sync(ctx, p, site, step)
	}
	if step == delivery.Withdraw || step == delivery.Leave {
		if remote, valid := r.sync(ctx, p, site, step); !remote.Withdrawn {
			return remote, valid
		}
		return r.syncLocal(ctx, p, step)
	}
	localGoal, remoteGoal := step, step
	remoteBack, localBack := p.wayBack()
	undone := step == delivery.Restore && remoteBack != "" && localBack == "" && p.localRevision != ""
	if undone || step == delivery.Deliver && p.dropsLocal() && p.course.local.broken == nil {
		localGoal = delivery.Withdraw
	}
	local, localValid := r.syncLocal(ctx, p, localGoal)
	if changes := p.course.remote.wanted != nil || p.course.local.wanted != nil; changes && localGoal == delivery.Deliver && !local.Applied && p.profile.Spec.SyncMode != v1alpha1.SyncDryRun {
		remoteGoal = delivery.Keep
	}
	remote, valid := r.sync(ctx, p, site, remoteGoal)
	return merge(local, remote), valid && (localValid || len(remote.Drift) > 0)
}

func (r *summaryReconciler) syncLocal(ctx context.Context, p *pairing, goal delivery.Goal) (delivery.Outcome, bool) {
	site, disconnected := r.fleet.Local()
	switch leaving := goal == delivery.Withdraw || goal == delivery.Leave; {
	case disconnected != nil && leaving && p.localRevision == "":
		return delivery.Outcome{Withdrawn: true}, true
	case disconnected != nil:
		return delivery.Outcome{Problem: onHub(disconnected)}, true
	case site == nil:
		return delivery.Outcome{Problem: onHub(problem.Wait(v1alpha1.ReasonConnecting, "connecting"))}, false
	}
	// Checks are about the workload cluster.
	spec := p.profile.Spec
	spec.PreDeployChecks, spec.ValidateHealths, spec.PreDeleteChecks, spec.PostDeleteChecks = nil, nil, nil, nil
	order := r.order(p, goal)
	order.ID, order.Spec = localID(p.summary), &spec
	order.Wanted, order.Broken = p.course.local.wanted, p.course.local.broken
	_, order.Healthy = p.wayBack()
	order.Starting = func(revision string) error {
		// Without this record, dropping the last local entry during an outage of the hub would leak its objects.
		return r.records.updateStatus(ctx, p.summary, func() {
			p.summary.Status.LocalRevision, p.localRevision = revision, revision
			p.showStart("applying revision " + revision + " to the management cluster")
		})
	}
	outcome, valid := site.Sync(ctx, order)
	outcome.Problem = onHub(outcome.Problem)
	switch {
	case spec.SyncMode == v1alpha1.SyncDryRun:
	case outcome.Withdrawn:
		p.localRevision, p.local = "", compose.Memory{}
	default:
		p.localRevision = cmp.Or(outcome.Revision, p.localRevision)
	}
	return outcome, valid
}

// keepLocal enforces the local content of a cluster that is not connected, and says when to do so again.
func (r *summaryReconciler) keepLocal(ctx context.Context, p *pairing) time.Time {
	if p.localRevision == "" || p.cluster.Spec.Paused {
		return time.Time{}
	}
	outcome, _ := r.syncLocal(ctx, p, delivery.Keep)
	r.recordDrift(ctx, p, outcome.Drift)
	p.unshown = append(p.unshown, outcome.Drift...)
	p.unshown = p.unshown[max(len(p.unshown)-v1alpha1.MaxExamples, 0):]
	return outcome.Again
}

func onHub(failure *problem.Problem) *problem.Problem {
	if failure == nil {
		return nil
	}
	return &problem.Problem{Sort: failure.Sort, Reason: failure.Reason, Message: "on the management cluster: " + failure.Message}
}

// merge adds a local outcome to the remote one.
func merge(local, remote delivery.Outcome) delivery.Outcome {
	all := remote
	all.Problem = problem.Worst(local.Problem, remote.Problem)
	all.InputBroken = local.InputBroken || remote.InputBroken
	all.Counts.Desired += local.Counts.Desired
	all.Counts.Applied += local.Counts.Applied
	all.Counts.Healthy += local.Counts.Healthy
	all.Counts.Drifted += local.Counts.Drifted
	all.Pending = firstExamples(slices.Concat(local.Pending, remote.Pending))
	all.Warnings = slices.Concat(local.Warnings, remote.Warnings)
	all.Drift = slices.Concat(local.Drift, remote.Drift)
	all.Suspended = slices.Concat(local.Suspended, remote.Suspended)
	all.AwaitingApproval = cmp.Or(local.AwaitingApproval, remote.AwaitingApproval)
	all.AgentSilence = cmp.Or(remote.AgentSilence, local.AgentSilence)
	all.Standing = cmp.Or(remote.Standing, local.Standing)
	all.Again = earlier(local.Again, remote.Again)
	if local.Preview != nil && remote.Preview != nil {
		l, r := local.Preview, remote.Preview
		all.Preview = &v1alpha1.Preview{
			Create: l.Create + r.Create, Update: l.Update + r.Update, Recreate: l.Recreate + r.Recreate, Delete: l.Delete + r.Delete,
			Release: l.Release + r.Release, Unchanged: l.Unchanged + r.Unchanged, Failed: l.Failed + r.Failed,
			Changes: slices.Concat(l.Changes, r.Changes),
		}
	}
	return all
}

// rankLocal is rank for the management cluster, where a profile goes by its local ID.
func (r *summaryReconciler) rankLocal(ctx context.Context, id string) (tier int32, active bool) {
	var summaries v1alpha1.ClusterSummaryList
	if r.client.List(ctx, &summaries, client.MatchingFields{byLocalID: id}, client.UnsafeDisableDeepCopy) != nil || len(summaries.Items) == 0 {
		return defaultTier, false
	}
	return r.rank(ctx, summaries.Items[0].ClusterKey(), v1alpha1.ProfileID(summaries.Items[0].ProfileKey()))
}

// wakeLocal wakes the summary with that local ID or, without one, all summaries.
func (r *summaryReconciler) wakeLocal(ctx context.Context, id string) {
	options := []client.ListOption{client.UnsafeDisableDeepCopy}
	if id != "" {
		options = append(options, client.MatchingFields{byLocalID: id})
	}
	var summaries v1alpha1.ClusterSummaryList
	_ = r.client.List(ctx, &summaries, options...) // A list from the cache fails only at shutdown.
	for i := range summaries.Items {
		r.waker.wake(client.ObjectKeyFromObject(&summaries.Items[i]))
	}
}
