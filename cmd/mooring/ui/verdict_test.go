package ui

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/status"
)

func TestJudge(t *testing.T) {
	ready := func(reason string) status.State { return status.State{Ready: metav1.ConditionTrue, Reason: reason} }
	notReady := func(reason string) status.State { return status.State{Ready: metav1.ConditionFalse, Reason: reason} }
	stalled := func(reason string) status.State {
		return status.State{Ready: metav1.ConditionFalse, Stalled: true, Reason: reason}
	}
	drift := []metav1.Condition{{Type: v1alpha1.DriftedCondition, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonDrifted}}

	for name, c := range map[string]struct {
		readiness  status.State
		conditions []metav1.Condition
		phase      v1alpha1.Phase
		want       state
	}{
		"applied and healthy":              {readiness: ready(v1alpha1.ReasonApplied), want: stateReady},
		"a dry run has applied nothing":    {readiness: ready(v1alpha1.ReasonPreviewed), want: statePreviewed},
		"standing drift is not ready":      {readiness: ready(v1alpha1.ReasonApplied), conditions: drift, want: stateDrifted},
		"drift does not hide a failure":    {readiness: stalled(v1alpha1.ReasonConflict), conditions: drift, want: stateFailed},
		"an approval is no failure":        {readiness: stalled(v1alpha1.ReasonApprovalRequired), want: stateHeld},
		"an error that is tried again":     {readiness: notReady(v1alpha1.ReasonSourceUnavailable), want: stateFailed},
		"an unknown reason":                {readiness: notReady("Novel"), want: stateFailed},
		"pods that are starting":           {readiness: notReady(v1alpha1.ReasonUnhealthy), phase: v1alpha1.PhaseMoving, want: stateProgressing},
		"pods that were healthy":           {readiness: notReady(v1alpha1.ReasonUnhealthy), phase: v1alpha1.PhaseDegraded, want: stateFailed},
		"a check that missed its deadline": {readiness: notReady(v1alpha1.ReasonCheckFailed), phase: v1alpha1.PhaseFailed, want: stateFailed},
		"a later stage":                    {readiness: notReady(v1alpha1.ReasonWaitingForTurn), want: stateWaiting},
		"a cluster that does not answer":   {readiness: notReady(v1alpha1.ReasonClusterNotReady), want: stateOffline},
		"a pause":                          {readiness: notReady(v1alpha1.ReasonPaused), want: statePaused},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(judge(c.readiness, c.conditions, c.phase)).To(
				And(HaveField("State", c.want), HaveField("Drifted", c.conditions != nil)))
		})
	}
}
