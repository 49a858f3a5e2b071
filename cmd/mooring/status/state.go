package status

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

// State is the Ready condition of a cluster, profile or summary, as far as it is about the present spec.
type State struct {
	Ready metav1.ConditionStatus `json:"ready"`
	// Stalled is set if progress needs a change from a person.
	Stalled bool   `json:"stalled,omitempty"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// IsReady reports whether Ready is true.
func (s State) IsReady() bool { return s.Ready == metav1.ConditionTrue }

// StateOf reads an object's conditions.
func StateOf(object metav1.Object, conditions []metav1.Condition) State {
	ready := Condition(conditions, v1alpha1.ReadyCondition)
	if ready.Status == "" || ready.ObservedGeneration < object.GetGeneration() {
		return unobserved()
	}
	return State{ready.Status, meta.IsStatusConditionTrue(conditions, v1alpha1.StalledCondition), ready.Reason, ready.Message}
}

// DeliveryState also discounts a verdict on an earlier spec of the profile, which is nil if unknown.
func DeliveryState(summary *v1alpha1.ClusterSummary, profile *v1alpha1.AnyProfile) State {
	if profile != nil && profile.Generation > summary.Status.ProfileGeneration {
		return unobserved()
	}
	return StateOf(summary, summary.Status.Conditions)
}

func unobserved() State {
	return State{Ready: metav1.ConditionUnknown, Reason: v1alpha1.ReasonProgressing, Message: "the hub has not yet acted on the latest change"}
}

// Condition returns the condition of that type, or the zero one.
func Condition(conditions []metav1.Condition, conditionType string) metav1.Condition {
	if found := meta.FindStatusCondition(conditions, conditionType); found != nil {
		return *found
	}
	return metav1.Condition{}
}
