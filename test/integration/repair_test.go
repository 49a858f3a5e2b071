package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

var _ = DescribeTableSubtree("Repair", func(placement v1alpha1.AgentPlacement) {
	var w *world
	var p *profile
	settings, web := configMap("settings", "declared"), deployment("web", "web:1")

	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		w.register(ctx, w.cluster, "one", func(r *sandbox.Registration) { r.Agent.Placement = placement })
		p = w.deliver(ctx, "app", []string{settings, web, widget("gear", 1), widgetCRD})
		p.awaitWatched(ctx)
	})

	It("undoes an edit, and says who changed what", func(ctx context.Context) {
		w.live(settings).patch(ctx, "intruder", `{data: {key: edited}}`)

		Eventually(ctx, w.live(settings).get).Should(haveAt("declared", "data", "key"))
		Eventually(ctx, p.summary).Should(HaveField("Status.RecentDrift", HaveExactElements(And(
			HaveField("Object.Name", "settings"), HaveField("Manager", "intruder"), HaveField("Fields", ConsistOf("data.key")),
			HaveField("Outcome", v1alpha1.DriftRepaired), HaveField("RepairedAt", Not(BeNil())),
		))))
		var events corev1.EventList
		Expect(box.Management.Client.List(ctx, &events, client.InNamespace(w.name))).To(Succeed())
		Expect(events.Items).To(HaveExactElements(HaveField("Message", HavePrefix(w.expand("ConfigMap $NS/settings was modified by intruder (data.key) at ")))))
	})

	It("puts back a deleted object", func(ctx context.Context) {
		mark := w.cluster.Audit.Mark()
		w.live(widget("gear", 1)).delete(ctx)

		Eventually(ctx, p.summary).Should(HaveField("Status.RecentDrift", HaveExactElements(HaveField("Change", v1alpha1.ChangeDeleted))))
		Expect(w.live(widget("gear", 1)).get(ctx)).To(haveAt(1, "spec", "size"))
		requests, err := w.cluster.Audit.Since(mark)
		Expect(err).NotTo(HaveOccurred())
		Expect(requests.By(sandbox.HubUser)).NotTo(ContainElement(And(HaveField("Verb", "get"), HaveField("Namespace", w.name), HaveField("Name", "gear"))))
	})

	It("keeps an object that only looks deleted, as it has lost the agent's label", func(ctx context.Context) {
		before := w.live(settings).mustGet(ctx)
		w.live(settings).patch(ctx, "intruder", `{metadata: {labels: {`+v1alpha1.AgentLabel+`: null}}, data: {key: edited}}`)

		Eventually(ctx, p.summary).Should(HaveField("Status.RecentDrift", HaveExactElements(HaveField("Change", v1alpha1.ChangeModified))))
		Expect(w.live(settings).get(ctx)).To(And(haveAt("declared", "data", "key"), HaveField("GetUID()", before.GetUID())))
	})
},
	Entry("with the agent in the cluster", v1alpha1.PlacementInCluster),
	Entry("with the agent in the hub", v1alpha1.PlacementHub),
)
