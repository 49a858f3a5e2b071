package integration

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

func numberedConfigMaps(count int) []string {
	documents := make([]string, count)
	for i := range documents {
		documents[i] = configMap(fmt.Sprint("item-", i), "1")
	}
	return documents
}

var _ = Describe("A source that loses objects", func() {
	var w *world
	countLive := func(ctx context.Context) (int, error) {
		var list corev1.ConfigMapList
		err := w.cluster.Client.List(ctx, &list, client.InNamespace(w.name))
		return len(list.Items), err
	}
	deliverItems := func(ctx context.Context, count int, edits ...specEdit) *profile {
		GinkgoHelper()
		p := w.deliver(ctx, "app", numberedConfigMaps(count), edits...)
		p.awaitWatched(ctx)
		return p
	}

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("is held when it is empty, stays enforced, and goes ahead on mooring approve", func(ctx context.Context) {
		p := deliverItems(ctx, 2)
		p.redeclare(ctx)
		revision := p.awaitHold(ctx)
		Expect(mooringOutput(ctx, "status")).To(MatchRegexp(revision + ` +removal of ConfigMap ` + w.name))

		w.live(configMap("item-0", "")).delete(ctx)
		Eventually(ctx, countLive).Should(Equal(2))
		Consistently(ctx, countLive).Should(Equal(2))

		Expect(p.approveByCLI(ctx)).To(ContainSubstring("Approved " + revision))
		p.awaitReady(ctx)
		Expect(countLive(ctx)).To(BeZero())
	})

	It("is held through restarts and further edits, until that exact revision is approved", func(ctx context.Context) {
		p := deliverItems(ctx, 100)
		p.redeclare(ctx, configMap("item-0", "2"))
		shrunk := p.awaitHold(ctx)
		Expect(w.live(configMap("item-0", "")).get(ctx)).To(haveAt("2", "data", "key"))

		restartHub()
		p.provokePass(ctx)
		Expect(p.awaitHold(ctx)).To(Equal(shrunk))

		p.redeclare(ctx, configMap("item-0", "3"))
		edited := p.awaitHold(ctx, shrunk)
		p.setAnnotation(ctx, v1alpha1.ApproveAnnotation, shrunk)
		p.provokePass(ctx)
		Consistently(ctx, countLive).Should(Equal(100))

		p.setAnnotation(ctx, v1alpha1.ApproveAnnotation, shrunk+", "+edited)
		p.awaitReady(ctx)
		Expect(countLive(ctx)).To(Equal(1))
	})

	It("is let go when it is restored", func(ctx context.Context) {
		p := deliverItems(ctx, 10)
		mark := w.cluster.Audit.Mark()
		p.redeclare(ctx, numberedConfigMaps(4)...)
		p.awaitHold(ctx)

		p.redeclare(ctx, numberedConfigMaps(10)...)
		p.awaitReady(ctx)
		Expect(w.hubRequestsSince(mark).Writes()).NotTo(ContainElement(HaveField("Namespace", w.name)))
	})

	It("is held when it is optional and vanishes, while another source is pruned", func(ctx context.Context) {
		w.setSource(ctx, "extra", configMap("extra", "1"))
		p := deliverItems(ctx, 2, alsoFrom("extra", v1alpha1.RefOptions{Optional: true}))
		w.liveOn(box.Management, configMap("extra", "")).delete(ctx)
		p.awaitHold(ctx)

		p.redeclare(ctx, configMap("item-0", "1"))
		Eventually(ctx, w.live(configMap("item-1", "")).lookUp).Should(beNotFound())
		Expect(w.live(configMap("extra", "")).lookUp(ctx)).To(Succeed())

		By("removing the entry from the spec, which is an order")
		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs = spec.PolicyRefs[:1] })
		p.awaitReady(ctx)
		Expect(countLive(ctx)).To(Equal(1))
	})

	It("is held for objects that came from another source and whose update is still waiting", func(ctx context.Context) {
		gate := annotated(configMap("gate", "1"), v1alpha1.ApplyAnnotation, "Exists")
		w.setSource(ctx, "extra", configMap("moved", "1"))
		p := deliverItems(ctx, 1, alsoFrom("extra", v1alpha1.RefOptions{}))
		w.setSource(ctx, "renamed", gate, dependingOn(configMap("moved", "2"), gate))
		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs[1].Name = "renamed" })
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonWaitingForObject))

		w.setSource(ctx, "renamed")
		p.awaitHold(ctx)
	})

	It("goes ahead when allowEmpty alone is added", func(ctx context.Context) {
		p := deliverItems(ctx, 2)
		p.redeclare(ctx)
		p.awaitHold(ctx)

		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs[0].AllowEmpty = true })
		p.awaitReady(ctx)
		Expect(countLive(ctx)).To(BeZero())
	})

	It("does not hold up the deletion of its profile", func(ctx context.Context) {
		p := deliverItems(ctx, 2)
		p.redeclare(ctx)
		p.awaitHold(ctx)

		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(countLive(ctx)).To(BeZero())
	})

	DescribeTable("is pruned without approval", func(ctx context.Context, before, after int, allowEmpty bool) {
		p := deliverItems(ctx, before, func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs[0].AllowEmpty = allowEmpty })

		p.revise(ctx, numberedConfigMaps(after)...)
		p.awaitApplied(ctx)
		Expect(countLive(ctx)).To(Equal(after))
	},
		Entry("if it loses exactly half", 10, 5, false),
		Entry("if it had fewer than ten", 9, 1, false),
		Entry("if it is empty and has allowEmpty", 12, 0, true),
	)
})
