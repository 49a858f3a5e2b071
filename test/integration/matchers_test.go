package integration

import (
	"strconv"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

func beNotFound() types.GomegaMatcher { return MatchError(apierrors.IsNotFound, "NotFound") }

// haveCondition matches one of our kinds whose condition, for its current
// generation, has the status, and whose "Reason: message" holds each text.
func haveCondition(conditionType string, status metav1.ConditionStatus, texts ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HavePrefix(string(status) + " ")}
	for _, text := range texts {
		matchers = append(matchers, ContainSubstring(text))
	}
	return WithTransform(func(object client.Object) string {
		var conditions []metav1.Condition
		switch object := object.(type) {
		case *v1alpha1.ClusterProfile:
			conditions = object.Status.Conditions
		case *v1alpha1.ClusterSummary:
			conditions = object.Status.Conditions
		case *v1alpha1.WorkloadCluster:
			conditions = object.Status.Conditions
		}
		condition := meta.FindStatusCondition(conditions, conditionType)
		if condition == nil || condition.ObservedGeneration != object.GetGeneration() {
			return "no current " + conditionType + " condition"
		}
		return string(condition.Status) + " " + condition.Reason + ": " + condition.Message
	}, And(matchers...))
}

func beStalled(texts ...string) types.GomegaMatcher {
	return haveCondition(v1alpha1.StalledCondition, metav1.ConditionTrue, texts...)
}

func beWaiting(texts ...string) types.GomegaMatcher {
	return haveCondition(v1alpha1.ReconcilingCondition, metav1.ConditionTrue, texts...)
}

// haveAt matches an unstructured object by the value at a path, which is nil if absent. A number indexes a list.
func haveAt(expected any, path ...string) types.GomegaMatcher {
	matcher, isMatcher := expected.(types.GomegaMatcher)
	if !isMatcher {
		matcher = BeEquivalentTo(expected)
	}
	return WithTransform(func(object *unstructured.Unstructured) any {
		var value any = object.Object
		for _, step := range path {
			parent, _ := value.(map[string]any)
			items, _ := value.([]any)
			if index, err := strconv.Atoi(step); err == nil && index < len(items) {
				value = items[index]
			} else {
				value = parent[step]
			}
		}
		return value
	}, matcher)
}
