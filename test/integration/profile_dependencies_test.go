package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

var _ = Describe("A profile with dependsOn", func() {
	var w *world
	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })
	after := func(names ...string) specEdit {
		return func(spec *v1alpha1.ProfileSpec) {
			spec.DependsOn = nil
			for _, name := range names {
				spec.DependsOn = append(spec.DependsOn, w.name+"-"+name)
			}
		}
	}
	nowhere := func(spec *v1alpha1.ProfileSpec) {
		spec.ClusterSelector, spec.WithdrawalDelay = metav1.LabelSelector{}, &metav1.Duration{}
	}

	It("waits for its dependency's present revision to be healthy, and is repaired meanwhile", func(ctx context.Context) {
		operator := sandbox.Deployment(w.name, "operator")
		app := w.deliver(ctx, "app", []string{configMap("app", "1")}, after("base"))
		Eventually(ctx, app.summary).Should(beWaiting(v1alpha1.ReasonWaitingForProfile, "does not exist"))
		base := w.deliver(ctx, "base", []string{deployment("operator", "operator:1")})
		app.awaitWatched(ctx)

		w.cluster.Exempt(operator)
		base.redeclare(ctx, deployment("operator", "operator:2"))
		app.redeclare(ctx, configMap("app", "2"))
		Eventually(ctx, base.summary).Should(beWaiting(v1alpha1.ReasonUnhealthy))
		Eventually(ctx, app.summary).Should(beWaiting(v1alpha1.ReasonWaitingForProfile, "to be Ready"))
		w.proveEnforced(ctx, configMap("app", "1"))

		Expect(w.cluster.MarkAvailable(ctx, operator)).To(Succeed())
		Eventually(ctx, w.keyOf("app")).Should(Equal("2"))
	})

	It("brings a chain of dependencies to its clusters, which leave in reverse order", func(ctx context.Context) {
		base := w.deliver(ctx, "base", []string{configMap("base", "")}, nowhere)
		middle := w.deliver(ctx, "middle", []string{configMap("middle", "")}, nowhere, after("base"))
		app := w.deliver(ctx, "app", []string{withFinalizer(configMap("app", ""))}, after("middle"))
		app.awaitReady(ctx)

		app.delete(ctx)
		Eventually(ctx, base.summary).Should(beWaiting("withdrawing", middle.fullName+" depends on it"))
		Eventually(ctx, middle.summary).Should(beWaiting("withdrawing", app.fullName+" depends on it"))
		Expect(w.live(configMap("middle", "")).lookUp(ctx)).To(Succeed())
		w.live(configMap("app", "")).patch(ctx, "operator", `{metadata: {finalizers: null}}`)
		Eventually(ctx, w.live(configMap("base", "")).lookUp).Should(beNotFound())
	})

	It("holds up the deletion of its dependency until it lets go", func(ctx context.Context) {
		base := w.deliver(ctx, "base", []string{configMap("base", "1")})
		app := w.deliver(ctx, "app", []string{configMap("app", "")}, after("base"))
		app.awaitWatched(ctx)
		base.delete(ctx)
		Eventually(ctx, base.get).Should(beWaiting(app.fullName + " depends on it"))
		w.proveEnforced(ctx, configMap("base", "1"))
		app.edit(ctx, after())
		base.awaitGone(ctx)
	})

	It("brings nothing anywhere as a dry run", func(ctx context.Context) {
		base := w.deliver(ctx, "base", []string{configMap("base", "")}, nowhere)
		app := w.deliver(ctx, "app", []string{configMap("app", "")}, after("base"), func(spec *v1alpha1.ProfileSpec) { spec.SyncMode = v1alpha1.SyncDryRun })
		app.awaitReady(ctx)
		Eventually(ctx, base.get).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue, v1alpha1.ReasonNoClusters))
	})

	It("keeps its dependency when it becomes a dry run", func(ctx context.Context) {
		base := w.deliver(ctx, "base", []string{configMap("base", "1")}, nowhere)
		app := w.deliver(ctx, "app", []string{configMap("app", "")}, after("base"))
		app.awaitWatched(ctx)
		app.amendSpec(ctx, `{syncMode: DryRun}`)
		Eventually(ctx, base.summary).Should(beWaiting(app.fullName + " depends on it"))
		w.proveEnforced(ctx, configMap("base", "1"))
	})

	It("outlasts none of its dependencies, be they Local or behind a profile that has left", func(ctx context.Context) {
		base := w.deliver(ctx, "base", []string{configMap("on-hub", "1")}, nowhere, func(spec *v1alpha1.ProfileSpec) {
			spec.PolicyRefs[0].DeploymentType = v1alpha1.DeployLocal
		})
		middle := w.createProfile(ctx, "middle", nowhere, after("base"), func(spec *v1alpha1.ProfileSpec) { spec.StopMatchingBehavior = v1alpha1.LeavePolicies })
		app := w.deliver(ctx, "app", []string{withFinalizer(configMap("app", ""))}, after("middle"))
		app.awaitReady(ctx)

		app.delete(ctx)
		Eventually(ctx, func() error { _, err := middle.summary(ctx); return err }).Should(beNotFound())
		Eventually(ctx, base.summary).Should(beWaiting("withdrawing", app.fullName+" depends on it"))
		Expect(w.keyOn(box.Management, "on-hub")(ctx)).To(Equal("1"))
		w.live(configMap("app", "")).patch(ctx, "operator", `{metadata: {finalizers: null}}`)
		Eventually(ctx, w.liveOn(box.Management, configMap("on-hub", "")).lookUp).Should(beNotFound())
	})

	It("reports a cycle with its path, and can be deleted out of one", func(ctx context.Context) {
		a := w.deliver(ctx, "a", []string{configMap("a", "")})
		b := w.deliver(ctx, "b", []string{configMap("b", "")}, after("a"))
		b.awaitReady(ctx)
		a.edit(ctx, after("b"))
		Eventually(ctx, b.get).Should(beStalled(v1alpha1.ReasonDependencyCycle, b.fullName+" -> "+a.fullName+" -> "+b.fullName))
		Eventually(ctx, a.summary).Should(beStalled(v1alpha1.ReasonDependencyCycle))
		a.delete(ctx)
		b.delete(ctx)
		a.awaitGone(ctx)
		b.awaitGone(ctx)
	})
})
