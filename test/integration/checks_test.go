package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

func signalCheck(w *world, rule, script string) []v1alpha1.Check {
	check := v1alpha1.Check{
		Name: "signal", Version: "v1", Kind: "ConfigMap", Namespace: w.name, Script: script,
		LabelFilters: []v1alpha1.LabelFilter{{Key: "signal", Operation: v1alpha1.LabelHas}},
	}
	if rule != "" {
		check.EvaluateCEL = []v1alpha1.CELRule{{Name: "green", Rule: rule}}
	}
	return []v1alpha1.Check{check}
}

func signalShowing(colour string) string {
	return with(configMap("signal", colour), "yes", "metadata", "labels", "signal")
}

var _ = DescribeTableSubtree("Checks", func(rule, script string) {
	var w *world
	var checks []v1alpha1.Check
	settings := configMap("settings", "1")
	turn := func(ctx context.Context, colour string) {
		w.live(signalShowing("")).patch(ctx, "someone", `{data: {key: `+colour+`}}`)
	}

	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		checks = signalCheck(w, rule, script)
	})

	It("gate each revision and its readiness, and fail on no object and on an error", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{settings}, func(spec *v1alpha1.ProfileSpec) { spec.PreDeployChecks = checks })
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonCheckFailed, `preDeployChecks "signal"`, "selects no ConfigMap"))
		w.live(with(signalShowing(""), map[string]any{}, "data")).create(ctx, "someone")
		Eventually(ctx, p.summary).Should(beWaiting(w.expand("ConfigMap $NS/signal")))
		Expect(w.live(settings).lookUp(ctx)).To(beNotFound())
		w.expectHubAtRest(ctx)
		turn(ctx, "green")
		p.awaitWatched(ctx)

		By("keeping the old revision in force while the next is gated")
		turn(ctx, "red")
		p.redeclare(ctx, configMap("settings", "2"))
		Eventually(ctx, p.summary).Should(beWaiting("preDeployChecks"))
		w.live(settings).patch(ctx, "intruder", `{data: {key: edited}}`)
		Eventually(ctx, w.live(settings).get).Should(haveAt("1", "data", "key"))

		By("checking after the apply instead")
		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.PreDeployChecks, spec.ValidateHealths = nil, checks })
		Eventually(ctx, p.get).Should(beWaiting(`validateHealths "signal"`))
		Expect(w.live(settings).get(ctx)).To(haveAt("2", "data", "key"))
		turn(ctx, "green")
		p.awaitReady(ctx)

		By("validating each revision once")
		turn(ctx, "red")
		p.provokePass(ctx)
		p.awaitReady(ctx)
		p.revise(ctx, configMap("settings", "3"))
		Expect(p.summary(ctx)).To(beWaiting("validateHealths"))
	})

	It("gate the start and the end of a withdrawal, each by its own list, and pass on no object", func(ctx context.Context) {
		w.live(signalShowing("red")).create(ctx, "someone")
		residue := with(configMap("residue", "red"), "yes", "metadata", "labels", "residue")
		w.live(residue).create(ctx, "someone")
		p := w.deliver(ctx, "app", []string{settings}, func(spec *v1alpha1.ProfileSpec) {
			spec.PreDeleteChecks, spec.PostDeleteChecks = checks, signalCheck(w, rule, script)
			spec.PostDeleteChecks[0].LabelFilters[0].Key = "residue"
		})
		p.awaitReady(ctx)

		p.delete(ctx)
		Eventually(ctx, p.summary).Should(beWaiting("preDeleteChecks", "mooring.dev/abandon"))
		Consistently(ctx, w.live(settings).lookUp).Should(Succeed())

		turn(ctx, "green")
		Eventually(ctx, p.summary).Should(beWaiting("postDeleteChecks", "residue"))
		Expect(w.live(settings).lookUp(ctx)).To(beNotFound())

		w.live(residue).delete(ctx)
		p.awaitGone(ctx)
	})
},
	Entry("in CEL", `resource.data.key == "green"`, ""),
	Entry("in Lua", "", `function evaluate() return {healthy = obj.data.key == "green", message = "it is " .. obj.data.key} end`),
)

var _ = Describe("A check that cannot be evaluated", func() {
	It("does not pass on an unknown kind, and is woken by its CRD", func(ctx context.Context) {
		w := oneCluster(ctx)
		p := w.deliver(ctx, "app", []string{configMap("settings", "1")}, func(spec *v1alpha1.ProfileSpec) {
			spec.PreDeleteChecks = []v1alpha1.Check{{Name: "widgets", Group: w.name + ".example.com", Version: "v1", Kind: "Widget"}}
		})
		p.awaitReady(ctx)
		p.delete(ctx)
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonUnknownKind, "preDeleteChecks"))

		w.live(widgetCRD).create(ctx, "someone")
		p.awaitGone(ctx)
	})

	It("stalls the profile before anything is applied if it does not compile, whatever its list", func(ctx context.Context) {
		w := oneCluster(ctx)
		p := w.deliver(ctx, "app", []string{configMap("settings", "1")}, func(spec *v1alpha1.ProfileSpec) {
			spec.PostDeleteChecks = signalCheck(w, "resource.(", "")
		})
		Eventually(ctx, p.summary).Should(beStalled("postDeleteChecks", "signal", "green"))
		Expect(w.live(configMap("settings", "")).lookUp(ctx)).To(beNotFound())

		p.delete(ctx)
		p.awaitGone(ctx)
	})
})
