package check_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/check"
)

func compileClusterCheck(t *testing.T, selector v1alpha1.ResourceSelector, returned string) *check.ClusterProgram {
	t.Helper()
	program, err := check.CompileCluster(v1alpha1.ClusterCheck{
		ResourceSelectors: []v1alpha1.ResourceSelector{selector}, Condition: "function evaluate() return " + returned + " end",
	})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return program
}

func TestAClusterConditionJudgesTheWholeList(t *testing.T) {
	objects := []any{map[string]any{"value": "hidden"}, map[string]any{}}
	for _, c := range []struct {
		kind, returned string
		outcome        OmegaMatcher
	}{
		{"Node", "{pass = #resources == 2}", Succeed()},
		{"Node", "{result = true}", Succeed()},
		{"Node", "{pass = false}", MatchError("its condition is false")},
		{"Node", "{result = false, message = resources[1].value}", MatchError("hidden")},
		{"Node", "true", MatchError(ContainSubstring("must return"))},
		{"Secret", "{pass = false, message = resources[1].value}", MatchError(ContainSubstring("withheld"))},
		{"Secret", "error(resources[1].value)", MatchError(ContainSubstring("withheld"))},
	} {
		program := compileClusterCheck(t, v1alpha1.ResourceSelector{Kind: c.kind}, c.returned)
		NewWithT(t).Expect(program.Evaluate(t.Context(), objects)).To(c.outcome, c.returned)
	}
}

func TestAResourceSelectorTellsAMismatchFromAnError(t *testing.T) {
	g := NewWithT(t)
	selection := compileClusterCheck(t, v1alpha1.ResourceSelector{
		LabelFilters: []v1alpha1.LabelFilter{{Key: "a", Operation: v1alpha1.LabelHas}},
		Selector:     &metav1.LabelSelector{MatchLabels: map[string]string{"b": "c"}},
		EvaluateCEL:  []v1alpha1.CELRule{{Name: "big", Rule: "resource.size > 1"}},
		Evaluate:     "function evaluate() return {matching = obj.ready} end",
	}, "{pass = true}").Selections[0]

	g.Expect(selection.Labels.String()).To(Equal("a,b=c"))
	g.Expect(selection.Selects(t.Context(), map[string]any{"size": int64(2), "ready": true})).To(BeTrue())
	g.Expect(selection.Selects(t.Context(), map[string]any{"size": int64(2), "ready": false})).To(BeFalse())
	g.Expect(selection.Selects(t.Context(), map[string]any{"size": int64(1), "ready": true})).To(BeFalse())
	g.Expect(selection.Selects(t.Context(), map[string]any{"ready": true})).Error().To(MatchError(ContainSubstring(`rule "big" failed`)))
	g.Expect(selection.Selects(t.Context(), map[string]any{"size": int64(2)})).Error().To(MatchError(ContainSubstring("must return")))
}
