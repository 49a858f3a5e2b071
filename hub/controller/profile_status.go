package controller

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
)

// laggard is a cluster on which a profile is not Ready.
type laggard struct {
	cluster string
	problem.Problem
}

// weight puts those that only wait for their turn last.
func (l laggard) weight() int {
	if l.Reason == v1alpha1.ReasonWaitingForTurn {
		return -1
	}
	return int(l.Sort)
}

// tally is what a profile's summaries add up to.
type tally struct {
	counts    v1alpha1.ClusterCounts
	laggards  []laggard
	approvals []string
	// drifted and unknown name the first cluster whose Drifted condition is so.
	drifted, unknown string
}

func (t *tally) add(profile *v1alpha1.AnyProfile, summary *v1alpha1.ClusterSummary) {
	cluster, status := summary.ClusterKey().String(), &summary.Status
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ReadyCondition)
	current := ready != nil && status.ObservedGeneration == summary.Generation && status.ProfileGeneration == profile.Generation
	if summary.Spec.Withdrawal != nil {
		t.counts.Withdrawing++
	}
	switch {
	case !current:
		t.laggards = append(t.laggards, laggard{cluster, *problem.Wait(v1alpha1.ReasonProgressing, "it has not taken up the change yet")})
	case ready.Status == metav1.ConditionTrue:
		t.counts.Ready++
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.StalledCondition):
		t.counts.Stalled++
		t.laggards = append(t.laggards, laggard{cluster, *problem.Stall(ready.Reason, "%s", ready.Message)})
	default:
		t.laggards = append(t.laggards, laggard{cluster, *problem.Wait(ready.Reason, "%s", ready.Message)})
	}
	if current && status.AwaitingApproval != "" {
		t.approvals = append(t.approvals, status.AwaitingApproval)
	}
	earliest := func(known *string, text string) {
		if *known == "" || text < *known {
			*known = text
		}
	}
	switch drifted := meta.FindStatusCondition(status.Conditions, v1alpha1.DriftedCondition); {
	case drifted == nil:
	case drifted.Status == metav1.ConditionTrue:
		t.counts.Drifted++
		earliest(&t.drifted, cluster+": "+drifted.Message)
	case drifted.Status == metav1.ConditionUnknown:
		earliest(&t.unknown, cluster+": "+drifted.Message)
	}
}

func showProfile(profile *v1alpha1.AnyProfile, matched int, summaries []v1alpha1.ClusterSummary, obstacle *problem.Problem) {
	t := tally{counts: v1alpha1.ClusterCounts{Matched: int32(matched)}} //nolint:gosec // No fleet has two billion clusters.
	for i := range summaries {
		t.add(profile, &summaries[i])
	}
	slices.SortFunc(t.laggards, func(a, b laggard) int {
		return cmp.Or(cmp.Compare(b.weight(), a.weight()), cmp.Compare(a.cluster, b.cluster))
	})
	for _, stage := range profile.Status.Rollout.Stages {
		if stage.State == v1alpha1.StageAwaitingApproval {
			t.approvals = append(t.approvals, stage.Approval)
		}
	}
	slices.Sort(t.approvals)

	status := &profile.Status
	status.ObservedGeneration, status.Clusters, status.NotReady = profile.Generation, t.counts, nil
	status.AwaitingApproval = firstExamples(slices.Compact(t.approvals))
	for _, one := range firstExamples(t.laggards) {
		status.NotReady = append(status.NotReady, v1alpha1.ClusterProblem{Cluster: one.cluster, Reason: one.Reason, Message: one.Message})
	}
	c := conditions{&status.Conditions, profile.Generation}
	progress := fmt.Sprintf("%d of %d clusters ready", t.counts.Ready, matched)
	switch {
	case obstacle != nil:
		c.notReady(&problem.Problem{Sort: obstacle.Sort, Reason: obstacle.Reason, Message: progress + "; " + obstacle.Message})
	case len(t.laggards) > 0:
		worst := explainLag(t.laggards[0], status.Rollout.Stages)
		worst.Message = progress + "; " + worst.Message
		c.notReady(&worst)
	case int(t.counts.Ready) != matched:
		c.notReady(problem.Wait(v1alpha1.ReasonProgressing, "%s", progress))
	case matched == 0:
		c.ready(v1alpha1.ReasonNoClusters, "no cluster matches")
	case profile.Spec.SyncMode == v1alpha1.SyncDryRun:
		c.ready(v1alpha1.ReasonPreviewed, fmt.Sprintf("previewed on %d clusters; nothing is applied", matched))
	default:
		c.ready(v1alpha1.ReasonApplied, progress)
	}
	showDrifted(c, profile.Spec.SyncMode, t.drifted, v1alpha1.ReasonAgentNotReporting, t.unknown)
}

// explainLag tells of the worst laggard, in the light of the stage that the rollout is at.
func explainLag(worst laggard, stages []v1alpha1.StageStatus) problem.Problem {
	worst.Message = worst.cluster + ": " + worst.Message
	at := slices.IndexFunc(stages, func(stage v1alpha1.StageStatus) bool { return stage.State != v1alpha1.StageComplete })
	if at < 0 || worst.Reason == v1alpha1.ReasonRolledBack || worst.Reason == v1alpha1.ReasonPaused {
		return worst.Problem
	}
	stage, subject := stages[at], "the rollout"
	if stage.Name != "" {
		subject = "stage " + stage.Name
	}
	switch {
	case stage.State == v1alpha1.StageHalted:
		return *problem.Stall(v1alpha1.ReasonRolloutHalted, "%s is halted, as %s; %s", subject, stage.Message, worst.Message)
	case stage.State == v1alpha1.StageAwaitingApproval:
		return *problem.Stall(v1alpha1.ReasonApprovalRequired, "%s: %s", subject, stage.Message)
	case worst.Reason != v1alpha1.ReasonWaitingForTurn:
		return worst.Problem
	case stage.State == v1alpha1.StageSoaking:
		return *problem.Wait(v1alpha1.ReasonSoaking, "%s: %s", subject, stage.Message)
	}
	return *problem.Wait(v1alpha1.ReasonProgressing, "%s: %s", subject, stage.Message)
}

// showDrifted sets the Drifted condition from what stands unrepaired and why more may be unknown.
func showDrifted(c conditions, mode v1alpha1.SyncMode, standing, unknownReason, unknown string) {
	switch {
	case !mode.WatchesDrift():
		c.remove(v1alpha1.DriftedCondition)
	case standing != "":
		c.set(v1alpha1.DriftedCondition, metav1.ConditionTrue, v1alpha1.ReasonDrifted, standing)
	case unknown != "":
		c.set(v1alpha1.DriftedCondition, metav1.ConditionUnknown, unknownReason, unknown)
	default:
		c.set(v1alpha1.DriftedCondition, metav1.ConditionFalse, v1alpha1.ReasonInSync, "no unrepaired drift")
	}
}
