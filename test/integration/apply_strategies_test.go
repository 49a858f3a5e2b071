package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("mooring.dev/apply", func() {
	var w *world
	as := func(strategy v1alpha1.ApplyStrategy, document string) string {
		return annotated(document, v1alpha1.ApplyAnnotation, string(strategy))
	}
	sealed := func(value string) string { return with(configMap("sealed", value), true, "immutable") }
	force := func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs[0].Force = true }

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("CreateOnly creates the object, again if it is deleted, and never changes it", func(ctx context.Context) {
		password := func(value string) string { return as(v1alpha1.ApplyCreateOnly, configMap("password", value)) }
		p := w.deliver(ctx, "app", []string{password("first")})
		p.awaitWatched(ctx)
		w.live(password("")).patch(ctx, "rotator", `{data: {key: rotated}}`)

		p.revise(ctx, password("second"))
		p.awaitApplied(ctx)
		Expect(w.live(password("")).get(ctx)).To(haveAt("rotated", "data", "key"))

		w.live(password("")).delete(ctx)
		Eventually(ctx, w.live(password("")).get).Should(haveAt("second", "data", "key"))
	})

	It("Exists waits for someone else's object in each revision, and neither writes nor deletes it", func(ctx context.Context) {
		theirs := configMap("theirs", "1")
		declare := func(value string) []string {
			return []string{as(v1alpha1.ApplyExists, theirs), dependingOn(configMap("ours", value), theirs)}
		}
		p := w.deliver(ctx, "app", declare("1"))
		Eventually(ctx, p.summary).Should(And(beWaiting(v1alpha1.ReasonWaitingForObject), havePendingMessage("to be created")))
		w.live(theirs).create(ctx, "someone")
		p.awaitReady(ctx)

		w.live(theirs).delete(ctx)
		p.revise(ctx, declare("2")...)
		Expect(p.summary(ctx)).To(beWaiting(v1alpha1.ReasonWaitingForObject))
		Expect(w.live(configMap("ours", "")).get(ctx)).To(haveAt("1", "data", "key"))
		original := w.live(theirs).create(ctx, "someone")
		p.awaitApplied(ctx)

		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(w.live(theirs).get(ctx)).To(haveAt(original.GetResourceVersion(), "metadata", "resourceVersion"))
	})

	It("Recreate recreates for an immutable field alone", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{as(v1alpha1.ApplyRecreate, sealed("1"))})
		p.awaitReady(ctx)
		original := w.live(sealed("")).mustGet(ctx)

		p.revise(ctx, as(v1alpha1.ApplyRecreate, annotated(sealed("1"), "note", "new")))
		Expect(w.live(sealed("")).get(ctx)).To(And(haveUIDOf(original), haveAt("new", "metadata", "annotations", "note")))

		p.revise(ctx, as(v1alpha1.ApplyRecreate, sealed("2")))
		p.awaitApplied(ctx)
		Expect(w.live(sealed("")).get(ctx)).To(And(Not(haveUIDOf(original)), haveAt("2", "data", "key")))
	})

	It("AlwaysRecreate recreates on any change, once, and on nothing else", func(ctx context.Context) {
		task := func(value string) string {
			return as(v1alpha1.ApplyAlwaysRecreate, withFinalizer(configMap("task", value)))
		}
		p := w.deliver(ctx, "app", []string{task("1")})
		p.awaitWatched(ctx)
		original := w.live(task("")).mustGet(ctx)

		p.revise(ctx, task("1"), configMap("other", "1"))
		Expect(w.live(task("")).get(ctx)).To(And(haveUIDOf(original), beUndeleted()))

		p.revise(ctx, task("2"), configMap("other", "1"))
		Eventually(ctx, p.summary).Should(beWaiting("finalizer example.com/hold"))
		mark := w.cluster.Audit.Mark()
		w.live(task("")).patch(ctx, "operator", dropFinalizers)
		p.awaitApplied(ctx)
		Expect(w.live(task("")).get(ctx)).To(And(Not(haveUIDOf(original)), haveAt("2", "data", "key")))
		Expect(w.objectsWrittenSince(mark, "patch")).To(Equal([]string{"task"}))
		Expect(p.currentStatus(ctx).RecentDrift).To(BeEmpty())
	})

	It("stalls on an immutable field until force is set on the source", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{sealed("1")})
		p.awaitReady(ctx)

		p.revise(ctx, sealed("2"))
		Expect(p.summary(ctx)).To(beStalled(v1alpha1.ReasonImmutable, "mooring.dev/apply: Recreate", "force"))

		p.edit(ctx, force)
		p.awaitReady(ctx)
		Expect(w.live(sealed("")).get(ctx)).To(haveAt("2", "data", "key"))
	})

	volume := `{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS},
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /a}}}`
	DescribeTable("never recreates, whatever is asked,", func(ctx context.Context, before string, change func(string) string, outcome types.GomegaMatcher) {
		before = annotated(annotated(before, v1alpha1.WaitAnnotation, "false"), v1alpha1.DeleteAnnotation, "Always")
		p := w.deliver(ctx, "app", []string{as(v1alpha1.ApplyAlwaysRecreate, before)}, force)
		p.awaitReady(ctx)
		original := w.live(before).mustGet(ctx)

		p.revise(ctx, as(v1alpha1.ApplyAlwaysRecreate, change(before)))
		Eventually(ctx, p.summary).Should(outcome)
		Expect(w.live(before).get(ctx)).To(And(haveUIDOf(original), beUndeleted()))
	},
		Entry("a CRD", widgetCRD, func(d string) string { return with(d, "Cluster", "spec", "scope") }, beStalled("never recreated")),
		Entry("a claim", smallClaim, func(d string) string { return with(d, "Block", "spec", "volumeMode") }, beStalled("never recreated")),
		Entry("a volume", volume, func(d string) string { return with(d, "/b", "spec", "hostPath", "path") }, beStalled("never recreated")),
		Entry("a Namespace", namespace("$NS"), func(d string) string { return annotated(d, "note", "new") },
			haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue)),
		Entry("for an invalid value", deployment("web", "web:1"), func(d string) string { return with(d, int64(-1), "spec", "replicas") },
			beStalled("spec.replicas", "correct it in its source")),
		Entry("for an invalid value beside an immutable one", sealed("1"), func(d string) string { return with(d, "x", "data", "bad key") },
			beStalled("bad key")),
	)
})
