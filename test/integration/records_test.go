package integration

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

var _ = Describe("The records in a cluster", func() {
	const (
		inventory = `{apiVersion: mooring.dev/v1alpha1, kind: ResourceSummary, metadata: {name: $NS-app-0, namespace: $NS-one}}`
		stored    = `{apiVersion: v1, kind: Secret, metadata: {name: mooring-render-$NS-app, namespace: $NS-one}}`
	)
	var w *world
	stays, goes := configMap("stays", "1"), configMap("goes", "1")

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	DescribeTableSubtree("are written again", func(document, patch string) {
		DescribeTable("and still serve", func(ctx context.Context, hubIsDown bool) {
			p := w.deliver(ctx, "app", []string{stays, goes})
			p.awaitWatched(ctx)
			render, uid := w.live(stored).mustGet(ctx).Object["data"], w.live(stays).mustGet(ctx).GetUID()
			if hubIsDown {
				stopHub()
			}
			if patch == "" {
				w.live(document).delete(ctx)
			} else {
				w.live(document).patch(ctx, "intruder", patch)
			}
			if hubIsDown {
				startHub()
			}

			Eventually(ctx, w.live(inventory).get).Should(haveAt(And(HaveLen(2), HaveEach(ContainSubstring("uid="))), "spec", "objects"))
			Eventually(ctx, w.live(stored).get).Should(haveAt(Equal(render), "data"))
			w.proveEnforced(ctx, stays)
			p.redeclare(ctx, stays)
			Eventually(ctx, w.live(goes).lookUp).Should(beNotFound())
			Expect(w.live(stays).get(ctx)).To(haveAt(uid, "metadata", "uid"))
		},
			Entry("under a running hub", false),
			Entry("when the hub returns", true),
		)
	},
		Entry("after an inventory is deleted", inventory, ""),
		Entry("after an inventory is garbled", inventory, `{spec: {objects: [nonsense]}}`),
		Entry("after a stored render is deleted", stored, ""),
		Entry("after a stored render is garbled", stored, `{data: {render.json.gz: bm9uc2Vuc2U=}}`),
		Entry("after a stored render is garbled and sealed", stored, `{immutable: true, data: {render.json.gz: bm9uc2Vuc2U=}}`),
	)

	It("let the hub prune what a source dropped while the inventory was lost", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{stays, goes})
		p.awaitReady(ctx)
		stopHub()
		w.live(inventory).delete(ctx)
		p.redeclare(ctx, stays)

		startHub()

		Eventually(ctx, w.live(goes).lookUp).Should(beNotFound())
	})

	It("order no deletion when the stored render and the source are both lost", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{stays, goes})
		p.awaitReady(ctx)
		stopHub()
		w.live(stored).delete(ctx)
		w.liveOn(box.Management, configMap("app", "")).delete(ctx)
		writes := w.addOnWritesFromNow()

		startHub()

		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonSourceMissing))
		Expect(writes()).To(BeEmpty())
		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(w.live(goes).lookUp(ctx)).To(beNotFound())
	})

	It("split a long inventory, and shrink with it", func(ctx context.Context) {
		var many []string
		for i := range 132 {
			many = append(many, configMap(fmt.Sprintf("n%03d", i), "1"))
		}
		p := w.deliver(ctx, "app", many)
		p.awaitWatched(ctx)
		Expect(w.listInventories(ctx)).To(HaveLen(3))

		restartHub()
		w.proveEnforced(ctx, many[131])
		p.redeclare(ctx, many[:125]...)

		Eventually(ctx, w.listInventories).Should(HaveLen(2))
		var left corev1.ConfigMapList
		Expect(w.cluster.Client.List(ctx, &left, client.InNamespace(w.name))).To(Succeed())
		Expect(len(left.Items)).To(Equal(125)) //nolint:ginkgolinter // HaveLen would print them all.
	})

	It("split a large render, read it back whole, and leave no old part", func(ctx context.Context) {
		bulky := func(name string) string {
			var noise strings.Builder
			for noise.Len() < 900<<10 {
				noise.WriteString(rand.Text())
			}
			return configMap(name, noise.String())
		}
		countSecrets := func() (int, error) { secrets, err := w.listRenderSecrets(ctx); return len(secrets), err }
		w.setSource(ctx, "a", bulky("a"))
		w.setSource(ctx, "b", bulky("b"))
		p := w.deliver(ctx, "app", []string{stays}, func(spec *v1alpha1.ProfileSpec) {
			spec.PolicyRefs = append(spec.PolicyRefs, v1alpha1.PolicyRef{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: "a"}}, v1alpha1.PolicyRef{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: "b"}})
		})
		p.awaitWatched(ctx)
		Expect(countSecrets()).To(Equal(2))

		stopHub()
		p.redeclare(ctx, "{")
		startHub()
		w.proveEnforced(ctx, stays)

		p.redeclare(ctx, stays, goes)
		Eventually(ctx, w.live(goes).lookUp).Should(Succeed())
		Expect(countSecrets()).To(Equal(2))
		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(countSecrets()).To(BeZero())
	})

	DescribeTable("show what drifted in an absence", func(ctx context.Context, leave func(*sandbox.Agent), comeBack func(*sandbox.Agent)) {
		p := w.deliver(ctx, "app", []string{stays, goes})
		p.awaitWatched(ctx)
		agent := w.cluster.Agent(w.agentNamespace("one"))

		leave(agent)
		w.live(stays).patch(ctx, "intruder", `{data: {key: edited}}`)
		w.live(goes).delete(ctx)
		comeBack(agent)

		Eventually(ctx, p.summary).Should(HaveField("Status.RecentDrift", ConsistOf(
			And(HaveField("Object.Name", "stays"), HaveField("Manager", "intruder")), HaveField("Change", v1alpha1.ChangeDeleted))))
		Expect(w.live(stays).get(ctx)).To(haveAt("1", "data", "key"))
		Expect(w.live(goes).lookUp(ctx)).To(Succeed())
	},
		Entry("of the agent", (*sandbox.Agent).Hold, (*sandbox.Agent).Release),
		Entry("of the hub", func(*sandbox.Agent) { stopHub() }, func(*sandbox.Agent) { startHub() }),
	)
})
