package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("A Helm release", func() {
	var h *helmWorld
	BeforeEach(func(ctx context.Context) { h = newHelmWorld(ctx) })

	It("is installed, upgraded and removed as the Helm CLI sees it", func(ctx context.Context) {
		notes := map[string]string{"templates/NOTES.txt": "Welcome to {{ .Release.Name }}"}
		state := templatedConfig("state", `print .Release.Revision .Release.IsInstall .Release.IsUpgrade .Release.Service`)
		h.publishWith("app", "1.0.0", notes, templatedConfig("settings", ".Values.colour"), state, deployment("web", "web:1"), service("old"))
		h.publish("app", "2.0.0", templatedConfig("settings", ".Values.colour"), state, deployment("web", "web:2"))
		p := h.install(ctx, h.chart("app", `{values: "colour: red", options: {description: First, labels: {team: blue}}}`))
		p.awaitReady(ctx)
		h.awaitValue(ctx, "settings", "red")
		h.awaitValue(ctx, "state", "1 true falseHelm")
		Expect(h.helm(ctx, "list", "--selector=team=blue")).To(MatchRegexp(`app\s+%s\s+1\s.*deployed\s+app-1.0.0`, h.name))
		Expect(h.helm(ctx, "get", "all", "app")).To(And(ContainSubstring("colour: red"), ContainSubstring("Welcome to app"),
			ContainSubstring("# Source: app/templates/2.yaml"), ContainSubstring("DESCRIPTION: First")))
		Expect(p.summary(ctx)).To(HaveField("Status.Objects.Desired", BeEquivalentTo(4)))

		p.edit(ctx, withHelmCharts(h.chart("app", `{chartVersion: 2.0.0, values: "colour: green"}`)))
		p.awaitReady(ctx)
		h.awaitValue(ctx, "state", "2 false trueHelm")
		Expect(h.history(ctx, "app")).To(Equal("1 superseded, 2 deployed"))
		Expect(h.live(service("old")).lookUp(ctx)).To(beNotFound())

		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(h.history(ctx, "app")).To(BeEmpty())
		Expect(h.live(deployment("web", "")).lookUp(ctx)).To(beNotFound())
	})

	It("can be upgraded by hand, and goes on from that revision", func(ctx context.Context) {
		h.publish("app", "1.0.0", templatedConfig("settings", ".Values.colour"), "{{ if .Values.extra }}"+configMap("extra", "1")+"{{ end }}")
		p := h.install(ctx, h.chart("app", `values: "colour: red"`))
		p.awaitWatched(ctx)

		_, err := h.tryHelm(ctx, "upgrade", "app", h.repository.URL+"/app-1.0.0.tgz", "--set=colour=blue")
		Expect(err).To(MatchError(ContainSubstring(`conflict with "mooring"`)))
		h.byHand(ctx, "1.0.0", "--set=colour=blue,extra=true", "--force-conflicts")
		h.awaitValue(ctx, "settings", "red")
		Expect(h.history(ctx, "app")).To(Equal("1 superseded, 2 failed, 3 deployed"))

		p.edit(ctx, withHelmCharts(h.chart("app", `values: "colour: green"`)))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("3 superseded, 4 deployed"))
		Expect(h.live(configMap("extra", "")).lookUp(ctx)).To(beNotFound())
	})

	It("gets its objects back after an uninstall by hand, and its record with the next change", func(ctx context.Context) {
		h.publish("app", "1.0.0", templatedConfig("settings", ".Values.colour"))
		p := h.install(ctx, h.chart("app", `values: "colour: red"`))
		p.awaitWatched(ctx)
		h.helm(ctx, "uninstall", "app")
		h.awaitValue(ctx, "settings", "red")
		p.edit(ctx, withHelmCharts(h.chart("app", `values: "colour: green"`)))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))
	})

	It("is repaired with no revision, hook or new password, also by a restarted hub, which writes nothing", func(ctx context.Context) {
		settings, hook := configMap("settings", "declared"), asHook(configMap("hook", "1"), "post-install,post-upgrade")
		h.publishWith("app", "1.0.0", map[string]string{"crds/widgets.yaml": widgetCRD}, settings, randomSecret, widget("gear", 1), hook)
		p := h.install(ctx, h.chart("app"))
		p.awaitWatched(ctx)
		password := h.password(ctx)
		h.live(hook).delete(ctx)
		h.live(widget("gear", 1)).patch(ctx, byHand, `{spec: {size: 2}}`)
		Eventually(ctx, h.live(widget("gear", 1)).get).Should(haveAt(1, "spec", "size"))
		h.expectHubAtRest(ctx)

		stopHub()
		requests := hubRequestsFromNow(h.cluster)
		startHub()
		Eventually(ctx, func() int { return h.repository.Count(".tgz") }).Should(Equal(2))
		h.expectHubAtRest(ctx)
		Expect(requests().Writes().Where(func(r audit.Request) bool { return strings.Contains(r.URI, h.name) })).To(BeEmpty())

		h.live(secret("password", "")).delete(ctx)
		Eventually(ctx, h.live(secret("password", "")).get).Should(haveAt(Equal(password), "data"))
		h.proveEnforced(ctx, settings)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))
		Expect(h.live(hook).lookUp(ctx)).To(beNotFound())
	})

	It("gains no revision from a change that leaves the result as it is", func(ctx context.Context) {
		h.publish("app", "1.0.0", templatedConfig("settings", ".Values.colour"))
		p := h.install(ctx, h.chart("app", `values: "colour: red"`))
		p.awaitReady(ctx)
		p.edit(ctx, withHelmCharts(h.chart("app", `{values: "colour: red # A comment", options: {wait: true, disableOpenAPIValidation: true, enableClientCache: true}}`)))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))
	})

	DescribeTable("keeps as many records as maxHistory says", func(ctx context.Context, options, expected string) {
		h.publish("app", "1.0.0", templatedConfig("settings", ".Values.count"))
		p := h.install(ctx)
		for _, n := range []string{"1", "2", "3"} {
			p.edit(ctx, withHelmCharts(h.chart("app", `values: "count: `+n+`"`, options)))
			p.awaitReady(ctx)
		}
		Expect(h.history(ctx, "app")).To(Equal(expected))
	},
		Entry("one", `options: {upgradeOptions: {maxHistory: 1}}`, "3 deployed"),
		Entry("all", `options: {upgradeOptions: {maxHistory: 0}}`, "1 superseded, 2 superseded, 3 deployed"),
	)

	It("leaves its history with keepHistory, and takes the name again only with replace", func(ctx context.Context) {
		h.publish("app", "1.0.0", configMap("settings", "1"))
		p := h.install(ctx, h.chart("app", `options: {uninstallOptions: {keepHistory: true}}`))
		p.awaitReady(ctx)
		p.edit(ctx, withHelmCharts())
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 uninstalled"))
		Expect(h.live(configMap("settings", "")).lookUp(ctx)).To(beNotFound())

		p.edit(ctx, withHelmCharts(h.chart("app", `options: {installOptions: {replace: false}}`)))
		Eventually(ctx, p.summary).Should(beStalled("installOptions.replace"))
		p.edit(ctx, withHelmCharts(h.chart("app")))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 uninstalled, 2 deployed"))
	})

	It("is removed by the action Uninstall, but for kept objects and CRDs", func(ctx context.Context) {
		kept := annotated(configMap("kept", "1"), "helm.sh/resource-policy", "keep")
		h.publish("app", "1.0.0", append(numberedConfigMaps(12), configMap("settings", "1"), kept, widgetCRD)...)
		p := h.install(ctx, h.chart("app"))
		p.awaitReady(ctx)
		p.edit(ctx, withHelmCharts(h.chart("app", `helmChartAction: Uninstall`)))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(BeEmpty())
		Expect(h.live(configMap("settings", "")).lookUp(ctx)).To(beNotFound())
		Expect(h.live(kept).lookUp(ctx)).To(Succeed())
		Expect(h.live(widgetCRD).mustGet(ctx).GetDeletionTimestamp()).To(BeNil())
	})

	DescribeTable("deletes with the deletionPropagation", func(ctx context.Context, propagation, finalizer string) {
		h.publish("app", "1.0.0", deployment("web", "web:1"))
		p := h.install(ctx, h.chart("app", `options: {uninstallOptions: {deletionPropagation: `+propagation+`}}`))
		p.awaitReady(ctx)
		p.edit(ctx, withHelmCharts())
		Eventually(ctx, p.summary).Should(beWaiting("the finalizer " + finalizer))
		h.live(deployment("web", "")).patch(ctx, byController, `{metadata: {finalizers: null}}`)
		h.awaitHistory(ctx, "app", "")
	}, Entry("orphan", "orphan", "orphan"), Entry("foreground", "foreground", "foregroundDeletion"))

	It("waits for its namespace if createNamespace is off", func(ctx context.Context) {
		h.publish("app", "1.0.0", configMap("settings", "1"))
		p := h.install(ctx, h.chart("app", `options: {installOptions: {createNamespace: false}}`))
		Eventually(ctx, p.summary).Should(beWaiting("createNamespace"))
		Expect(h.cluster.EnsureNamespace(ctx, h.name)).To(Succeed())
		p.awaitReady(ctx)
	})

	It("shares a Namespace with the profile's other sources", func(ctx context.Context) {
		h.publish("app", "1.0.0", with(namespace("$NS"), "chart", "metadata", "labels", "a"))
		h.deliver(ctx, "app", []string{with(namespace("$NS"), "plain", "metadata", "labels", "b")}, withHelmCharts(h.chart("app"))).awaitReady(ctx)
		Expect(h.live(namespace("$NS")).mustGet(ctx).GetLabels()).To(And(HaveKey("a"), HaveKey("b")))
	})

	It("recreates an object for an immutable field only with force", func(ctx context.Context) {
		h.publish("app", "1.0.0", templatedConfig("sealed", ".Values.count")+"immutable: true")
		p := h.install(ctx, h.chart("app", `values: "count: 1"`))
		p.awaitReady(ctx)
		p.edit(ctx, withHelmCharts(h.chart("app", `values: "count: 2"`)))
		Eventually(ctx, p.summary).Should(beStalled("immutable"))
		Expect(h.history(ctx, "app")).To(Equal("1 deployed, 2 failed"))
		p.edit(ctx, withHelmCharts(h.chart("app", `{values: "count: 2", options: {upgradeOptions: {force: true}}}`)))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 superseded, 2 deployed"))
	})

	Describe("with crds/", func() {
		crd := func(version string) map[string]string {
			return map[string]string{"crds/widgets.yaml": with(widgetCRD, "v"+version, "metadata", "labels", "version")}
		}
		BeforeEach(func() {
			h.publishWith("app", "1.0.0", crd("1"), widget("gear", 1))
			h.publishWith("app", "2.0.0", crd("2"), widget("gear", 2))
		})

		DescribeTable("upgrades them unless told not to, and never deletes them", func(ctx context.Context, options, expected string) {
			p := h.install(ctx, h.chart("app", options))
			p.awaitReady(ctx)
			p.edit(ctx, withHelmCharts(h.chart("app", options, `chartVersion: 2.0.0`)))
			p.awaitReady(ctx)
			p.edit(ctx, withHelmCharts())
			p.awaitReady(ctx)
			Expect(h.live(widgetCRD).get(ctx)).To(haveAt(expected, "metadata", "labels", "version"))
		}, Entry("by default", `{}`, "v2"), Entry("without upgradeCRDs", `options: {upgradeOptions: {upgradeCRDs: false}}`, "v1"))

		It("leaves them out with skipCRDs, and alone if they are someone else's", func(ctx context.Context) {
			p := h.install(ctx, h.chart("app", `options: {skipCRDs: true}`))
			Eventually(ctx, p.summary).Should(beWaiting("does not serve the kind Widget"))
			h.live(widgetCRD).create(ctx, byHand)
			p.edit(ctx, withHelmCharts(h.chart("app")))
			p.awaitReady(ctx)
			Expect(h.live(widgetCRD).mustGet(ctx).GetLabels()).To(BeEmpty())
		})
	})
})
