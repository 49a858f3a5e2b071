package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = DescribeTableSubtree("Taking over the fields", func(install func(context.Context, live)) {
	var w *world
	web := deployment("web", "web:1")
	adopt := func(spec *v1alpha1.ProfileSpec) { spec.TakeOwnership = true }
	withoutB := strings.Replace(web, ", {name: B, value: b}", "", 1)

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("leaves the pod template and controllers' fields alone, and lets a later revision remove a field", func(ctx context.Context) {
		install(ctx, w.live(with(web, []any{"example.com/guard"}, "metadata", "finalizers")))
		w.live(web).patch(ctx, byController, `{spec: {template: {metadata: {annotations: {injected: kept}}}}}`)
		w.live(web).scaleAs(ctx, byAutoscaler, 3)
		before := w.live(web).mustGet(ctx)

		g := guardIn(ctx, w, []string{web}, adopt)
		Expect(w.live(web).get(ctx)).To(And(haveSpecOf(before), HaveField("GetUID()", before.GetUID())))
		g.expectSilence(ctx, web)
		g.upgrade(ctx, withoutB)

		Expect(w.live(web).get(ctx)).To(And(haveInContainer(HaveLen(1), "env"), haveAt(3, "spec", "replicas"),
			haveAt("kept", "spec", "template", "metadata", "annotations", "injected"), HaveField("GetFinalizers()", ConsistOf("example.com/guard"))))
		Expect(g.summary(ctx)).To(And(haveSeenNoDrift(), haveNoStandingDrift()))
	})

	It("removes what the manifest no longer has, but keeps a Service's address and a Secret's extra keys", func(ctx context.Context) {
		login, front := secret("login", "declared"), service("front")
		for _, document := range []string{web, front, with(login, "x", "stringData", "extra")} {
			install(ctx, w.live(document))
		}
		before := w.live(front).mustGet(ctx)

		guardIn(ctx, w, []string{withoutB, front, login}, adopt)

		Expect(w.live(web).get(ctx)).To(haveInContainer(HaveLen(1), "env"))
		Expect(w.live(front).get(ctx)).To(haveSpecOf(before))
		Expect(w.live(login).get(ctx)).To(haveAt("eA==", "data", "extra"))
	})
},
	Entry("of client-side apply", func(ctx context.Context, l live) {
		l.declared.SetAnnotations(map[string]string{corev1.LastAppliedConfigAnnotation: "{}"})
		l.create(ctx, "kubectl-client-side-apply")
	}),
	Entry("of Helm", func(ctx context.Context, l live) {
		l.declared.SetAnnotations(map[string]string{"meta.helm.sh/release-name": "app"})
		l.create(ctx, "helm")
	}),
	Entry("of server-side apply", func(ctx context.Context, l live) { l.applyAs(ctx, "kustomize-controller") }),
)
