package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

var _ = DescribeTableSubtree("depends-on", func(agentRuns bool) {
	var w *world
	db := deployment("db", "db:1")
	api := dependingOn(deployment("api", "api:1"), db)
	front := func(value string) string { return dependingOn(configMap("front", value), api) }

	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		if !agentRuns {
			w.cluster.Agent(w.agentNamespace("one")).Hold()
		}
		w.register(ctx, w.cluster, "one")
	})

	It("applies a chain link by link, across the default order, and says what waits for what", func(ctx context.Context) {
		w.cluster.Exempt(sandbox.Deployment(w.name, "db"))
		w.cluster.Exempt(sandbox.Deployment(w.name, "api"))
		p := w.deliver(ctx, "app", []string{front("1"), api, db})

		Eventually(ctx, p.summary).Should(And(beWaiting(v1alpha1.ReasonUnhealthy, w.expand("Deployment $NS/db")),
			havePendingMessage(w.expand("Deployment $NS/api waits for Deployment $NS/db to be healthy"))))
		Expect(w.live(api).lookUp(ctx)).To(beNotFound())

		Expect(w.cluster.MarkAvailable(ctx, sandbox.Deployment(w.name, "db"))).To(Succeed())
		Eventually(ctx, p.summary).Should(havePendingMessage(w.expand("ConfigMap $NS/front waits for Deployment $NS/api to be healthy")))
		Expect(w.live(front("1")).lookUp(ctx)).To(beNotFound())

		Expect(w.cluster.MarkAvailable(ctx, sandbox.Deployment(w.name, "api"))).To(Succeed())
		p.awaitReady(ctx)
	})

	It("awaits an unchanged object that has turned unhealthy further up the chain", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{front("1"), api, db})
		p.awaitReady(ctx)
		Expect(w.cluster.MarkUnavailable(ctx, sandbox.Deployment(w.name, "db"))).To(Succeed())
		if agentRuns {
			Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonUnhealthy))
		}

		p.revise(ctx, front("2"), api, db)
		Expect(p.summary(ctx)).To(havePendingMessage(w.expand("ConfigMap $NS/front waits for Deployment $NS/db to be healthy")))
		Expect(w.live(front("1")).get(ctx)).To(haveAt("1", "data", "key"))

		Expect(w.cluster.MarkAvailable(ctx, sandbox.Deployment(w.name, "db"))).To(Succeed())
		Eventually(ctx, w.live(front("2")).get).Should(haveAt("2", "data", "key"))
	})
},
	Entry("with an agent", true),
	Entry("without an agent", false),
)

var _ = Describe("The order of a profile", func() {
	var w *world
	db := deployment("db", "db:1")

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("goes by kind, and awaits no health", func(ctx context.Context) {
		w.cluster.Exempt(sandbox.Deployment(w.name, "db"))
		account := `{apiVersion: v1, kind: ServiceAccount, metadata: {name: account, namespace: $NS}}`
		mark := w.cluster.Audit.Mark()
		p := w.deliver(ctx, "app", []string{widget("gear", 1), db, configMap("settings", "1"), account, widgetCRD, namespace("$NS")})

		Eventually(ctx, p.summary).Should(And(beWaiting(v1alpha1.ReasonUnhealthy), HaveField("Status.Objects.Applied", BeEquivalentTo(6))))
		Expect(w.objectsWrittenSince(mark, "patch")).To(Equal([]string{w.name, "account", "settings", "db", "gear"}))
	})

	It("repairs while it waits, with the body that is in force", func(ctx context.Context) {
		settings := func(value string) string { return dependingOn(configMap("settings", value), db) }
		p := w.deliver(ctx, "app", []string{db, settings("1")})
		p.awaitWatched(ctx)
		w.cluster.Exempt(sandbox.Deployment(w.name, "db"))
		p.revise(ctx, deployment("db", "db:2"), settings("2"))

		w.live(settings("1")).patch(ctx, "intruder", `{data: {key: edited}}`)

		Eventually(ctx, w.live(settings("1")).get).Should(haveAt("1", "data", "key"))
		Expect(p.summary(ctx)).To(havePendingMessage("to be healthy"))
		w.expectHubAtRest(ctx)
	})

	It(`does not await what is annotated wait: "false"`, func(ctx context.Context) {
		w.cluster.Exempt(sandbox.Deployment(w.name, "db"))
		settings := dependingOn(configMap("settings", "1"), db)
		w.deliver(ctx, "app", []string{annotated(db, v1alpha1.WaitAnnotation, "false"), settings}).awaitReady(ctx)

		Expect(w.live(settings).lookUp(ctx)).To(Succeed())
	})

	It("is Ready only once an Ingress has an address", func(ctx context.Context) {
		ingress := `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: front, namespace: $NS},
  spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`
		p := w.deliver(ctx, "app", []string{ingress})
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonUnhealthy, "address"))

		address := client.RawPatch("application/merge-patch+json", []byte(`{"status": {"loadBalancer": {"ingress": [{"hostname": "front.example.com"}]}}}`))
		Expect(w.cluster.Client.Status().Patch(ctx, w.live(ingress).declared, address)).To(Succeed())
		p.awaitReady(ctx)
	})

	It("refuses bad dependencies, and keeps the last good revision", func(ctx context.Context) {
		a, b, c := configMap("a", "2"), configMap("b", "2"), configMap("c", "2")
		p := w.deliver(ctx, "app", []string{configMap("a", "1"), configMap("kept", "1")})
		p.awaitReady(ctx)

		for message, documents := range map[string][]string{
			"cycle: ConfigMap $NS/a -> ConfigMap $NS/b -> ConfigMap $NS/c -> ConfigMap $NS/a": {dependingOn(a, b), dependingOn(b, c), dependingOn(c, a)},
			"the kind is namespaced, so write /namespaces/$NS/ConfigMap/b":                    {annotated(a, v1alpha1.DependsOnAnnotation, "/ConfigMap/b"), b},
			"the kind is cluster-scoped, so write /Namespace/$NS":                             {annotated(a, v1alpha1.DependsOnAnnotation, "/namespaces/x/Namespace/$NS"), namespace("$NS")},
			"which this profile does not declare":                                             {dependingOn(a, b)},
		} {
			p.redeclare(ctx, documents...)
			Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonInvalidSource, w.expand(message)))
		}
		Expect(w.live(a).get(ctx)).To(haveAt("1", "data", "key"))
		Expect(w.live(configMap("kept", "1")).lookUp(ctx)).To(Succeed())
	})

	It("deletes in reverse, awaits each deletion and names the finalizer", func(ctx context.Context) {
		gear, settings := withFinalizer(widget("gear", 1)), configMap("settings", "1")
		last := dependingOn(configMap("last", "1"), gear)
		p := w.deliver(ctx, "app", []string{widgetCRD, gear, db, settings, last})
		p.awaitReady(ctx)
		mark := w.cluster.Audit.Mark()

		p.delete(ctx)
		Eventually(ctx, p.summary).Should(And(beWaiting(v1alpha1.ReasonWaitingForDeletion, "finalizer example.com/hold"),
			havePendingMessage(w.expand("Deployment $NS/db waits for Widget $NS/gear to be gone"))))
		restartHub()
		p.provokePass(ctx)
		Expect(w.live(db).lookUp(ctx)).To(Succeed())
		w.expectHubAtRest(ctx)

		w.live(gear).patch(ctx, "operator", dropFinalizers)
		p.awaitGone(ctx)
		Expect(w.objectsWrittenSince(mark, "delete")).To(Equal([]string{"last", "gear", "db", "settings"}))
		Expect(w.live(widgetCRD).get(ctx)).To(beUndeleted())
	})

	It("is not Ready until what it prunes is gone", func(ctx context.Context) {
		old := withFinalizer(configMap("old", "1"))
		p := w.deliver(ctx, "app", []string{db, old})
		p.awaitReady(ctx)

		p.revise(ctx, db)
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonWaitingForDeletion, "example.com/hold"))

		w.live(old).patch(ctx, "operator", dropFinalizers)
		p.awaitApplied(ctx)
	})

	DescribeTable("keeps a Namespace annotated delete: Always while it holds", func(ctx context.Context, inside string, stillDeclared bool) {
		space, outside := annotated(namespace("$NS"), v1alpha1.DeleteAnnotation, "Always"), namespace("$NS-other")
		p := w.deliver(ctx, "app", []string{space, outside, inside})
		p.awaitReady(ctx)

		if stillDeclared {
			p.revise(ctx, outside, inside)
		} else {
			p.revise(ctx, outside)
		}
		p.awaitApplied(ctx)
		Expect(w.live(space).get(ctx)).To(beUndeleted())
	},
		Entry("an object that the profile still declares", configMap("settings", "1"), true),
		Entry("an object annotated delete: Never", annotated(configMap("settings", "1"), v1alpha1.DeleteAnnotation, "Never"), false),
	)

	It("deletes a Namespace annotated delete: Always after its objects", func(ctx context.Context) {
		space := annotated(namespace("$NS"), v1alpha1.DeleteAnnotation, "Always")
		p := w.deliver(ctx, "app", []string{space, db})
		p.awaitReady(ctx)

		p.delete(ctx)
		Eventually(ctx, p.summary).Should(beWaiting(w.expand("Namespace $NS"), "finalizer kubernetes"))
		Expect(w.live(db).lookUp(ctx)).To(beNotFound())
	})
})
