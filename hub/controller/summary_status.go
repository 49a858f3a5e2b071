package controller

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/problem"
)

// observe stamps the summary's status with the generations that it describes.
func (p *pairing) observe() conditions {
	p.summary.Status.ObservedGeneration, p.summary.Status.ProfileGeneration = p.summary.Generation, p.profile.Generation
	return conditions{&p.summary.Status.Conditions, p.summary.Generation}
}

func (p *pairing) show(outcome *delivery.Outcome) {
	status, c := &p.summary.Status, p.observe()
	status.Revision, status.Validated, status.Objects = outcome.Revision, outcome.Validated, outcome.Counts
	status.AwaitingApproval, status.Suspended = outcome.AwaitingApproval, firstExamples(outcome.Suspended)
	status.Preview = boundedPreview(outcome.Preview, previewName(p.summary))
	// Versions are shown for what is enforced, not for what is wanted.
	if status.LocalRevision = p.localRevision; p.remote.Revision == outcome.Revision && !outcome.InputBroken {
		status.Sources = firstExamples(slices.Concat(p.remote.Versions, p.local.Versions))
	}
	status.Pending, status.Warnings = nil, nil
	for _, pending := range outcome.Pending {
		pending.Message = problem.Clip(pending.Message, maxMessage)
		status.Pending = append(status.Pending, pending)
	}
	for _, warning := range firstExamples(outcome.Warnings) {
		status.Warnings = append(status.Warnings, problem.Clip(warning, maxMessage))
	}
	newest := slices.Clone(p.unshown)
	slices.Reverse(newest)
	status.RecentDrift = firstExamples(append(newest, status.RecentDrift...))

	switch failure := p.qualify(outcome.Problem); {
	case failure != nil:
		c.notReady(failure)
	case outcome.Preview != nil:
		c.ready(v1alpha1.ReasonPreviewed, describePreview(outcome.Preview))
	default:
		c.ready(v1alpha1.ReasonApplied, fmt.Sprintf("revision %s is applied and healthy: %d objects", outcome.Revision, outcome.Counts.Desired))
	}
	showDrifted(c, p.profile.Spec.SyncMode, outcome.Standing, v1alpha1.ReasonAgentNotReporting, outcome.AgentSilence)
}

func (p *pairing) showStart(message string) {
	p.observe().notReady(problem.Wait(v1alpha1.ReasonProgressing, "%s", message))
	p.advance(p.observation(cmp.Or(p.course.phase, v1alpha1.PhaseMoving)))
}

func (p *pairing) showPaused() {
	c := p.observe()
	c.notReady(p.qualify(pausedProfile()))
	showDrifted(c, p.profile.Spec.SyncMode, "", v1alpha1.ReasonPaused, "the profile is paused")
	p.advance(p.observation(v1alpha1.PhaseBlocked))
}

func pausedProfile() *problem.Problem {
	return problem.Wait(v1alpha1.ReasonPaused, "the profile is paused; unset spec.paused to resume")
}

func (p *pairing) showDisconnected(cause *problem.Problem) {
	c := p.observe()
	p.summary.Status.Revision = cmp.Or(p.unreported, p.summary.Status.Revision)
	p.advance(p.observation(v1alpha1.PhaseOffline))
	failure := problem.Wait(v1alpha1.ReasonClusterNotReady, "cluster %s is not ready: %s", p.summary.ClusterKey(), cause.Message)
	if cause.Reason == v1alpha1.ReasonPaused {
		failure = cause
	}
	c.notReady(p.qualify(failure))
	showDrifted(c, p.profile.Spec.SyncMode, "", failure.Reason, "the cluster is not connected")
}

// qualify puts a problem, which may be nil, in the light of a withdrawal.
func (p *pairing) qualify(failure *problem.Problem) *problem.Problem {
	withdrawal := p.summary.Spec.Withdrawal
	revision := match.AwaitedApproval(p.profile, withdrawal)
	switch {
	case p.goal == delivery.Deliver:
		return failure
	case p.goal != delivery.Keep && failure != nil:
		return &problem.Problem{Sort: failure.Sort, Reason: failure.Reason, Message: fmt.Sprintf(
			"withdrawing: %s; to give up and leave what remains, annotate the profile or this ClusterSummary %s=true",
			problem.Clip(failure.Message, maxMessage-200), v1alpha1.AbandonAnnotation)}
	case revision != "":
		p.summary.Status.AwaitingApproval = revision
		return problem.Stall(v1alpha1.ReasonApprovalRequired,
			"one edit withdraws the profile from most of its clusters, which waits for approval; "+
				"undo the edit, or run `mooring approve %s %s` (the annotation %s=%[2]s on the profile does the same)",
			path.Join(p.profile.Namespace, p.profile.Name), revision, v1alpha1.ApproveAnnotation)
	case withdrawal != nil && p.profile.Spec.WithdrawalDelay != nil && p.profile.DeletionTimestamp == nil:
		return problem.Wait(v1alpha1.ReasonWithdrawing, "the cluster no longer matches, and keeps its add-ons until %s",
			withdrawal.Since.Add(p.profile.Spec.WithdrawalDelay.Duration).UTC().Format(time.RFC3339))
	default:
		return problem.Wait(v1alpha1.ReasonWithdrawing, "the profile no longer selects the cluster")
	}
}

func describeOutcome(drift v1alpha1.Drift) string {
	if drift.RepairedAt == nil {
		return "not repaired: " + strings.ToLower(string(drift.Outcome))
	}
	return "repaired at " + drift.RepairedAt.UTC().Format("15:04:05.000Z")
}

// postpones reports whether an outcome is not worth a status write yet, and when to look again.
func (p *pairing) postpones(outcome *delivery.Outcome) (again time.Time, postponed bool) {
	status := &p.summary.Status
	if outcome.Problem == nil || outcome.Problem.Reason != v1alpha1.ReasonFetching {
		p.fetchingSince = time.Time{}
	} else if p.fetchingSince.IsZero() {
		p.fetchingSince = time.Now()
	}
	if outcome.Problem == nil || len(p.unshown) > 0 {
		return time.Time{}, false
	}
	switch outcome.Problem.Reason {
	case v1alpha1.ReasonFetching:
		// A hub that has just started fetches everything, mostly to find it as it was.
		until := p.fetchingSince.Add(fetchPatience)
		current := status.ProfileGeneration == p.profile.Generation && status.ObservedGeneration == p.summary.Generation
		return earlier(until, outcome.Again), current && time.Now().Before(until)
	case v1alpha1.ReasonProgressing, v1alpha1.ReasonUnhealthy, v1alpha1.ReasonWaitingForDependency:
		ready := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ReadyCondition)
		return earlier(p.quietUntil, outcome.Again), !ready && outcome.Problem.Sort == problem.Waiting && time.Now().Before(p.quietUntil)
	}
	return time.Time{}, false
}

// earlier returns the first of two times, where zero is never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
