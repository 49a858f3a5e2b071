package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("A check with a featureID", func() {
	var w *world
	const content = `policyRefs: [{kind: ConfigMap, name: plain}], kustomizationRefs: [{kind: ConfigMap, name: built}]`
	const signalled = `name: signal, version: v1, kind: ConfigMap, namespace: $NS, evaluateCEL: [{name: go, rule: 'resource.data.key == "go"'}],
		labelFilters: [{key: signal, operation: Has}]`
	signal := func(value string) string {
		return with(configMap("signal", value), "yes", "metadata", "labels", "signal")
	}
	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		w.storeKustomization(ctx, "built", fileSet{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("built", "1")})
	})

	It("holds back that feature alone, so that it can wait for another", func(ctx context.Context) {
		w.setSource(ctx, "plain", signal("wait"))
		p := w.profileFromYAML(ctx, `{%s, preDeployChecks: [{featureID: Kustomize, %s}]}`, content, signalled)
		Eventually(ctx, w.keyOf("signal")).Should(Equal("wait"))
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonCheckFailed, "(Kustomize)"))
		Expect(w.live(configMap("built", "")).lookUp(ctx)).To(beNotFound())
		w.setSource(ctx, "plain", signal("go"))
		p.awaitReady(ctx)
		Expect(w.keyOf("built")(ctx)).To(Equal("1"))
	})

	It("keeps that feature, enforced, while the others are withdrawn", func(ctx context.Context) {
		w.setSource(ctx, "plain", signal("wait"))
		p := w.profileFromYAML(ctx, `{%s, preDeleteChecks: [{featureID: Kustomize, %s}]}`, content, signalled)
		p.awaitWatched(ctx)
		blocker := w.live(with(signal("wait"), "blocker", "metadata", "name"))
		blocker.create(ctx, "someone")
		p.delete(ctx)
		Eventually(ctx, w.live(signal("")).lookUp).Should(beNotFound())
		w.proveEnforced(ctx, configMap("built", "1"))
		blocker.delete(ctx)
		p.awaitGone(ctx)
		Expect(w.live(configMap("built", "")).lookUp(ctx)).To(beNotFound())
	})

	It("does not prune an object that moves into the feature which waits", func(ctx context.Context) {
		w.setSource(ctx, "plain", signal("go"), configMap("mover", "1"))
		p := w.profileFromYAML(ctx, `{%s, preDeployChecks: [{featureID: Kustomize, %s}]}`, content, signalled)
		p.awaitWatched(ctx)
		w.live(with(signal("wait"), "blocker", "metadata", "name")).create(ctx, "someone")
		w.storeKustomization(ctx, "built-2", fileSet{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("mover", "2")})
		w.setSource(ctx, "plain-2", signal("go"), configMap("added", ""))
		p.amendSpec(ctx, `{policyRefs: [{kind: ConfigMap, name: plain-2}], kustomizationRefs: [{kind: ConfigMap, name: built-2}]}`)
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonCheckFailed))
		w.proveEnforced(ctx, configMap("mover", "1"))
		Expect(w.live(configMap("added", "")).lookUp(ctx)).To(beNotFound())
	})

	It("holds back everything if the profile has no such feature", func(ctx context.Context) {
		w.setSource(ctx, "plain", signal("go"))
		p := w.profileFromYAML(ctx, `{%s, preDeployChecks: [{featureID: Helm, %s}]}`, content, signalled)
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonCheckFailed, "(Helm)"))
		Expect(w.live(signal("")).lookUp(ctx)).To(beNotFound())
	})
})
