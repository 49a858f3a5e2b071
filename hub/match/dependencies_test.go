package match_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
)

func TestOnlyAnEditOfDependsOnHoldsTheWithdrawalOfADependency(t *testing.T) {
	labels := map[string]string{"app": "on"}
	var clusters []v1alpha1.WorkloadCluster
	for _, name := range []string{"a", "b", "c"} {
		clusters = append(clusters, v1alpha1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: name, Labels: labels}})
	}
	for name, change := range map[string]struct {
		edit func(app *v1alpha1.AnyProfile)
		held bool
	}{
		"a slip in the entry": {func(app *v1alpha1.AnyProfile) { app.Spec.DependsOn = []string{"bass"} }, true},
		"a deletion":          {func(app *v1alpha1.AnyProfile) { app.DeletionTimestamp = new(metav1.Now()) }, false},
	} {
		g := NewWithT(t)
		base, app := &v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Name: "base"}}, &v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Name: "app"}}
		app.Spec.ClusterSelector.MatchLabels, app.Spec.DependsOn = labels, []string{"base"}
		var summaries []v1alpha1.ClusterSummary
		decide := func() match.Decision {
			targeting, err := match.Reach(base, []*v1alpha1.AnyProfile{app})
			g.Expect(err).NotTo(HaveOccurred())
			return match.Decide(base, targeting, clusters, summaries, time.Now())
		}
		for _, created := range decide().Create {
			summaries = append(summaries, *created)
		}
		change.edit(app)
		leaving := decide().Leave
		g.Expect(leaving).To(HaveLen(3), name)
		held := match.AwaitedApproval(base, leaving[0].Spec.Withdrawal) != ""
		g.Expect(held).To(Equal(change.held), name)
	}
}
