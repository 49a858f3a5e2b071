package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("A chart's hooks", func() {
	var h *helmWorld
	settings := templatedConfig("settings", ".Chart.Version")
	BeforeEach(func(ctx context.Context) { h = newHelmWorld(ctx) })

	// appliedFromNow returns a function that lists, in order, the ConfigMaps that the hub has applied since the last call.
	appliedFromNow := func() func() []string {
		writes := h.addOnWritesFromNow()
		return func() (names []string) {
			for _, write := range writes().Where(func(r audit.Request) bool { return r.Resource == "configmaps" && r.Verb == "patch" }) {
				names = append(names, write.Name)
			}
			writes = h.addOnWritesFromNow()
			return names
		}
	}
	everyHook := func() []string {
		documents := []string{settings, asHook(configMap("z-first", ""), "pre-install", "weight", "-1"), asHook(configMap("a-last", ""), "pre-install", "weight", "10")}
		for _, event := range []string{"pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete", "pre-rollback", "test"} {
			documents = append(documents, asHook(configMap(event, ""), event))
		}
		return documents
	}

	DescribeTable("run once, in their phase and by weight, unless disabled", func(ctx context.Context, options string, install, upgrade, removal []string) {
		h.publish("app", "1.0.0", everyHook()...)
		h.publish("app", "2.0.0", everyHook()...)
		applied := appliedFromNow()
		p := h.install(ctx, h.chart("app", options))
		p.awaitReady(ctx)
		Expect(applied()).To(Equal(install))
		p.edit(ctx, withHelmCharts(h.chart("app", options, `chartVersion: 2.0.0`)))
		p.awaitReady(ctx)
		Expect(applied()).To(Equal(upgrade))
		p.edit(ctx, withHelmCharts())
		p.awaitReady(ctx)
		Expect(applied()).To(Equal(removal))
	},
		Entry("by default", `{}`, []string{"z-first", "pre-install", "a-last", "settings", "post-install"},
			[]string{"pre-upgrade", "settings", "post-upgrade"}, []string{"pre-delete", "post-delete"}),
		Entry("disableHooks", `options: {disableHooks: true}`, []string{"settings"}, []string{"settings"}, nil),
		Entry("runTests, with no install or delete hooks", `options: {runTests: true, installOptions: {disableHooks: true}, uninstallOptions: {disableHooks: true}}`,
			[]string{"settings", "test"}, []string{"pre-upgrade", "settings", "post-upgrade", "test"}, nil),
		Entry("with no upgrade hooks", `options: {upgradeOptions: {disableHooks: true}}`, []string{"z-first", "pre-install", "a-last", "settings", "post-install"},
			[]string{"settings"}, []string{"pre-delete", "post-delete"}),
	)

	It("hold the objects back, and are deleted by their policies", func(ctx context.Context) {
		account := asHook(configMap("account", ""), "pre-install", "weight", "-1", "delete-policy", "hook-succeeded")
		h.publish("app", "1.0.0", settings, account, asHook(chartJob("both"), "pre-install,post-install"))
		p := h.install(ctx, h.chart("app"))
		Eventually(ctx, p.summary).Should(beWaiting("pre-install hook Job both", "is running"))
		Expect(h.history(ctx, "app")).To(Equal("1 pending-install"))
		Expect(h.live(account).lookUp(ctx)).To(Succeed())
		Expect(h.live(configMap("settings", "")).lookUp(ctx)).To(beNotFound())

		first := h.finishJob(ctx, "both")
		Expect(h.finishJob(ctx, "both")).NotTo(Equal(first))
		p.awaitReady(ctx)
		Expect(h.live(account).lookUp(ctx)).To(beNotFound())
		Expect(h.job("both").lookUp(ctx)).To(Succeed())
	})

	// A new generation of the profile ends the pause after a failure.
	retry := func(ctx context.Context, p *profile, options string) {
		p.edit(ctx, withHelmCharts(h.chart("app", options, `repositoryName: again`)))
	}

	DescribeTable("fail the release, and are tried again within its revision", func(ctx context.Context, policy string) {
		h.publish("app", "1.0.0", settings, asHook(chartJob("a"), "post-install"), asHook(chartJob("b"), "post-install", "delete-policy", policy))
		p := h.install(ctx, h.chart("app"))
		succeeded := h.finishJob(ctx, "a")
		h.endJob(ctx, "b", batchv1.JobFailed)
		Eventually(ctx, p.summary).Should(beStalled("ReleaseFailed", "hook Job b", "has failed"))
		Expect(h.history(ctx, "app")).To(Equal("1 failed"))
		Expect(h.job("b").lookUp(ctx) != nil).To(Equal(policy == "hook-failed"))

		retry(ctx, p, `{}`)
		h.finishJob(ctx, "b")
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))
		Expect(h.job("a").mustGet(ctx).GetUID()).To(Equal(succeeded))
	}, Entry(nil, "before-hook-creation"), Entry(nil, "hook-succeeded"), Entry(nil, "hook-failed"))

	It("start from the first after recoverAfterConsecutiveFailures", func(ctx context.Context) {
		const options = `options: {installOptions: {recoverAfterConsecutiveFailures: 1}}`
		h.publish("app", "1.0.0", settings, asHook(chartJob("a"), "pre-install"), asHook(chartJob("b"), "pre-install"))
		p := h.install(ctx, h.chart("app", options))
		first := h.finishJob(ctx, "a")
		h.endJob(ctx, "b", batchv1.JobFailed)
		Eventually(ctx, p.summary).Should(beStalled("has failed"))
		retry(ctx, p, options)
		Expect(h.finishJob(ctx, "a")).NotTo(Equal(first))
		h.finishJob(ctx, "b")
		p.awaitReady(ctx)
	})

	It("count towards maxConsecutiveFailures", func(ctx context.Context) {
		h.publish("app", "1.0.0", settings, asHook(chartJob("a"), "pre-install"))
		p := h.createProfile(ctx, "charts", withHelmCharts(h.chart("app")), func(spec *v1alpha1.ProfileSpec) { spec.MaxConsecutiveFailures = 2 })
		h.endJob(ctx, "a", batchv1.JobFailed)
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonReleaseFailed))
		retry(ctx, p, `{}`)
		h.endJob(ctx, "a", batchv1.JobFailed)
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonTooManyFailures))
	})

	It("fail at the timeout, as a test does", func(ctx context.Context) {
		h.publish("app", "1.0.0", settings, asHook(chartJob("check"), "test"))
		p := h.install(ctx, h.chart("app", `options: {runTests: true, timeout: 300ms}`))
		Eventually(ctx, p.summary).Should(beStalled("test hook Job check", "did not finish within 300ms"))
		Expect(h.history(ctx, "app")).To(Equal("1 failed"))
	})

	It("block no repair and no other profile, and outlast a killed hub", func(ctx context.Context) {
		steady := configMap("steady", "declared")
		h.publish("app", "1.0.0", settings, steady)
		h.publish("app", "2.0.0", settings, steady, asHook(chartJob("migrate"), "pre-upgrade"))
		p := h.install(ctx, h.chart("app"))
		p.awaitWatched(ctx)
		p.edit(ctx, withHelmCharts(h.chart("app", `chartVersion: 2.0.0`)))
		running := h.awaitJob(ctx, "migrate").UID

		h.proveEnforced(ctx, steady)
		h.live(configMap("settings", "")).patch(ctx, byHand, `{data: {key: tampered}}`)
		h.awaitValue(ctx, "settings", "1.0.0")
		h.deliver(ctx, "other", []string{configMap("other", "1")}).awaitReady(ctx)

		restartHub()
		h.proveEnforced(ctx, steady)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed, 2 pending-upgrade"))
		Expect(h.finishJob(ctx, "migrate")).To(Equal(running))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 superseded, 2 deployed"))
		Expect(h.job("migrate").mustGet(ctx).GetUID()).To(Equal(running))
	})

	It("run around the removal of each chart, the last chart first", func(ctx context.Context) {
		h.publishWith("operator", "1.0.0", map[string]string{"crds/widgets.yaml": widgetCRD}, deployment("operator", "operator:1"))
		h.publish("app", "1.0.0", widget("gear", 1), asHook(chartJob("drain"), "pre-delete"), asHook(chartJob("sweep"), "post-delete"))
		p := h.install(ctx, h.chart("operator"), h.chart("app"))
		p.awaitReady(ctx)
		p.delete(ctx)

		h.awaitJob(ctx, "drain")
		Expect(h.history(ctx, "app")).To(Equal("1 uninstalling"))
		Expect(h.live(widget("gear", 1)).lookUp(ctx)).To(Succeed())
		h.finishJob(ctx, "drain")
		h.awaitJob(ctx, "sweep")
		Expect(h.live(widget("gear", 1)).lookUp(ctx)).To(beNotFound())
		Expect(h.history(ctx, "operator")).To(Equal("1 deployed"))
		h.finishJob(ctx, "sweep")
		p.awaitGone(ctx)
		Expect(h.helm(ctx, "list", "--short")).To(BeEmpty())
	})
})
