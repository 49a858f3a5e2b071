package integration

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("Reporting without repair", func() {
	settings, web := configMap("settings", "declared"), deployment("web", "web:1")
	reportOnly := syncingBy(v1alpha1.SyncDriftReport)

	DescribeTable("reports an edit, clears it when reverted by hand, and sees the next", func(ctx context.Context, document string, edits ...specEdit) {
		g := guard(ctx, []string{document}, edits...)

		g.live(settings).patch(ctx, byHand, `{data: {key: edited}}`)
		Eventually(ctx, g.summary).Should(And(haveLastDrift(v1alpha1.DriftReported, causedBy(byHand), inFields("data.key")), haveStandingDrift(byHand, "/data/key")))
		g.expectSilence(ctx, settings)
		Expect(g.live(settings).get(ctx)).To(haveAt("edited", "data", "key"))

		g.live(settings).patch(ctx, byController, `{data: {key: declared}}`)
		Eventually(ctx, g.summary).Should(haveNoStandingDrift())

		g.live(settings).patch(ctx, "another-operator", `{data: {key: again}}`)
		Eventually(ctx, g.summary).Should(haveStandingDrift("another-operator"))
	},
		Entry("under ContinuousWithDriftReport", settings, reportOnly),
		Entry("for an object annotated Report", annotated(settings, v1alpha1.DriftAnnotation, "Report")),
	)

	DescribeTable("repairs once the mode is switched", func(ctx context.Context, document, manager, patch string) {
		g := guard(ctx, []string{document}, reportOnly)
		before := g.live(document).mustGet(ctx)
		g.live(document).patch(ctx, manager, patch)
		Eventually(ctx, g.summary).Should(haveStandingDrift(manager))

		g.edit(ctx, syncingBy(v1alpha1.SyncDriftDetection))

		Eventually(ctx, g.summary).Should(And(haveNoStandingDrift(), haveLastDrift(v1alpha1.DriftRepaired, causedBy(manager))))
		Expect(g.live(document).get(ctx)).To(haveSpecOf(before))
	},
		Entry("an addition", web, byHand, setOp(mainContainer+"/env/-", "{name: Z}")),
		Entry("a renamed container", web, byController, setOp(mainContainer+"/name", "other")),
		Entry("a renumbered port", service("front"), byController, setOp("/spec/ports/0/port", "81")),
	)

	It("reports a deletion, and clears it when the object is restored", func(ctx context.Context) {
		g := guard(ctx, []string{settings}, reportOnly)
		backup := g.live(settings).mustGet(ctx)
		backup.SetResourceVersion("")
		backup.SetManagedFields(nil)

		g.live(settings).delete(ctx)
		Eventually(ctx, g.summary).Should(And(haveStandingDrift("was deleted"), beWaiting("does not exist")))

		live{g.cluster, backup}.create(ctx, "velero")
		Eventually(ctx, g.summary).Should(haveNoStandingDrift())
		g.awaitReady(ctx)
	})

	It("keeps sight of an object that loses our label", func(ctx context.Context) {
		g := guard(ctx, []string{settings}, reportOnly)

		g.live(settings).patch(ctx, byHand, `{metadata: {labels: null}}`)
		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, inFields("metadata.labels."+v1alpha1.AgentLabel)))
		g.live(settings).patch(ctx, byHand, `{data: {key: edited}}`)

		Eventually(ctx, g.summary).Should(haveStandingDrift("/data/key"))
		g.awaitReady(ctx)
	})

	It("says nothing of an object annotated Ignore", func(ctx context.Context) {
		g := guard(ctx, []string{annotated(settings, v1alpha1.DriftAnnotation, "Ignore")})

		g.live(settings).patch(ctx, byHand, `{data: {key: edited, extra: added}}`)
		g.settle(ctx)
		Expect(g.live(settings).get(ctx)).To(haveAt("edited", "data", "key"))
		Expect(g.summary(ctx)).To(And(haveSeenNoDrift(), haveNoStandingDrift()))

		g.upgrade(ctx, settings)
		Expect(g.live(settings).get(ctx)).To(haveAt(Equal(map[string]any{"key": "declared"}), "data"))
	})
})

var _ = Describe("A suspension", func() {
	var g *guarded
	settings := configMap("settings", "declared")
	editAndSuspend := func(ctx context.Context, until string) {
		GinkgoHelper()
		g.live(settings).patch(ctx, byHand, fmt.Sprintf(`{metadata: {annotations: {%s: %q}}, data: {key: edited}}`, v1alpha1.SuspendAnnotation, until))
	}
	soon := func() string { return time.Now().Add(3 * time.Second).Format(time.RFC3339Nano) }

	BeforeEach(func(ctx context.Context) { g = guard(ctx, []string{settings}) })

	It("shows on the hub, and ends when the annotation is removed", func(ctx context.Context) {
		editAndSuspend(ctx, "2999-01-01T00:00:00Z")

		Eventually(ctx, g.summary).Should(And(haveStandingDrift("suspended until 2999-01-01T00:00:00Z"), haveLastDrift(v1alpha1.DriftSuspended),
			HaveField("Status.Suspended", ConsistOf(HaveField("Object.Name", "settings")))))
		g.expectSilence(ctx, settings)
		Expect(g.live(settings).get(ctx)).To(haveAt("edited", "data", "key"))

		g.live(settings).patch(ctx, byHand, `{metadata: {annotations: {mooring.dev/suspend-until: null}}}`)
		Eventually(ctx, g.summary).Should(And(haveNoStandingDrift(), HaveField("Status.Suspended", BeEmpty())))
		Expect(g.live(settings).get(ctx)).To(haveAt("declared", "data", "key"))
	})

	It("ends by itself", func(ctx context.Context) {
		until := soon()
		editAndSuspend(ctx, until)

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, causedBy(byHand), HaveField("RepairedAt", Satisfy(notBefore(until)))))
		Expect(g.live(settings).get(ctx)).To(haveAt("declared", "data", "key"))
	})

	It("outlasts the object's deletion", func(ctx context.Context) {
		until := soon()
		editAndSuspend(ctx, until)
		Eventually(ctx, g.summary).Should(HaveField("Status.RecentDrift", Not(BeEmpty())))

		g.live(settings).delete(ctx)

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, HaveField("Change", v1alpha1.ChangeDeleted), HaveField("RepairedAt", Satisfy(notBefore(until)))))
		Expect(g.live(settings).get(ctx)).To(haveAt("declared", "data", "key"))
	})

	It("with a bad value holds the repair and says how to end it", func(ctx context.Context) {
		editAndSuspend(ctx, "tomorrow")

		Eventually(ctx, g.summary).Should(haveStandingDrift(v1alpha1.SuspendAnnotation, "is not a time", "correct or remove it"))
		Expect(g.live(settings).get(ctx)).To(haveAt("edited", "data", "key"))

		g.live(settings).patch(ctx, byHand, `{metadata: {annotations: {mooring.dev/suspend-until: null}}}`)
		Eventually(ctx, g.live(settings).get).Should(haveAt("declared", "data", "key"))
		Eventually(ctx, g.summary).Should(haveNoStandingDrift())
	})
})

func notBefore(text string) func(*metav1.MicroTime) bool {
	until, err := time.Parse(time.RFC3339, text)
	Expect(err).NotTo(HaveOccurred())
	return func(at *metav1.MicroTime) bool { return at != nil && !at.Time.Before(until) }
}

var _ = Describe("Drift that cannot be repaired", func() {
	expectReportedOnce := func(ctx context.Context, g *guarded, document, field string) {
		GinkgoHelper()
		Eventually(ctx, g.summary).Should(haveStandingDrift(field, "refuses to undo"))
		g.expectSilence(ctx, document)
		Expect(g.summary(ctx)).To(HaveField("Status.RecentDrift", ConsistOf(HaveField("Outcome", v1alpha1.DriftUnrepairable))))
	}

	It("is reported once for a grown volume, whose other fields are still repaired", func(ctx context.Context) {
		class := `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, provisioner: example.com/disk, allowVolumeExpansion: true}`
		claim := `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: $NS, labels: {backup: daily}, annotations: {mooring.dev/wait: "false"}},
  spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
		g := guard(ctx, []string{class, claim})
		g.live(claim).writeStatusAs(ctx, byAutoscaler, `{phase: Bound, capacity: {storage: 2Gi}}`)

		g.live(claim).patch(ctx, byHand, `{spec: {resources: {requests: {storage: 2Gi}}}}`)
		expectReportedOnce(ctx, g, claim, "/spec/resources/requests/storage")

		g.live(claim).patch(ctx, byHand, `{metadata: {labels: {backup: never}}}`)
		Eventually(ctx, g.live(claim).get).Should(haveAt("daily", "metadata", "labels", "backup"))

		g.upgrade(ctx, class, with(claim, "2Gi", "spec", "resources", "requests", "storage"))
		Expect(g.summary(ctx)).To(haveNoStandingDrift())
	})

	DescribeTable("is reported once, and ends when the object is deleted", func(ctx context.Context, document, field string, spoil func(context.Context, *guarded, string)) {
		g := guard(ctx, []string{document})

		spoil(ctx, g, document)
		expectReportedOnce(ctx, g, document, field)

		g.live(document).delete(ctx)
		Eventually(ctx, g.summary).Should(haveNoStandingDrift())
		Expect(g.live(document).lookUp(ctx)).To(Succeed())
	},
		Entry("made immutable", configMap("settings", "declared"), "/immutable", func(ctx context.Context, g *guarded, document string) {
			g.live(document).patch(ctx, byHand, `{immutable: true}`)
		}),
		Entry("edited and made immutable", configMap("settings", "declared"), "/data/key", func(ctx context.Context, g *guarded, document string) {
			g.live(document).patch(ctx, byController, `{immutable: true, data: {key: edited}}`)
		}),
		Entry("recreated with another selector", deployment("web", "web:1"), "/spec/selector", func(ctx context.Context, g *guarded, document string) {
			g.unseen(func() {
				g.live(document).delete(ctx)
				g.live(with(deployment("other", "web:1"), "web", "metadata", "name")).create(ctx, byController)
			})
		}),
	)
})
