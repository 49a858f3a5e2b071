package command_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

func (f fleet) testApprove(t *testing.T) {
	g := NewWithT(t)
	approvals := f.holdAsTheHubWould(t, "all")

	g.Expect(f.mooring(t, "status")).To(succeedWith(MatchRegexp("Waiting for `mooring approve`:\n.*\nall +default/east +aaa +removal of ConfigMap web/lost\n")))
	g.Expect(f.mooring(t, "approve", "all")).To(succeedWith(And(
		MatchRegexp(`default/east +aaa +removal of ConfigMap web/lost`),
		MatchRegexp(`default/west +bbb +withdrawal of 7 objects`),
		HaveSuffix("Approved aaa, bbb for profile all.\n"),
	)))
	g.Expect(approvals()).To(Equal("aaa,bbb"))
}

func (f fleet) testApproveOne(t *testing.T) {
	g := NewWithT(t)
	approvals := f.holdAsTheHubWould(t, "one")

	g.Expect(f.mooring(t, "approve", "one", "bbb")).To(succeedWith(And(ContainSubstring("default/west"), Not(ContainSubstring("default/east")))))
	g.Expect(approvals()).To(Equal("bbb"), "an approval that no cluster acts on is dropped")
	g.Expect(f.mooring(t, "approve", "one", "aaa")).To(succeedWith(ContainSubstring("default/east")))
	g.Expect(approvals()).To(Equal("aaa,bbb"), "one that a cluster acts on is kept")
}

func (f fleet) testApproveRefusals(t *testing.T) {
	g, ctx, c := NewWithT(t), t.Context(), f.Management.Client
	approvals := f.holdAsTheHubWould(t, "wary")

	g.Expect(f.mooring(t, "approve", "absent")).To(failWith(`there is no ClusterProfile "absent"`))
	g.Expect(f.mooring(t, "approve", "wary", "ccc")).To(failWith(`does not wait for revision "ccc", but for aaa, bbb`))
	g.Expect(f.mooring(t, "approve", "wary", "")).To(failWith("cannot be empty"))
	g.Expect(f.mooring(t, "approve", "")).To(failWith("cannot be empty"))
	g.Expect(f.mooring(t, "approve", "wary", "-n", "default")).To(failWith("cannot narrow"))

	profile := &v1alpha1.ClusterProfile{}
	g.Expect(c.Get(ctx, client.ObjectKey{Name: "wary"}, profile)).To(Succeed())
	profile.Spec.Tier = 5
	g.Expect(c.Update(ctx, profile)).To(Succeed())
	g.Expect(f.mooring(t, "approve", "wary")).To(failWith("has not yet acted"))

	profile.Status = v1alpha1.ProfileStatus{ObservedGeneration: profile.Generation}
	g.Expect(c.Status().Update(ctx, profile)).To(Succeed())
	g.Expect(f.mooring(t, "approve", "wary")).To(failWith("waits for no approval"))
	g.Expect(approvals()).To(Equal("spent"))
}

// holdAsTheHubWould records a held deletion and a held withdrawal, and returns a reader of the profile's approvals.
func (f fleet) holdAsTheHubWould(t *testing.T, name string) func() string {
	g, ctx, c := NewWithT(t), t.Context(), f.Management.Client
	profile := &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{v1alpha1.ApproveAnnotation: "spent"}}}
	g.Expect(c.Create(ctx, profile)).To(Succeed())
	profile.Status = v1alpha1.ProfileStatus{ObservedGeneration: profile.Generation, AwaitingApproval: []string{"aaa", "bbb"}}
	g.Expect(c.Status().Update(ctx, profile)).To(Succeed())

	record := func(cluster string, withdrawal *v1alpha1.Withdrawal, status v1alpha1.ClusterSummaryStatus) {
		summary := &v1alpha1.ClusterSummary{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name + "--" + cluster, Labels: map[string]string{v1alpha1.ProfileLabel: name}},
			Spec:       v1alpha1.ClusterSummarySpec{Profile: name, Cluster: cluster, Withdrawal: withdrawal},
		}
		g.Expect(c.Create(ctx, summary)).To(Succeed())
		summary.Status = status
		g.Expect(c.Status().Update(ctx, summary)).To(Succeed())
	}
	record("east", nil, v1alpha1.ClusterSummaryStatus{Revision: "aaa", AwaitingApproval: "aaa", Pending: []v1alpha1.ObjectProblem{
		{Object: v1alpha1.ObjectKey{Kind: "ConfigMap", Namespace: "web", Name: "lost"}, Reason: v1alpha1.ReasonApprovalRequired},
	}})
	record("west", &v1alpha1.Withdrawal{Since: metav1.NowMicro(), HeldFor: "bbb"},
		v1alpha1.ClusterSummaryStatus{AwaitingApproval: "bbb", Objects: v1alpha1.ObjectCounts{Desired: 7}})

	return func() string {
		g.Expect(c.Get(ctx, client.ObjectKeyFromObject(profile), profile)).To(Succeed())
		return profile.Annotations[v1alpha1.ApproveAnnotation]
	}
}
