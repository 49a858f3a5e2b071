package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("An inventory that is lost while the hub is down", func() {
	const inventory = `{apiVersion: mooring.dev/v1alpha1, kind: ResourceSummary, metadata: {name: $NS-app-0, namespace: $NS-one}}`
	var w *world
	var p *profile
	stays, goes := configMap("stays", "1"), configMap("goes", "1")
	loseInventory := func(ctx context.Context) {
		stopHub()
		w.live(inventory).delete(ctx)
	}

	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		p = w.deliver(ctx, "app", []string{stays, goes})
		p.awaitReady(ctx)
	})

	DescribeTable("leaks nothing that was dropped and not yet pruned", func(ctx context.Context, meanwhile []string) {
		restartHub("--handover-grace=1m")
		p.revise(ctx, stays)
		loseInventory(ctx)
		p.redeclare(ctx, meanwhile...)
		startHub()

		Eventually(ctx, w.live(goes).lookUp).Should(beNotFound())
	},
		Entry("under the same revision", []string{stays}),
		Entry("under a further one", []string{configMap("stays", "2")}),
	)

	It("leaks nothing of a withdrawal that has begun", func(ctx context.Context) {
		held := deployment("held", "app:1") // Workloads go before ConfigMaps.
		p.revise(ctx, stays, goes, held)
		p.awaitReady(ctx)
		w.live(held).patch(ctx, "operator", `{metadata: {finalizers: [example.com/hold]}}`)
		p.delete(ctx)
		Eventually(ctx, p.summary).Should(beWaiting("example.com/hold"))
		loseInventory(ctx)
		w.live(held).patch(ctx, "operator", `{metadata: {finalizers: null}}`)
		startHub()

		p.awaitGone(ctx)
		Expect(w.live(goes).lookUp(ctx)).To(beNotFound())
	})

	It("costs no object that someone else has since made under a pruned name", func(ctx context.Context) {
		p.revise(ctx, stays)
		Eventually(ctx, w.live(goes).lookUp).Should(beNotFound())
		foreign := w.live(goes).create(ctx, "someone")
		loseInventory(ctx)
		startHub()

		Eventually(ctx, w.live(inventory).get).Should(haveAt(HaveExactElements(ContainSubstring("uid=")), "spec", "objects"))
		Expect(w.live(goes).get(ctx)).To(haveUIDOf(foreign))
	})
})

var _ = Describe("An object whose heir has to wait for longer than the handover's grace", func() {
	var w *world
	var first, second *profile
	shared, anchorA, anchorB, pruned := configMap("shared", "1"), configMap("anchor-a", "1"), configMap("anchor-b", "1"), configMap("pruned", "1")

	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		first = w.deliver(ctx, "first", []string{shared, anchorA, pruned})
		first.awaitReady(ctx)
		second = w.deliver(ctx, "second", []string{shared, anchorB}, func(spec *v1alpha1.ProfileSpec) { spec.DependsOn = []string{w.name + "-absent"} })
		Eventually(ctx, second.summary).Should(beWaiting(v1alpha1.ReasonWaitingForProfile))
	})

	It("changes hands in place", func(ctx context.Context) {
		original := w.live(shared).mustGet(ctx)
		first.revise(ctx, anchorA)
		Eventually(ctx, w.live(pruned).lookUp).Should(beNotFound())

		second.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.DependsOn = nil })
		second.awaitReady(ctx)
		Expect(w.live(shared).get(ctx)).To(And(beDeliveredBy(second), haveUIDOf(original)))
	})

	DescribeTable("is deleted after all", func(ctx context.Context, giveUp func(context.Context)) {
		first.revise(ctx, anchorA)
		Eventually(ctx, w.live(pruned).lookUp).Should(beNotFound())
		first.awaitReady(ctx)
		Expect(w.live(shared).lookUp(ctx)).To(Succeed())

		giveUp(ctx)
		Eventually(ctx, w.live(shared).lookUp).Should(beNotFound())
	},
		Entry("if the heir drops it", func(ctx context.Context) { second.redeclare(ctx, anchorB) }),
		Entry("if the heir is deleted", func(ctx context.Context) { second.delete(ctx) }),
	)
})
