package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = DescribeTableSubtree("An edit", func(manager string) {
	web, front, settings, login := deployment("web", "web:1"), service("front"), configMap("settings", "declared"), secret("login", "declared")

	DescribeTable("is undone, and its author named", func(ctx context.Context, document, patch, field string) {
		g := guard(ctx, []string{document})
		before := g.live(document).mustGet(ctx)

		g.live(document).patch(ctx, manager, patch)

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, causedBy(manager), HaveField("Fields", ContainElement(ContainSubstring(field)))))
		after := g.live(document).mustGet(ctx)
		for _, part := range []string{"spec", "data"} {
			Expect([]any{after.Object[part]}).To(Equal([]any{before.Object[part]}))
		}
		Expect(after).To(And(HaveField("GetUID()", before.GetUID()), HaveField("GetLabels()", before.GetLabels()), HaveField("GetAnnotations()", before.GetAnnotations())))
		g.expectSilence(ctx, document)
		Expect(g.summary(ctx)).To(And(haveNoStandingDrift(), HaveField("Status.RecentDrift", HaveLen(1))))
	},
		Entry("of an image", web, setOp(mainContainer+"/image", "other"), "containers[name=main].image"),
		Entry("of a Secret's key", login, `{data: {key: b3RoZXI=}}`, "data.key"),
		Entry("that renumbers a port", front, setOp("/spec/ports/0/port", "81"), "spec.ports"),
		Entry("of a port's protocol", front, setOp("/spec/ports/0/protocol", "UDP"), "spec.ports"),
		Entry("that turns a value into valueFrom", web,
			`[{op: replace, path: `+mainContainer+`/env/0, value: {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}}]`, "env[name=A]"),
		Entry("that renames a container", web, setOp(mainContainer+"/name", "other"), "containers[name=other]"),
		Entry("that renames a variable", web, setOp(mainContainer+"/env/0/name", "Z"), "env[name=Z]"),
		Entry("of our label", settings, `{metadata: {labels: {mooring.dev/agent: other}}}`, v1alpha1.AgentLabel),
		Entry("of our annotation", settings, `{metadata: {annotations: {mooring.dev/owner: other}}}`, v1alpha1.OwnerAnnotation),
	)

	It("through an apply of stringData is undone", func(ctx context.Context) {
		g := guard(ctx, []string{login})

		g.live(secret("login", "other")).applyAs(ctx, manager)

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, causedBy(manager), inFields("data.key")))
		Expect(g.live(login).get(ctx)).To(haveAt("ZGVjbGFyZWQ=", "data", "key"))
		g.expectSilence(ctx, login)
		Expect(g.summary(ctx)).To(haveNoStandingDrift())
	})

	It("that renames a container while the agent is down is undone, and a sidecar is left", func(ctx context.Context) {
		g := guard(ctx, []string{web})

		g.unseen(func() {
			g.live(web).patch(ctx, manager, setOp(mainContainer+"/name", "other"))
			g.live(web).patch(ctx, "injector", setOp("/spec/template/spec/containers/-", `{name: sidecar, image: proxy}`))
		})

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, causedBy(manager)))
		Expect(g.live(web).get(ctx)).To(haveAt(ConsistOf(HaveKeyWithValue("name", "main"), HaveKeyWithValue("name", "sidecar")), "spec", "template", "spec", "containers"))
	})

	It("that recreates the object is undone in place", func(ctx context.Context) {
		g := guard(ctx, []string{web})
		before := g.live(web).mustGet(ctx)

		g.unseen(func() {
			g.live(web).delete(ctx)
			g.live(deployment("web", "other:1")).create(ctx, manager)
		})

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, causedBy(manager), HaveField("Change", v1alpha1.ChangeRecreated)))
		Expect(g.live(web).get(ctx)).To(haveSpecOf(before))
		g.expectSilence(ctx, web)
	})
},
	Entry("by hand", byHand),
	Entry("by a controller", byController),
)

var _ = Describe("An edit that leaves no author", func() {
	web, settings := deployment("web", "web:1"), configMap("settings", "declared")

	DescribeTable("is undone", func(ctx context.Context, patch string) {
		g := guard(ctx, []string{web})
		before := g.live(web).mustGet(ctx)

		g.live(web).patch(ctx, byController, patch)

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, causedBy("")))
		Expect(g.live(web).get(ctx)).To(And(haveSpecOf(before), HaveField("GetLabels()", before.GetLabels())))
		g.expectSilence(ctx, web)
	},
		Entry("if it removes a variable", `[{op: remove, path: `+mainContainer+`/env/0}]`),
		Entry("if it reorders variables", `[{op: move, from: `+mainContainer+`/env/1, path: `+mainContainer+`/env/0}]`),
		Entry("if it removes our label", `{metadata: {labels: null}}`),
		Entry("if it wipes managedFields", `[{op: add, path: /metadata/managedFields, value: [{}]}, {op: add, path: `+mainContainer+`/image, value: other}]`),
	)

	It("is undone if it is applied under our name", func(ctx context.Context) {
		g := guard(ctx, []string{settings})
		forged := with(configMap("settings", "forged"), g.agentNamespace("one"), "metadata", "labels", v1alpha1.AgentLabel)

		g.live(annotated(forged, v1alpha1.OwnerAnnotation, g.fullName)).applyAs(ctx, v1alpha1.FieldManager)

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, inFields("data.key")))
		Expect(g.live(settings).get(ctx)).To(haveAt("declared", "data", "key"))
	})

	It("does not keep a later revision from removing a field, if it wiped managedFields", func(ctx context.Context) {
		g := guard(ctx, []string{with(settings, "x", "data", "extra")})
		g.live(settings).patch(ctx, byController, `{metadata: {managedFields: [{}]}}`)
		Eventually(ctx, g.live(settings).get).Should(HaveField("GetManagedFields()", Not(BeEmpty())))

		g.upgrade(ctx, settings)

		Expect(g.live(settings).get(ctx)).To(haveAt(BeNil(), "data", "extra"))
		Expect(g.summary(ctx)).To(haveSeenNoDrift())
	})
})

var _ = Describe("An addition", func() {
	web, login := deployment("web", "web:1"), secret("login", "declared")
	variable := setOp(mainContainer+"/env/-", `{name: DEBUG, value: "1"}`)

	DescribeTable("by an interactive tool is removed", func(ctx context.Context, manager, patch, field string) {
		g := guard(ctx, []string{web})
		before := g.live(web).mustGet(ctx)

		g.live(web).patch(ctx, manager, patch)

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, causedBy(manager), inFields(field)))
		Expect(g.live(web).get(ctx)).To(haveSpecOf(before))
		g.expectSilence(ctx, web)
	},
		Entry("kubectl", byHand, variable, "spec.template.spec.containers[name=main].env[name=DEBUG]"),
		Entry("a dashboard", "Mozilla", setOp("/spec/template/spec/containers/-", `{name: spy, image: spy}`), "spec.template.spec.containers[name=spy]"),
		Entry("k9s, over a default", "k9s", `{spec: {revisionHistoryLimit: 1}}`, "spec.revisionHistoryLimit"),
	)

	DescribeTable("is left, also by a repair and an upgrade", func(ctx context.Context, manager, patch string, path ...string) {
		g := guard(ctx, []string{withoutReplicas(web)})

		g.live(web).patch(ctx, manager, patch)
		g.settle(ctx)
		Expect(g.summary(ctx)).To(haveSeenNoDrift())
		g.live(web).patch(ctx, byHand, setOp(mainContainer+"/image", "other"))
		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, inFields("spec.template.spec.containers[name=main].image")))
		g.upgrade(ctx, withoutReplicas(deployment("web", "web:2")))

		Expect(g.live(web).get(ctx)).To(haveAt(BeElementOf("kept", "example.com/kept", int64(7)), path...))
	},
		Entry("if a controller made it", byController, setOp(mainContainer+"/env/-", `{name: kept}`), "spec", "template", "spec", "containers", "0", "env", "2", "name"),
		Entry("if it is a label", byHand, `{metadata: {labels: {team: kept}}}`, "metadata", "labels", "team"),
		Entry("if it is an annotation", byHand, `{metadata: {annotations: {note: kept}}}`, "metadata", "annotations", "note"),
		Entry("if it is a finalizer", byHand, `{metadata: {finalizers: [example.com/kept]}}`, "metadata", "finalizers", "0"),
		Entry("if it is rollout restart's", "kubectl-rollout", `{spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: kept}}}}}`,
			"spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"),
		Entry("if it is replicas that the manifest does not set", byHand, `{spec: {replicas: 7}}`, "spec", "replicas"),
	)

	DescribeTable("of a key to a Secret is reported and left", func(ctx context.Context, add func(context.Context, *guarded)) {
		g := guard(ctx, []string{login})

		add(ctx, g)

		Eventually(ctx, g.summary).Should(And(haveLastDrift(v1alpha1.DriftLeft, inFields("data.extra")), haveStandingDrift("remove them by hand")))
		g.expectSilence(ctx, login)
		Expect(g.live(login).get(ctx)).To(haveAt("eA==", "data", "extra"))

		object := g.live(login).mustGet(ctx)
		update(ctx, g.cluster, object, func() { object.Object["data"] = map[string]any{"key": "ZGVjbGFyZWQ="} }, client.FieldOwner(byHand))
		Eventually(ctx, g.summary).Should(haveNoStandingDrift())
	},
		Entry("when patched in", func(ctx context.Context, g *guarded) { g.live(login).patch(ctx, byHand, `{data: {extra: eA==}}`) }),
		Entry("when applied as stringData", func(ctx context.Context, g *guarded) {
			g.live(with(login, map[string]any{"extra": "x"}, "stringData")).applyAs(ctx, "kubectl")
		}),
	)
})

var _ = Describe("A foreign write around a rollout", func() {
	settings, web := configMap("settings", "one"), deployment("web", "web:1")

	It("is undone by an update that gets there before the agent", func(ctx context.Context) {
		g := guard(ctx, []string{settings})

		g.unseen(func() {
			g.live(settings).patch(ctx, byHand, `{data: {key: edited, extra: added}}`)
			g.declare(ctx, configMap("settings", "two"))
			Eventually(ctx, g.live(settings).get).Should(haveAt(Equal(map[string]any{"key": "two"}), "data"))
		})
	})

	It("is reported if an update overtakes its repair", func(ctx context.Context) {
		g := guard(ctx, []string{settings}, syncingBy(v1alpha1.SyncContinuous))
		g.live(settings).patch(ctx, byHand, `{data: {key: edited}}`)
		Eventually(ctx, func(ctx context.Context) ([]v1alpha1.ResourceSummary, error) {
			var inventories v1alpha1.ResourceSummaryList
			err := g.cluster.Client.List(ctx, &inventories, client.InNamespace(g.agentNamespace("one")))
			return inventories.Items, err
		}).Should(ContainElement(HaveField("Status.Drifted", HaveLen(1))))
		stopHub()

		g.edit(ctx, syncingBy(v1alpha1.SyncDriftDetection))
		g.declare(ctx, configMap("settings", "two"))
		startHub()

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, causedBy(byHand), inFields("data.key")))
		Eventually(ctx, g.live(settings).get).Should(haveAt("two", "data", "key"))
	})

	It("is undone on both sides of a rollout that failed half-way", func(ctx context.Context) {
		g := guard(ctx, []string{settings, web})
		g.declare(ctx, configMap("settings", "two"), with(deployment("web", "web:2"), int64(-1), "spec", "minReadySeconds"))
		Eventually(ctx, g.summary).Should(beStalled("minReadySeconds"))

		g.live(settings).patch(ctx, byHand, `{data: {key: edited}}`)
		g.live(web).patch(ctx, byHand, setOp(mainContainer+"/image", "other"))

		Eventually(ctx, g.live(settings).get).Should(haveAt("two", "data", "key"))
		Eventually(ctx, g.live(web).get).Should(haveInContainer("web:1", "image"))
	})

	It("that replaces a dropped object is neither adopted nor pruned", func(ctx context.Context) {
		g := guard(ctx, []string{settings, web})
		g.declare(ctx, with(web, int64(-1), "spec", "minReadySeconds"))
		Eventually(ctx, g.summary).Should(beStalled("minReadySeconds"))
		// Only after the handover grace is an object that awaits pruning repaired again.
		g.live(settings).patch(ctx, byHand, `{data: {key: edited}}`)
		Eventually(ctx, g.live(settings).get).Should(haveAt("one", "data", "key"))

		g.unseen(func() {
			g.live(settings).delete(ctx)
			g.live(configMap("settings", "theirs")).create(ctx, byController)
		})
		g.settle(ctx)
		g.upgrade(ctx, web)

		Expect(g.live(settings).get(ctx)).To(And(haveAt("theirs", "data", "key"), HaveField("GetAnnotations()", BeEmpty())))
	})

	It("is never lost between the hub's own writes, which are no drift", func(ctx context.Context) {
		g := guard(ctx, []string{settings})
		for _, value := range []string{"a", "b", "c"} {
			g.upgrade(ctx, configMap("settings", value))
		}
		Expect(g.summary(ctx)).To(haveSeenNoDrift())

		for _, value := range []string{"d", "e", "f"} {
			g.declare(ctx, configMap("settings", value))
			g.live(settings).patch(ctx, byHand, `{data: {key: edited, extra: added}}`)
			Eventually(ctx, g.live(settings).get).Should(haveAt(Equal(map[string]any{"key": value}), "data"))
		}
	})
})
