package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

var _ = Describe("A chart that waits or fails", func() {
	var h *helmWorld
	settings, refused := templatedConfig("settings", ".Chart.Version"), configMap("Not_A_Name", "")
	BeforeEach(func(ctx context.Context) { h = newHelmWorld(ctx) })

	It("holds its post hooks and the next chart, fails at the timeout, and still completes", func(ctx context.Context) {
		web, hook := sandbox.Deployment(h.name, "web"), asHook(configMap("hook", ""), "post-install")
		h.cluster.Exempt(web)
		h.publish("app", "1.0.0", deployment("web", "web:1"), hook)
		h.publish("next", "1.0.0", settings)
		p := h.install(ctx, h.chart("app", `options: {wait: true, timeout: 300ms}`), h.chart("next"))
		Eventually(ctx, p.summary).Should(beStalled("was not healthy within 300ms"))
		Expect(h.history(ctx, "app")).To(Equal("1 failed"))
		Expect(h.history(ctx, "next")).To(BeEmpty())
		Expect(h.live(hook).lookUp(ctx)).To(beNotFound())

		Expect(h.cluster.MarkAvailable(ctx, web)).To(Succeed())
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))
		Expect(h.live(hook).lookUp(ctx)).To(Succeed())
	})

	It("waits for Jobs only with waitForJobs", func(ctx context.Context) {
		h.publish("hasty", "1.0.0", chartJob("hasty"))
		h.publish("patient", "1.0.0", chartJob("patient"))
		h.install(ctx, h.chart("hasty", `options: {wait: true}`), h.chart("patient", `options: {wait: true, waitForJobs: true}`))
		h.awaitJob(ctx, "patient")
		Expect(h.history(ctx, "hasty")).To(Equal("1 deployed"))
		Expect(h.history(ctx, "patient")).To(Equal("1 pending-install"))
		h.finishJob(ctx, "patient")
		h.awaitHistory(ctx, "patient", "1 deployed")
	})

	It("is removed if an atomic install fails, until its input changes", func(ctx context.Context) {
		h.publish("app", "1.0.0", settings, refused)
		h.publish("app", "2.0.0", settings)
		p := h.install(ctx, h.chart("app", `options: {atomic: true}`))
		Eventually(ctx, p.summary).Should(beStalled("is undone", "Not_A_Name"))
		h.awaitHistory(ctx, "app", "")
		Expect(h.live(configMap("settings", "")).lookUp(ctx)).To(beNotFound())

		p.edit(ctx, withHelmCharts(h.chart("app", `{chartVersion: 2.0.0, options: {atomic: true}}`)))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))
	})

	DescribeTable("is rolled back, and stays so", func(ctx context.Context, options string, culprit func() string) {
		const history = "1 superseded, 2 failed, 3 deployed"
		chart := h.chart("app", options)
		added, rollback := configMap("added", ""), asHook(configMap("rollback", ""), "post-rollback")
		h.cluster.Exempt(sandbox.Deployment(h.name, "stuck"))
		h.publish("app", "1.0.0", settings, randomSecret, rollback, deployment("web", "web:1"))
		h.publish("app", "2.0.0", settings, randomSecret, added, culprit(), deployment("web", "web:2"))
		p := h.install(ctx, chart)
		p.awaitWatched(ctx)
		password := h.password(ctx)

		// The install has no short timeout, which a slow start of the agent would use up.
		chart = h.chart("app", options, `{chartVersion: 2.0.0, options: {timeout: 2s, upgradeOptions: {maxHistory: 0}}}`)
		p.edit(ctx, withHelmCharts(chart))
		h.awaitHistory(ctx, "app", history)
		Eventually(ctx, h.live(added).lookUp).Should(beNotFound())
		Expect(h.password(ctx)).To(Equal(password))
		Expect(h.live(rollback).lookUp(ctx)).To(Succeed())
		Expect(h.helm(ctx, "history", "app")).To(ContainSubstring("Rollback to 1"))

		restartHub()
		chart.RepositoryName = "again"
		p.edit(ctx, withHelmCharts(chart))
		Eventually(ctx, p.get).Should(beStalled("is undone"))
		h.live(configMap("settings", "")).delete(ctx)
		h.awaitValue(ctx, "settings", "1.0.0")
		Expect(h.history(ctx, "app")).To(Equal(history))
	},
		Entry("if atomic, after a timeout", `options: {atomic: true}`, func() string { return deployment("stuck", "web:1") }),
		Entry("with cleanupOnFail, after a refusal", `options: {upgradeOptions: {cleanupOnFail: true}}`, func() string { return refused }),
	)

	It("is rolled back if atomic, after a failed hook", func(ctx context.Context) {
		h.publish("app", "1.0.0", settings)
		h.publish("app", "2.0.0", settings, asHook(chartJob("verify"), "post-upgrade"))
		p := h.createProfile(ctx, "charts", withHelmCharts(h.chart("app", `options: {atomic: true}`)), func(spec *v1alpha1.ProfileSpec) { spec.MaxConsecutiveFailures = 1 })
		p.awaitReady(ctx)
		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.HelmCharts[0].ChartVersion = "2.0.0" })
		h.endJob(ctx, "verify", batchv1.JobFailed)
		h.awaitHistory(ctx, "app", "1 superseded, 3 deployed")
		h.awaitValue(ctx, "settings", "1.0.0")
	})

	It("is not removed if the first atomic upgrade of an adopted release fails", func(ctx context.Context) {
		h.publish("app", "0.9.0", settings, service("old"))
		h.publish("app", "1.0.0", settings, refused)
		h.byHand(ctx, "0.9.0")
		p := h.install(ctx, h.chart("app", `options: {atomic: true, installOptions: {takeOwnership: true}}`))
		Eventually(ctx, p.summary).Should(beStalled("Not_A_Name"))
		p.provokePass(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed, 2 failed"))
		Expect(h.live(service("old")).lookUp(ctx)).To(Succeed())
	})

	It("completes a return to the last good version after a failed hook", func(ctx context.Context) {
		h.publish("app", "1.0.0", deployment("web", "web:1"))
		h.publish("app", "2.0.0", deployment("web", "web:2"), asHook(chartJob("migrate"), "pre-upgrade"))
		p := h.install(ctx, h.chart("app", `options: {wait: true}`))
		p.awaitReady(ctx)
		p.edit(ctx, withHelmCharts(h.chart("app", `{chartVersion: 2.0.0, options: {wait: true}}`)))
		h.endJob(ctx, "migrate", batchv1.JobFailed)
		Eventually(ctx, p.summary).Should(beStalled("has failed"))
		p.edit(ctx, withHelmCharts(h.chart("app", `options: {wait: true}`)))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 superseded, 3 deployed"))
	})

	DescribeTable("never bumps its neighbours, and holds up the next unless continueOnError", func(ctx context.Context, broken, complaint string) {
		h.publish("before", "1.0.0", randomSecret)
		h.publish("broken", "1.0.0", broken)
		h.publish("after", "1.0.0", settings)
		p := h.install(ctx, h.chart("before"), h.chart("broken"), h.chart("after"))
		Eventually(ctx, p.summary).Should(beStalled(complaint))
		Expect(h.history(ctx, "after")).To(BeEmpty())
		password := h.password(ctx)

		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.ContinueOnError = true })
		h.awaitHistory(ctx, "after", "1 deployed")
		Expect(h.history(ctx, "before")).To(Equal("1 deployed"))
		Expect(h.password(ctx)).To(Equal(password))
	},
		Entry("in its templates", `{{ fail "no good" }}`, "no good"),
		Entry("in its objects", configMap("Not_A_Name", ""), "Not_A_Name"),
	)
})
