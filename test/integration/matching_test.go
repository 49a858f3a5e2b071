package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

var _ = Describe("Matching", func() {
	var w *world
	settings := configMap("settings", "declared")
	noSelector := func(spec *v1alpha1.ProfileSpec) { spec.ClusterSelector = metav1.LabelSelector{} }
	noDelay := func(spec *v1alpha1.ProfileSpec) { spec.WithdrawalDelay = &metav1.Duration{} }
	const unselect, reselect = `{metadata: {labels: {world: null}}}`, `{metadata: {labels: {world: $NS}}}`

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("selects nothing with an empty selector, and any cluster that clusterRefs names", func(ctx context.Context) {
		Eventually(ctx, w.registered("one").get).Should(beConnected())
		p := w.deliver(ctx, "app", []string{settings}, noSelector)
		Eventually(ctx, p.get).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue, v1alpha1.ReasonNoClusters))
		_, err := p.summary(ctx)
		Expect(err).To(beNotFound())

		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) {
			spec.ClusterRefs = []v1alpha1.ClusterRef{{Namespace: w.name, Name: "one"}, {Namespace: "elsewhere", Name: "one"}}
		})

		p.awaitReady(ctx)
		Expect(p.get(ctx)).To(HaveField("Status.Clusters.Matched", BeEquivalentTo(1)))
		Expect(w.live(settings).lookUp(ctx)).To(Succeed())
	})

	It("follows a cluster's labels out and in again", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{settings}, noDelay)
		p.awaitReady(ctx)

		w.registered("one").patch(ctx, unselect)
		Eventually(ctx, p.get).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue, v1alpha1.ReasonNoClusters))
		Expect(w.live(settings).lookUp(ctx)).To(beNotFound())
		Expect(w.listInventories(ctx)).To(BeEmpty())
		Expect(w.listRenderSecrets(ctx)).To(BeEmpty())

		w.registered("one").patch(ctx, reselect)
		Eventually(ctx, w.live(settings).lookUp).Should(Succeed())
	})

	It("goes on enforcing during the withdrawal delay, and forgets a slip that is corrected", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{settings})
		p.awaitWatched(ctx)
		uid := w.live(settings).mustGet(ctx).GetUID()

		w.registered("one").patch(ctx, unselect)
		Eventually(ctx, p.summary).Should(beWaiting("keeps its add-ons until"))
		w.proveEnforced(ctx, settings)
		w.registered("one").patch(ctx, reselect)

		p.awaitReady(ctx)
		Expect(p.summary(ctx)).To(HaveField("Spec.Withdrawal", BeNil()))
		Expect(w.live(settings).get(ctx)).To(haveAt(uid, "metadata", "uid"))
	})

	It("withdraws nothing for a selector that does not compile", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{settings}, noDelay)
		p.awaitWatched(ctx)

		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) {
			spec.ClusterSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Near"}}
		})

		Eventually(ctx, p.get).Should(beStalled(v1alpha1.ReasonInvalidSelector, "Near"))
		w.proveEnforced(ctx, settings)
	})

	DescribeTable("leaves the add-ons, and only them, under LeavePolicies", func(ctx context.Context, leave func(context.Context, *profile)) {
		p := w.deliver(ctx, "app", []string{settings}, noDelay, func(spec *v1alpha1.ProfileSpec) { spec.StopMatchingBehavior = v1alpha1.LeavePolicies })
		p.awaitReady(ctx)

		leave(ctx, p)

		Eventually(ctx, func() error { _, err := p.summary(ctx); return err }).Should(beNotFound())
		Expect(w.live(settings).get(ctx)).To(haveAt("declared", "data", "key"))
		Expect(w.listInventories(ctx)).To(BeEmpty())
		Expect(w.listRenderSecrets(ctx)).To(BeEmpty())
	},
		Entry("when the cluster stops matching", func(ctx context.Context, p *profile) { p.registered("one").patch(ctx, unselect) }),
		Entry("when the profile is deleted", func(ctx context.Context, p *profile) { p.delete(ctx) }),
	)

	It("says when a namespace on the hub refuses a ClusterSummary, and holds up no other cluster for it", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{settings}, noDelay)
		p.awaitReady(ctx)
		full := newWorld(ctx)
		none := corev1.ResourceList{"count/clustersummaries.mooring.dev": resource.MustParse("0")}
		quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: full.name, Name: "none"}, Spec: corev1.ResourceQuotaSpec{Hard: none}}
		Expect(box.Management.Client.Create(ctx, quota)).To(Succeed())
		quota.Status = corev1.ResourceQuotaStatus{Hard: none, Used: none}
		Expect(box.Management.Client.Status().Update(ctx, quota)).To(Succeed())

		full.register(ctx, box.Clusters[1], "two", func(r *sandbox.Registration) { r.Labels["world"] = w.name })
		Eventually(ctx, p.get).Should(beWaiting(full.name+"/two", "exceeded quota"))

		w.registered("one").patch(ctx, unselect)
		Eventually(ctx, w.live(settings).lookUp).Should(beNotFound())
	})
})
