package controller

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
)

const maxMessage = 1500

// conditions edits a list of conditions for one generation.
type conditions struct {
	list       *[]metav1.Condition
	generation int64
}

func (c conditions) set(conditionType string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(c.list, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: problem.Clip(message, maxMessage), ObservedGeneration: c.generation,
	})
}

func (c conditions) remove(conditionTypes ...string) {
	for _, conditionType := range conditionTypes {
		meta.RemoveStatusCondition(c.list, conditionType)
	}
}

func (c conditions) ready(reason, message string) {
	c.set(v1alpha1.ReadyCondition, metav1.ConditionTrue, reason, message)
	c.remove(v1alpha1.ReconcilingCondition, v1alpha1.StalledCondition)
}

func (c conditions) notReady(failure *problem.Problem) {
	present, absent := v1alpha1.ReconcilingCondition, v1alpha1.StalledCondition
	if failure.Sort == problem.Stalled {
		present, absent = absent, present
	}
	c.set(v1alpha1.ReadyCondition, metav1.ConditionFalse, failure.Reason, failure.Message)
	c.set(present, metav1.ConditionTrue, failure.Reason, failure.Message)
	c.remove(absent)
}

func firstExamples[T any](all []T) []T {
	if len(all) == 0 {
		return nil
	}
	return all[:min(len(all), v1alpha1.MaxExamples):min(len(all), v1alpha1.MaxExamples)]
}
