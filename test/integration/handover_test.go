package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("An object that two profiles declare", func() {
	var w *world
	var first *profile
	var original *unstructured.Unstructured
	shared := func(value string) string { return configMap("shared", value) }
	anchorA, anchorB := configMap("anchor-a", "1"), configMap("anchor-b", "1")
	broken := `{apiVersion: v1, kind: ServiceAccount, metadata: {name: Not_Valid, namespace: $NS}}`
	expectHolder := func(ctx context.Context, holder *profile, value string) {
		GinkgoHelper()
		Eventually(ctx, w.live(shared("")).get).Should(And(beDeliveredBy(holder), haveAt(value, "data", "key"), haveUIDOf(original)))
	}
	deliverSecond := func(ctx context.Context, edits ...specEdit) *profile {
		GinkgoHelper()
		second := w.deliver(ctx, "second", []string{shared("second"), anchorB}, edits...)
		Eventually(ctx, second.summary).Should(beStalled(v1alpha1.ReasonConflict, "belongs to profile "+first.fullName))
		return second
	}

	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		w.setClusterLabel(ctx, "one", "stage", "first")
		first = w.deliver(ctx, "first", []string{shared("first"), anchorA}, alsoSelecting("stage", "first"), leavingAfter(0))
		first.awaitWatched(ctx)
		original = w.live(shared("")).mustGet(ctx)
	})

	It("stays with its holder on a tie, and follows an edit of either tier", func(ctx context.Context) {
		second := deliverSecond(ctx)
		expectHolder(ctx, first, "first")

		second.edit(ctx, atTier(50))
		expectHolder(ctx, second, "second")
		Eventually(ctx, first.summary).Should(beStalled("belongs to profile " + second.fullName))

		second.edit(ctx, atTier(200))
		expectHolder(ctx, first, "first")
		first.awaitReady(ctx)
		Eventually(ctx, second.summary).Should(beStalled(v1alpha1.ReasonConflict))
		w.expectHubAtRest(ctx)
	})

	It("does not change hands by being deleted", func(ctx context.Context) {
		second := deliverSecond(ctx)
		agent := w.cluster.Agent(w.agentNamespace("one"))
		agent.Hold()
		w.live(shared("")).delete(ctx)
		second.provokePass(ctx)

		agent.Release()
		Eventually(ctx, w.live(shared("")).get).Should(beDeliveredBy(first))
		Expect(second.summary(ctx)).To(beStalled(v1alpha1.ReasonConflict))
	})

	It("changes hands in place when a label is swapped", func(ctx context.Context) {
		second := w.deliver(ctx, "second", []string{shared("second")}, alsoSelecting("stage", "second"))
		Eventually(ctx, second.get).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue, v1alpha1.ReasonNoClusters))

		w.setClusterLabel(ctx, "one", "stage", "second")
		Eventually(ctx, func() error { _, err := first.summary(ctx); return err }).Should(beNotFound())
		expectHolder(ctx, second, "second")
		second.awaitReady(ctx)
		Expect(w.live(anchorA).lookUp(ctx)).To(beNotFound())
	})

	It("changes hands in place when it is added and then dropped, and is its new holder's to prune", func(ctx context.Context) {
		second := deliverSecond(ctx)

		first.revise(ctx, anchorA)
		expectHolder(ctx, second, "second")
		first.awaitApplied(ctx)

		second.revise(ctx, anchorB)
		Eventually(ctx, w.live(shared("")).lookUp).Should(beNotFound())
	})

	It("changes hands in place when it is dropped and then added", func(ctx context.Context) {
		restartHub("--handover-grace=1m")
		first.revise(ctx, anchorA)

		second := w.deliver(ctx, "second", []string{shared("second")})
		expectHolder(ctx, second, "second")
		first.awaitApplied(ctx)
		second.awaitReady(ctx)
	})

	It("is not taken back by a profile that has dropped it and cannot prune yet", func(ctx context.Context) {
		restartHub("--handover-grace=0s") // Within the grace, nothing that is dropped is repaired.
		first.edit(ctx, atTier(1))
		first.revise(ctx, anchorA, broken)
		mark := w.cluster.Audit.Mark()

		second := w.deliver(ctx, "second", []string{shared("second")})
		second.awaitWatched(ctx)
		first.provokePass(ctx)
		expectHolder(ctx, second, "second")
		Expect(w.objectsWrittenSince(mark, "patch")).To(Equal([]string{"shared"}))
	})

	It("is deleted if its heir drops it before taking it", func(ctx context.Context) {
		second := w.deliver(ctx, "second", []string{broken, shared("second")})
		Eventually(ctx, second.summary).Should(beStalled("Not_Valid"))
		first.revise(ctx, anchorA)
		first.awaitApplied(ctx)
		expectHolder(ctx, first, "first")

		second.revise(ctx, anchorB)
		Eventually(ctx, w.live(shared("")).lookUp).Should(beNotFound())
	})

	It("leaves its old holder's inventory once its heir has taken it, though no agent says so", func(ctx context.Context) {
		second := w.deliver(ctx, "second", []string{broken, shared("second")})
		Eventually(ctx, second.summary).Should(beStalled("Not_Valid"))
		first.revise(ctx, anchorA)
		first.awaitWatched(ctx)
		agent := w.cluster.Agent(w.agentNamespace("one"))
		agent.Hold()
		defer agent.Release()

		second.revise(ctx, shared("second"))

		expectHolder(ctx, second, "second")
		Eventually(ctx, w.listInventories).Should(ContainElement(And(
			HaveField("Spec.Profile", first.fullName), HaveField("Spec.Objects", HaveExactElements(ContainSubstring("anchor-a"))))))
	})

	It("is deleted when both profiles go at once", func(ctx context.Context) {
		second := deliverSecond(ctx)
		stopHub()
		first.delete(ctx)
		second.delete(ctx)
		startHub()

		first.awaitGone(ctx)
		second.awaitGone(ctx)
		Expect(w.live(shared("")).lookUp(ctx)).To(beNotFound())
	})

	It("is left for a stuck heir, and does not keep its deleted holder", func(ctx context.Context) {
		second := w.deliver(ctx, "second", []string{broken, shared("second")})
		Eventually(ctx, second.summary).Should(beStalled("Not_Valid"))
		first.delete(ctx)
		first.awaitGone(ctx)

		second.revise(ctx, shared("second"))
		expectHolder(ctx, second, "second")
	})

	It("outlives the profile that lost it", func(ctx context.Context) {
		second := w.deliver(ctx, "second", []string{shared("second")}, atTier(50))
		second.awaitReady(ctx)

		first.delete(ctx)
		first.awaitGone(ctx)
		expectHolder(ctx, second, "second")
	})
})

var _ = Describe("Ownership within and beside a profile", func() {
	var w *world

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("gives an object to the source of the lower tier, and refuses a tie", func(ctx context.Context) {
		w.setSource(ctx, "override", configMap("settings", "override"))
		p := w.deliver(ctx, "app", []string{configMap("settings", "base")}, alsoFrom("override", v1alpha1.RefOptions{}))
		Eventually(ctx, p.summary).Should(beStalled("is also declared", "lower tier"))

		for tier, value := range map[int32]string{50: "override", 200: "base"} {
			p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs[1].Tier = tier })
			p.awaitReady(ctx)
			Expect(w.live(configMap("settings", "")).get(ctx)).To(haveAt(value, "data", "key"))
		}
	})

	It("neither deletes nor waits for a foreign object when the profile goes", func(ctx context.Context) {
		theirs := withFinalizer(configMap("theirs", "1"))
		original := w.live(theirs).create(ctx, "someone")
		p := w.deliver(ctx, "app", []string{configMap("theirs", "2"), configMap("ours", "1"), widget("unserved", 1)})
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonConflict))

		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(w.live(theirs).get(ctx)).To(haveAt(original.GetResourceVersion(), "metadata", "resourceVersion"))
		Expect(w.live(configMap("ours", "")).lookUp(ctx)).To(beNotFound())
	})

	It("adopts a foreign object in place once takeOwnership is set", func(ctx context.Context) {
		original := w.live(configMap("settings", "theirs")).create(ctx, "someone")
		p := w.deliver(ctx, "app", []string{configMap("settings", "ours")})
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonConflict))

		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.TakeOwnership = true })
		p.awaitReady(ctx)
		Expect(w.live(configMap("settings", "")).get(ctx)).To(And(haveUIDOf(original), haveAt("ours", "data", "key")))
	})

	It("takes over the earlier tool's fields, but no controller's, no finalizer and no Secret key", func(ctx context.Context) {
		settings, login := configMap("settings", "1"), secret("login", "1")
		w.live(withFinalizer(with(settings, "1", "data", "later-dropped"))).create(ctx, "helm")
		w.live(with(login, "1", "stringData", "extra")).create(ctx, "helm")
		w.live(settings).patch(ctx, "some-controller", `{data: {injected: "1"}}`)
		p := w.deliver(ctx, "app", []string{with(settings, "1", "data", "later-dropped"), login}, func(spec *v1alpha1.ProfileSpec) { spec.TakeOwnership = true })
		p.awaitReady(ctx)

		p.revise(ctx, settings, login)
		Expect(w.live(settings).get(ctx)).To(And(
			haveAt(map[string]any{"key": "1", "injected": "1"}, "data"), haveAt(HaveLen(1), "metadata", "finalizers")))
		Expect(w.live(login).get(ctx)).To(haveAt(HaveKey("extra"), "data"))
	})

	It("gives a shared Namespace the union, goes silent, and takes back a leaver's share", func(ctx context.Context) {
		labelled := func(own string) string {
			return with(namespace("$NS"), map[string]any{own: "yes", "both": own}, "metadata", "labels")
		}
		labels := func(matcher types.GomegaMatcher) types.GomegaMatcher { return haveAt(matcher, "metadata", "labels") }
		a, b := w.deliver(ctx, "a", []string{labelled("a")}), w.deliver(ctx, "b", []string{labelled("b")}, atTier(50))
		a.awaitWatched(ctx)
		b.awaitWatched(ctx)
		w.expectHubAtRest(ctx)
		Expect(w.live(labelled("a")).get(ctx)).To(labels(And(HaveKey("a"), HaveKey("b"), HaveKeyWithValue("both", "b"))))
		Expect(append(a.currentStatus(ctx).RecentDrift, b.currentStatus(ctx).RecentDrift...)).To(BeEmpty())

		b.delete(ctx)
		b.awaitGone(ctx)
		Eventually(ctx, w.live(labelled("a")).get).Should(And(labels(And(Not(HaveKey("b")), HaveKeyWithValue("both", "a"))), beUndeleted()))
	})
})
