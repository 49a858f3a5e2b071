package ui

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/status"
)

// state is the one word that the page shows of something. static/states.js has the same list.
type state string

const (
	stateFailed      state = "failed"
	stateHeld        state = "held"
	stateOffline     state = "offline"
	stateDrifted     state = "drifted"
	stateProgressing state = "progressing"
	stateWaiting     state = "waiting"
	statePaused      state = "paused"
	statePreviewed   state = "previewed"
	stateReady       state = "ready"
)

// verdict is a state and its cause.
type verdict struct {
	State   state  `json:"state"`
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
	// Drifted is set while drift stands, even if State is something worse.
	Drifted bool `json:"drifted,omitempty"`
}

// judge sums up readiness, drift and, for a delivery, its phase in the rollout.
func judge(readiness status.State, conditions []metav1.Condition, phase v1alpha1.Phase) verdict {
	drift := status.Condition(conditions, v1alpha1.DriftedCondition)
	v := verdict{stateOf(readiness, phase), readiness.Reason, readiness.Message, drift.Status == metav1.ConditionTrue}
	if v.Drifted && v.State == stateReady {
		v.State, v.Reason, v.Message = stateDrifted, drift.Reason, drift.Message
	}
	return v
}

func stateOf(readiness status.State, phase v1alpha1.Phase) state {
	switch {
	case readiness.Reason == v1alpha1.ReasonPreviewed:
		return statePreviewed
	case readiness.IsReady():
		return stateReady
	case readiness.Reason == v1alpha1.ReasonApprovalRequired:
		return stateHeld
	case readiness.Stalled:
		return stateFailed
	}
	switch readiness.Reason {
	case v1alpha1.ReasonPaused:
		return statePaused
	case v1alpha1.ReasonClusterNotReady, v1alpha1.ReasonUnreachable:
		return stateOffline
	case v1alpha1.ReasonOutsideWindow, v1alpha1.ReasonWaitingForProfile, v1alpha1.ReasonWaitingForTurn, v1alpha1.ReasonWaitingForObject:
		return stateWaiting
	case v1alpha1.ReasonUnhealthy, v1alpha1.ReasonCheckFailed:
		// Usual on the way to a revision, and a failure once it was reached or is overdue.
		if phase == v1alpha1.PhaseDegraded || phase == v1alpha1.PhaseFailed {
			return stateFailed
		}
		return stateProgressing
	case v1alpha1.ReasonProgressing, v1alpha1.ReasonConnecting, v1alpha1.ReasonFetching, v1alpha1.ReasonSoaking,
		v1alpha1.ReasonWaitingForHook, v1alpha1.ReasonWaitingForDependency, v1alpha1.ReasonWaitingForDeletion,
		v1alpha1.ReasonReleaseBusy, v1alpha1.ReasonWithdrawing, v1alpha1.ReasonDeregistering:
		return stateProgressing
	}
	// An error that the hub tries again, or a reason of a newer hub: neither may pass for progress.
	return stateFailed
}
