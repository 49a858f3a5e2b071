package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A slip in a manifest", func() {
	var w *world
	web := deployment("web", "web:1")

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("stalls if it misspells one of Mooring's annotations", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{annotated(configMap("precious", "1"), "mooring.dev/delte", "Never")})
		Eventually(ctx, p.summary).Should(beStalled("mooring.dev/delte is unknown", "mooring.dev/delete"))
	})

	It("asks for quotes around a number that must be a string", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{with(web, int64(1), "spec", "template", "spec", "hostname")})
		Eventually(ctx, p.summary).Should(beStalled("hostname", "needs quotes"))
	})

	It("is put right if it repeats a pull secret", func(ctx context.Context) {
		registry := map[string]any{"name": "registry"}
		p := w.deliver(ctx, "app", []string{with(web, []any{registry, registry}, "spec", "template", "spec", "imagePullSecrets")})
		p.awaitReady(ctx)
		Expect(p.summary(ctx)).To(HaveField("Status.Warnings", ConsistOf(ContainSubstring("imagePullSecrets has registry more than once"))))
	})
})
