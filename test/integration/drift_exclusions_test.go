package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("driftExclusions", func() {
	web, next := deployment("web", "web:1"), with(deployment("web", "web:1"), int64(5), "spec", "minReadySeconds")

	DescribeTable("keep a live value through repair and upgrade", func(ctx context.Context, pointer, patch string) {
		g := guard(ctx, []string{web}, excludingPaths(pointer))

		var edited any
		g.unseen(func() {
			g.live(web).patch(ctx, byHand, patch)
			edited = g.live(web).mustGet(ctx).Object["spec"]
		})
		g.expectSilence(ctx, web)
		Expect(g.summary(ctx)).To(haveSeenNoDrift())
		g.live(web).patch(ctx, byHand, `{spec: {paused: true}}`)
		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, inFields("spec.paused")))
		g.upgrade(ctx, annotated(web, "revision", "2"))

		Expect(g.live(web).get(ctx)).To(haveAt(Equal(edited), "spec"))
	},
		Entry("of a plain field", "/spec/replicas", `{spec: {replicas: 3}}`),
		Entry("of a field in a list item", mainContainer+"/image", setOp(mainContainer+"/image", "other")),
		Entry("of a list item", mainContainer+"/env/1", setOp(mainContainer+"/env/1/value", "other")),
		Entry("of a list that gained an item", mainContainer+"/env", setOp(mainContainer+"/env/0", "{name: Z, value: z}")),
		Entry("of a list that lost an item", mainContainer+"/env", `[{op: remove, path: `+mainContainer+`/env/0}]`),
		Entry("of a subtree", "/spec/template", setOp(mainContainer+"/name", "other")),
		Entry("of a subtree that is not declared", mainContainer+"/resources", setOp(mainContainer+"/resources", "{limits: {cpu: 1}}")),
	)

	It("reach inside an atomic list, whose other fields are still repaired", func(ctx context.Context) {
		role := `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: $NS},
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`
		g := guard(ctx, []string{role}, excludingPaths("/rules/0/verbs"))

		g.live(role).patch(ctx, byHand, setOp("/rules/0/verbs/-", "list"))
		g.expectSilence(ctx, role)
		Expect(g.summary(ctx)).To(haveSeenNoDrift())
		g.live(role).patch(ctx, byHand, setOp("/rules/0/resources/-", "secrets"))

		Eventually(ctx, g.live(role).get).Should(haveAt(ConsistOf("pods"), "rules", "0", "resources"))
		Expect(g.live(role).get(ctx)).To(haveAt(ConsistOf("get", "list"), "rules", "0", "verbs"))
	})

	It("reset nothing when added, and enforce again when removed", func(ctx context.Context) {
		three := with(web, int64(3), "spec", "replicas")
		g := guard(ctx, []string{three})

		g.revise(ctx, func() { g.edit(ctx, excludingPaths("/spec/replicas")) })
		g.upgrade(ctx, next)
		Expect(g.live(web).get(ctx)).To(And(haveAt(3, "spec", "replicas"), haveAt(5, "spec", "minReadySeconds")))

		g.revise(ctx, func() { g.edit(ctx, excludingPaths()) })
		Expect(g.live(web).get(ctx)).To(haveAt(1, "spec", "replicas"))
	})

	It("do not take undeclared replicas with them when removed", func(ctx context.Context) {
		g := guard(ctx, []string{withoutReplicas(web)})
		g.live(web).scaleAs(ctx, byAutoscaler, 4)

		g.revise(ctx, func() { g.edit(ctx, excludingPaths("/spec/replicas")) })
		g.revise(ctx, func() { g.edit(ctx, excludingPaths()) })

		Expect(g.live(web).get(ctx)).To(haveAt(4, "spec", "replicas"))
	})

	It("let a new list item start with its declared value", func(ctx context.Context) {
		g := guard(ctx, []string{web}, excludingPaths(mainContainer+"/image"))

		g.upgrade(ctx, with(web, []any{map[string]any{"name": "successor", "image": "web:2"}}, "spec", "template", "spec", "containers"))

		Expect(g.live(web).get(ctx)).To(And(haveInContainer("successor", "name"), haveInContainer("web:2", "image")))
	})

	It("cannot cover Mooring's own markers", func(ctx context.Context) {
		g := guard(ctx, []string{web}, excludingPaths("/metadata/labels"))

		g.live(web).patch(ctx, byHand, `{metadata: {labels: {mooring.dev/agent: other}}}`)

		Eventually(ctx, g.live(web).get).Should(haveAt(g.agentNamespace("one"), "metadata", "labels", v1alpha1.AgentLabel))
	})
})
