package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("An edit that the declared fields cannot stand beside", func() {
	const (
		budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: $NS, annotations: {mooring.dev/wait: "false"}},
  spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}`
		swapBudget = `{spec: {minAvailable: null, maxUnavailable: 1}}`
		hardened   = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: $NS}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: web, securityContext: {allowPrivilegeEscalation: false}}]}}}}`
	)
	privilege := setOp(mainContainer+"/securityContext", `{allowPrivilegeEscalation: true, privileged: true}`)

	DescribeTable("is undone", func(ctx context.Context, document, manager, patch string) {
		g := guard(ctx, []string{document})
		before := g.live(document).mustGet(ctx)

		g.live(document).patch(ctx, manager, patch)

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, causedBy(manager)))
		Expect(g.live(document).get(ctx)).To(WithTransform(contentOf, Equal(contentOf(before))))
		g.expectSilence(ctx, document)
	},
		Entry("if it makes a hardened container privileged", hardened, byHand, privilege),
		Entry("if a controller does that", hardened, byController, privilege),
		Entry("if it swaps a field for its alternative", budget, byHand, swapBudget),
		Entry("if it moves a key to binaryData", configMap("settings", "1"), byHand, `{data: null, binaryData: {key: eA==}}`),
	)

	It("costs a controller the offending field alone", func(ctx context.Context) {
		g := guard(ctx, []string{budget})

		g.live(budget).patch(ctx, byController, `{spec: {minAvailable: null, maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow}}`)

		Eventually(ctx, g.live(budget).get).Should(And(
			haveAt(1, "spec", "minAvailable"), haveAt(BeNil(), "spec", "maxUnavailable"), haveAt("AlwaysAllow", "spec", "unhealthyPodEvictionPolicy")))
	})

	It("is reported once if removing the additions does not help, and no claim's deletion is advised", func(ctx context.Context) {
		class := `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: example.com/disk, allowVolumeExpansion: true}`
		claim := `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: $NS, labels: {backup: daily}, annotations: {mooring.dev/wait: "false"}},
  spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
		g := guard(ctx, []string{class, claim})
		g.live(claim).writeStatusAs(ctx, byAutoscaler, `{phase: Bound, capacity: {storage: 2Gi}}`)

		g.live(claim).patch(ctx, byHand, `{metadata: {labels: {backup: never}}, spec: {volumeName: disk, resources: {requests: {storage: 2Gi}}}}`)

		Eventually(ctx, g.live(claim).get).Should(haveAt("daily", "metadata", "labels", "backup"))
		g.expectSilence(ctx, claim)
		Expect(g.summary(ctx)).To(And(haveStandingDrift("/spec/resources/requests/storage"), Not(haveStandingDrift("delete"))))
	})

	DescribeTable("is reported where nothing is repaired", func(ctx context.Context, manager string) {
		g := guard(ctx, []string{budget}, syncingBy(v1alpha1.SyncDriftReport))

		g.live(budget).patch(ctx, manager, swapBudget)

		Eventually(ctx, g.summary).Should(haveStandingDrift(manager, "/spec/maxUnavailable"))
	},
		Entry("by hand", byHand),
		Entry("by a controller", byController),
	)
})

var _ = Describe("A manual scale of an autoscaled workload", func() {
	web := deployment("web", "web:1")

	It("is left to the autoscaler, and not taken down to the declared number", func(ctx context.Context) {
		g := guard(ctx, []string{web})
		g.live(autoscalerOf("web", "")).create(ctx, byController)
		g.live(web).scaleAs(ctx, byAutoscaler, 5)
		g.settle(ctx)

		g.live(web).scaleAs(ctx, "kubectl", 8)

		g.settle(ctx)
		g.upgrade(ctx, deployment("web", "web:2"))
		Expect(g.live(web).get(ctx)).To(haveAt(8, "spec", "replicas"))

		By("undoing a scale to zero all the same, which switches the autoscaler off")
		g.live(web).scaleAs(ctx, "kubectl", 0)
		Eventually(ctx, g.live(web).get).Should(haveAt(1, "spec", "replicas"))
	})
})

var _ = Describe("A claim with an empty volumeName", func() {
	It("does not drift by being bound", func(ctx context.Context) {
		claim := `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: $NS, annotations: {mooring.dev/wait: "false"}},
  spec: {volumeName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
		g := guard(ctx, []string{claim})

		g.live(claim).patch(ctx, "kube-controller-manager", `{spec: {volumeName: disk}}`)

		g.settle(ctx)
		g.upgrade(ctx, annotated(claim, "revision", "2"))
		Expect(g.summary(ctx)).To(And(haveSeenNoDrift(), haveNoStandingDrift()))
	})
})

func contentOf(object *unstructured.Unstructured) []any {
	return []any{object.Object["spec"], object.Object["data"], object.Object["binaryData"]}
}
