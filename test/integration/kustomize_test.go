package integration

import (
	"context"
	"maps"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/servers"
)

func kustomizationOf(documents string) fileSet {
	return fileSet{"kustomization.yaml": "resources: [a.yaml]", "a.yaml": documents}
}

var _ = Describe("A kustomization", func() {
	const fromArchive = `kustomizationRefs: [{kind: ConfigMap, name: app}]`
	var w *world
	overlays := fileSet{
		"base/kustomization.yaml":  "resources: [a.yaml]",
		"base/a.yaml":              configMap("settings", "base"),
		"prod/kustomization.yaml":  "{resources: [../base], namePrefix: prod-}",
		"extra/kustomization.yaml": "{apiVersion: kustomize.config.k8s.io/v1alpha1, kind: Component, resources: [b.yaml]}",
		"extra/b.yaml":             configMap("extra", "component"),
	}

	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })

	DescribeTable("is repaired after an edit and a deletion", func(ctx context.Context, placement v1alpha1.AgentSpec) {
		w.register(ctx, w.cluster, "one", func(r *sandbox.Registration) { r.Agent.Placement = placement.Placement })
		w.storeKustomization(ctx, "app", kustomizationOf(configMap("first", "1")))
		p := w.profileFromYAML(ctx, fromArchive)
		p.awaitWatched(ctx)

		w.proveEnforced(ctx, configMap("first", "1"))
		Eventually(ctx, p.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, causedBy("intruder")))
		w.live(configMap("first", "")).delete(ctx)
		Eventually(ctx, w.keyOf("first")).Should(Equal("1"))
	},
		Entry("with the agent in the cluster", v1alpha1.AgentSpec{Placement: v1alpha1.PlacementInCluster}),
		Entry("with the agent in the hub", v1alpha1.AgentSpec{Placement: v1alpha1.PlacementHub}),
	)

	Context("on one cluster", func() {
		BeforeEach(func(ctx context.Context) { w.register(ctx, w.cluster, "one") })

		It("follows its archive, and prunes what it drops", func(ctx context.Context) {
			w.storeKustomization(ctx, "app", kustomizationOf(configMap("first", "1")+"\n---\n"+configMap("second", "2")))
			w.profileFromYAML(ctx, fromArchive).awaitReady(ctx)
			Expect(w.keyOf("second")(ctx)).To(Equal("2"))

			w.storeKustomization(ctx, "app", kustomizationOf(configMap("first", "edited")))

			Eventually(ctx, w.keyOf("first")).Should(Equal("edited"))
			Eventually(ctx, w.live(configMap("second", "")).lookUp).Should(beNotFound())
		})

		It("may be the keys of a Secret", func(ctx context.Context) {
			w.storeFiles(ctx, v1alpha1.KindSecret, "app", kustomizationOf(configMap("first", "1")))
			w.profileFromYAML(ctx, `kustomizationRefs: [{kind: Secret, name: app}]`).awaitReady(ctx)
			Expect(w.keyOf("first")(ctx)).To(Equal("1"))
		})

		It("is built at a path in Git, with components, and both are templates", func(ctx context.Context) {
			repository := w.serveRepository(servers.Options{})
			repository.push(overlays)
			w.registered("one").patch(ctx, `{spec: {data: {stage: prod, feature: extra}}}`)
			w.profileFromYAML(ctx, `kustomizationRefs: [{%s, path: "./{{ .Cluster.spec.data.stage }}/", components: ["../{{ .Cluster.spec.data.feature }}"]}]`,
				repository.ref()).awaitReady(ctx)
			Expect(w.keyOf("prod-settings")(ctx)).To(Equal("base"))
			Expect(w.keyOf("prod-extra")(ctx)).To(Equal("component"))

			edited := maps.Clone(overlays)
			edited["base/a.yaml"] = configMap("settings", "edited")
			repository.push(edited)

			Eventually(ctx, w.keyOf("prod-settings")).Should(Equal("edited"))
		})

		It("moves namespaced objects to targetNamespace, once for each entry", func(ctx context.Context) {
			const role = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}}`
			w.storeKustomization(ctx, "app", kustomizationOf(configMap("first", "1")+"\n---\n"+role))
			w.profileFromYAML(ctx, `kustomizationRefs: [{kind: ConfigMap, name: app, targetNamespace: $NS-a}, {kind: ConfigMap, name: app, targetNamespace: $NS-b}]`).awaitReady(ctx)

			for _, target := range []string{"$NS-a", "$NS-b"} {
				Expect(w.live(with(configMap("first", ""), target, "metadata", "namespace")).lookUp(ctx)).To(Succeed())
			}
			Expect(w.live(role).lookUp(ctx)).To(Succeed())
			Expect(w.live(configMap("first", "")).lookUp(ctx)).To(beNotFound())
		})

		It("takes inline values, then templated ones, then plain ones, and follows each", func(ctx context.Context) {
			w.storeKustomization(ctx, "app", kustomizationOf(configMap("first", "{{ .A }} {{ .B }} {{ .C }}")))
			w.storeFiles(ctx, v1alpha1.KindSecret, "plain", fileSet{"C": "{{ plain }}"})
			w.storeFiles(ctx, v1alpha1.KindConfigMap, "for-one", fileSet{"B": "{{ .Cluster.kind }}", "C": "lost"}, v1alpha1.TemplateAnnotation)
			p := w.profileFromYAML(ctx, `kustomizationRefs: [{kind: ConfigMap, name: app, values: {A: "{{ .Cluster.metadata.name }}", B: lost, C: lost},
  valuesFrom: [{kind: Secret, name: plain}, {kind: ConfigMap, name: "for-{{ .ClusterName }}"}, {kind: ConfigMap, name: late, optional: true}]}]`)
			p.awaitReady(ctx)
			Expect(w.keyOf("first")(ctx)).To(Equal("one WorkloadCluster {{ plain }}"))

			w.storeFiles(ctx, v1alpha1.KindConfigMap, "late", fileSet{"A": "004"})
			Eventually(ctx, w.keyOf("first")).Should(Equal("004 WorkloadCluster {{ plain }}"))

			w.liveOn(box.Management, secret("plain", "")).delete(ctx)
			Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonSourceMissing, "Secret "+w.name+"/plain"))
			Expect(w.keyOf("first")(ctx)).To(Equal("004 WorkloadCluster {{ plain }}"))
		})

		It("is no template without values", func(ctx context.Context) {
			w.storeKustomization(ctx, "app", kustomizationOf(configMap("first", "{{ $labels.job }}")))
			w.profileFromYAML(ctx, fromArchive).awaitReady(ctx)
			Expect(w.keyOf("first")(ctx)).To(Equal("{{ $labels.job }}"))
		})

		It("may lack its source and its path if it is optional", func(ctx context.Context) {
			p := w.profileFromYAML(ctx, `kustomizationRefs: [{kind: ConfigMap, name: app, path: prod}]`)
			Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonSourceMissing))
			w.storeKustomization(ctx, "app", kustomizationOf(configMap("first", "1")))
			Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonSourceMissing, `"prod"`))

			p.amendSpec(ctx, `{kustomizationRefs: [{kind: ConfigMap, name: app, path: prod, optional: true}, {kind: Secret, name: none, optional: true}]}`)
			p.awaitReady(ctx)

			w.storeKustomization(ctx, "app", overlays)
			Eventually(ctx, w.keyOf("prod-settings")).Should(Equal("base"))
		})

		It("reads nothing outside its source", func(ctx context.Context) {
			outside := filepath.Join(GinkgoT().TempDir(), "outside.yaml")
			Expect(os.WriteFile(outside, []byte(w.expand(configMap("outside", "1"))), 0o600)).To(Succeed())
			files := servers.NewFiles(servers.Options{})
			DeferCleanup(files.Close)
			p := w.profileFromYAML(ctx, fromArchive)

			for _, resource := range []string{outside, "../../../.." + outside, files.Put("remote.yaml", []byte(w.expand(configMap("outside", "1"))))} {
				w.storeKustomization(ctx, "app", kustomizationOf(configMap("first", resource)))
				Eventually(ctx, w.keyOf("first")).Should(Equal(resource))
				p.awaitApplied(ctx)

				w.storeKustomization(ctx, "app", fileSet{"kustomization.yaml": "resources: ['" + resource + "']"})

				Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonInvalidSource, "ConfigMap "+w.name+"/app"))
				Expect(w.live(configMap("outside", "")).lookUp(ctx)).To(beNotFound())
				Expect(w.keyOf("first")(ctx)).To(Equal(resource))
			}
			Expect(files.Requests("")).To(BeEmpty())
		})
	})
})

var _ = Describe("Patches and extra metadata", func() {
	var w *world
	var p *profile
	setKey := func(value string) string {
		return `{patch: '[{op: replace, path: /data/key, value: "` + value + `"}]', target: {kind: ConfigMap}}`
	}
	expectBoth := func(ctx context.Context, value any, path ...string) {
		GinkgoHelper()
		for _, name := range []string{"plain", "built"} {
			Eventually(ctx, w.live(configMap(name, "")).get).Should(haveAt(value, path...))
		}
	}

	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		w.setSource(ctx, "plain", configMap("plain", "1"), deployment("web", "web:1"))
		w.storeKustomization(ctx, "built", kustomizationOf(configMap("built", "1")))
		p = w.profileFromYAML(ctx, `{policyRefs: [{kind: ConfigMap, name: plain}], kustomizationRefs: [{kind: ConfigMap, name: built}]}`)
		p.awaitReady(ctx)
	})

	DescribeTable("reach YAML and kustomizations when set alone, and leave when unset", func(ctx context.Context, field, value, expected string, path []string) {
		p.amendSpec(ctx, "{%s: %s}", field, value)
		expectBoth(ctx, expected, path...)

		p.amendSpec(ctx, "{%s: null}", field)
		expectBoth(ctx, Not(Equal(expected)), path...)
	},
		Entry("extraLabels", "extraLabels", `{team: "004"}`, "004", []string{"metadata", "labels", "team"}),
		Entry("extraAnnotations", "extraAnnotations", `{team: red}`, "red", []string{"metadata", "annotations", "team"}),
		Entry("a JSON 6902 patch that is a template", "patches", "["+setKey("{{ .Cluster.metadata.name }}")+"]", "one", []string{"data", "key"}),
		Entry("a merge patch", "patches", `[{patch: "{data: {more: x}}", target: {name: "plain|built"}}]`, "x", []string{"data", "more"}),
	)

	It("merge lists by key, in the object that the patch names, and follow an edit of the target alone", func(ctx context.Context) {
		const merge = `{patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: main, image: 'web:2'}]}}}}"}`
		p.amendSpec(ctx, `{patches: [%s, {patch: "{data: {key: patched}}", target: {name: plain}}]}`, merge)
		Eventually(ctx, w.live(deployment("web", "")).get).Should(And(haveInContainer("web:2", "image"), haveInContainer(HaveLen(2), "env")))
		Expect(w.keyOf("built")(ctx)).To(Equal("1"))

		p.amendSpec(ctx, `{patches: [%s, {patch: "{data: {key: patched}}", target: {name: built}}]}`, merge)
		Eventually(ctx, w.keyOf("built")).Should(Equal("patched"))
		Eventually(ctx, w.keyOf("plain")).Should(Equal("1"))
	})

	It("go inline, then templated, then plain, and follow their sources", func(ctx context.Context) {
		p.amendSpec(ctx, `{patches: [%s], patchesFrom: [{kind: Secret, name: last, optional: true}, {kind: ConfigMap, name: middle, optional: true}]}`, setKey("inline"))
		expectBoth(ctx, "inline", "data", "key")
		w.storeTemplate(ctx, "middle", setKey("{{ .Cluster.metadata.name }}"))
		expectBoth(ctx, "one", "data", "key")
		w.storeFiles(ctx, v1alpha1.KindSecret, "last", fileSet{"a": setKey("{{ plain }}")})
		expectBoth(ctx, "{{ plain }}", "data", "key")
	})

	DescribeTable("change nothing when they are at fault", func(ctx context.Context, spec, complaint string) {
		writes := w.addOnWritesFromNow()
		p.amendSpec(ctx, "{extraLabels: {a: b}, %s}", spec)
		Eventually(ctx, p.summary).Should(beStalled(complaint))
		Expect(writes()).To(BeEmpty())
	},
		Entry("a source that is missing", `patchesFrom: [{kind: ConfigMap, name: absent}]`, "/absent does not exist"),
		Entry("a source that holds no patch", `patchesFrom: [{kind: ConfigMap, name: plain}]`, "patchesFrom manifests.yaml"),
		Entry("a patch that does not fit", `patches: [{patch: "[{op: replace, path: /a/b, value: c}]", target: {name: built}}]`, "patches[0] does not fit"),
	)
})
