package integration

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

var _ = Describe("An existing Helm release", func() {
	var h *helmWorld
	const adopt = `options: {installOptions: {takeOwnership: true}}`
	settings, web := templatedConfig("settings", ".Values.colour"), deployment("web", "web:1")
	BeforeEach(func(ctx context.Context) { h = newHelmWorld(ctx) })

	It("is a conflict, and survives the profile", func(ctx context.Context) {
		h.publish("app", "1.0.0", settings)
		h.byHand(ctx, "1.0.0", "--set=colour=blue")
		writes := h.addOnWritesFromNow()
		p := h.install(ctx, h.chart("app", `values: "colour: red"`))
		Eventually(ctx, p.summary).Should(beStalled("Conflict", "takeOwnership"))
		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(writes()).To(BeEmpty())
	})

	DescribeTable("is adopted with no revision, hook, restart or new password", func(ctx context.Context, method string) {
		hook := asHook(configMap("hook", ""), "pre-install,pre-upgrade", "delete-policy", "hook-succeeded")
		h.publishWith("app", "1.0.0", map[string]string{"crds/widgets.yaml": widgetCRD, "values.yaml": "size: 1"}, settings, web, randomSecret, hook)
		h.byHand(ctx, "1.0.0", "--set=colour=red,size=2", method)
		before, password, writes := h.live(web).mustGet(ctx), h.password(ctx), h.addOnWritesFromNow()

		p := h.install(ctx, h.chart("app", `values: "{size: 2, colour: red}"`))
		Eventually(ctx, p.summary).Should(beStalled("Conflict"))
		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.TakeOwnership = true })
		p.awaitWatched(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))
		Expect(h.live(web).get(ctx)).To(haveSpecOf(before))
		Expect(h.password(ctx)).To(Equal(password))
		Expect(writes()).NotTo(ContainElement(HaveField("Name", "hook")))
		h.proveEnforced(ctx, configMap("settings", "red"))

		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(h.history(ctx, "app")).To(BeEmpty())
		Expect(h.live(web).lookUp(ctx)).To(beNotFound())
	}, Entry("made by server-side apply", "--server-side=true"), Entry("made as Helm 3 does", "--server-side=false"))

	It("is upgraded as it is adopted, loses what it no longer has, and keeps a password that it looks up", func(ctx context.Context) {
		const password = `{{ $old := lookup "v1" "Secret" .Release.Namespace "password" }}
apiVersion: v1
kind: Secret
metadata: {name: password}
data:
  key: {{ dig "data" "key" (randAlphaNum 20 | b64enc) $old }}`
		kept := annotated(configMap("kept", ""), "helm.sh/resource-policy", "keep")
		h.publish("app", "0.9.0", settings+"  gone: soon", password, service("old"), kept)
		h.publish("app", "1.0.0", settings, password)
		h.byHand(ctx, "0.9.0", "--set=colour=blue")
		before := h.password(ctx)

		p := h.install(ctx, h.chart("app", `{values: "colour: red", options: {upgradeOptions: {takeOwnership: true}}}`))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 superseded, 2 deployed"))
		Expect(h.live(configMap("settings", "")).get(ctx)).To(haveAt(map[string]any{"key": "red"}, "data"))
		Expect(h.live(service("old")).lookUp(ctx)).To(beNotFound())
		Expect(h.live(kept).lookUp(ctx)).To(Succeed())

		p.edit(ctx, withHelmCharts(h.chart("app", `values: "colour: green"`)))
		p.awaitReady(ctx)
		Expect(h.password(ctx)).To(Equal(before))
	})

	It("is left to an operation of the CLI that is under way, and then adopted as it stands", func(ctx context.Context) {
		h.publish("app", "1.0.0", randomSecret, asHook(chartJob("setup"), "post-install"))
		done := make(chan error, 1)
		go func() {
			_, err := h.tryHelm(ctx, "install", "--create-namespace", "app", h.repository.URL+"/app-1.0.0.tgz")
			done <- err
		}()
		h.awaitJob(ctx, "setup")
		password, writes := h.password(ctx), h.addOnWritesFromNow()
		p := h.install(ctx, h.chart("app", adopt))
		Eventually(ctx, p.summary).Should(beWaiting("ReleaseBusy", "pending-install"))
		Expect(writes()).To(BeEmpty())

		h.finishJob(ctx, "setup")
		Eventually(ctx, done).Should(Receive(Succeed()))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))
		Expect(h.password(ctx)).To(Equal(password))
	})

	It("recovers from an operation of the CLI that was cut off long ago", func(ctx context.Context) {
		h.publish("app", "1.0.0", settings)
		h.byHand(ctx, "1.0.0", "--set=colour=blue")
		records := storage.Init(driver.NewSecrets(corev1client.NewForConfigOrDie(h.cluster.Config(sandbox.AdminUser)).Secrets(h.name)))
		found, err := records.Get("app", 1)
		Expect(err).NotTo(HaveOccurred())
		record, _ := found.(*release.Release)
		record.Version, record.Info.Status, record.Info.LastDeployed = 2, "pending-upgrade", time.Now().Add(-time.Hour)
		Expect(records.Create(record)).To(Succeed())

		h.install(ctx, h.chart("app", `{values: "colour: red", options: {upgradeOptions: {maxHistory: 0}}}`, adopt)).awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 superseded, 2 failed, 3 deployed"))
	})

	It("is removed by the action Uninstall only with takeOwnership", func(ctx context.Context) {
		hook := asHook(configMap("hook", ""), "pre-delete")
		h.publish("app", "1.0.0", web, hook)
		h.byHand(ctx, "1.0.0")
		p := h.install(ctx, h.chart("app", `helmChartAction: Uninstall`))
		Eventually(ctx, p.summary).Should(beStalled("takeOwnership"))
		p.edit(ctx, withHelmCharts(h.chart("app", `helmChartAction: Uninstall`, adopt)))
		p.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(BeEmpty())
		Expect(h.live(web).lookUp(ctx)).To(beNotFound())
		Expect(h.live(hook).lookUp(ctx)).To(Succeed())
	})

	It("moves to another profile untouched", func(ctx context.Context) {
		h.publish("app", "1.0.0", web, randomSecret, asHook(chartJob("never"), "pre-delete,pre-upgrade"))
		old := h.install(ctx, h.chart("app"))
		old.awaitReady(ctx)
		uid, password := h.live(web).mustGet(ctx).GetUID(), h.password(ctx)
		heir := h.createProfile(ctx, "heir", withHelmCharts(h.chart("app")))
		Eventually(ctx, heir.summary).Should(beStalled("belongs to profile " + old.fullName))

		old.delete(ctx)
		old.awaitGone(ctx)
		heir.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))
		Expect(h.live(web).mustGet(ctx).GetUID()).To(Equal(uid))
		Expect(h.password(ctx)).To(Equal(password))
	})

	It("goes to a lower tier and comes back, with its record", func(ctx context.Context) {
		h.publish("app", "1.0.0", settings)
		base := h.install(ctx, h.chart("app", `values: "colour: red"`))
		base.awaitReady(ctx)
		override := h.createProfile(ctx, "override", withHelmCharts(h.chart("app", `values: "colour: blue"`)), func(spec *v1alpha1.ProfileSpec) { spec.Tier = 10 })
		override.awaitReady(ctx)
		Eventually(ctx, base.summary).Should(beStalled("belongs to profile " + override.fullName))
		h.awaitValue(ctx, "settings", "blue")
		h.expectHubAtRest(ctx)

		override.delete(ctx)
		override.awaitGone(ctx)
		base.awaitReady(ctx)
		h.awaitValue(ctx, "settings", "red")
		Expect(h.history(ctx, "app")).To(Equal("2 superseded, 3 deployed"))
		Expect(h.helm(ctx, "get", "values", "app")).To(ContainSubstring("colour: red"))
	})
})
