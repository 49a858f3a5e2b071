package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

var _ = Describe("A template", func() {
	const fromApp = `policyRefs: [{kind: ConfigMap, name: app}]`
	var w *world
	reading := func(ctx context.Context, pipeline, ref string) *profile {
		GinkgoHelper()
		w.storeTemplate(ctx, "app", templateShowing("first", pipeline))
		return w.profileFromYAML(ctx, `{%s, templateResourceRefs: [{identifier: it, %s}]}`, fromApp, ref)
	}

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("sees each cluster, and follows its labels and data", func(ctx context.Context) {
		w.register(ctx, box.Clusters[1], "two")
		w.storeTemplate(ctx, "app", templateShowing("first", `list .Cluster.metadata.name (dig "zone" "-" .Cluster.metadata.labels) (dig "data" "size" "-" .Cluster.spec) | join " "`))
		w.profileFromYAML(ctx, fromApp)
		Eventually(ctx, w.keyOf("first")).Should(Equal("one - -"))

		w.setClusterLabel(ctx, "one", "zone", "east")
		Eventually(ctx, w.keyOf("first")).Should(Equal("one east -"))
		w.registered("two").patch(ctx, `{spec: {data: {size: large}}}`)
		Eventually(ctx, w.keyOn(box.Clusters[1], "first")).Should(Equal("two - large"))
	})

	It("is one only while its source is annotated", func(ctx context.Context) {
		const action = "{{ .Cluster.metadata.name }}"
		files := fileSet{"a.yaml": configMap("first", action)}
		w.storeFiles(ctx, v1alpha1.KindSecret, "app", files)
		w.profileFromYAML(ctx, `policyRefs: [{kind: Secret, name: app}]`)
		for _, annotation := range []string{v1alpha1.TemplateAnnotation, "projectsveltos.io/template"} {
			Eventually(ctx, w.keyOf("first")).Should(Equal(action))
			w.storeFiles(ctx, v1alpha1.KindSecret, "app", files, annotation)
			Eventually(ctx, w.keyOf("first")).Should(Equal("one"))
			w.storeFiles(ctx, v1alpha1.KindSecret, "app", files)
		}
	})

	DescribeTable("is not what a source asks for with", func(ctx context.Context, annotation string) {
		w.storeFiles(ctx, v1alpha1.KindConfigMap, "app", fileSet{"a.yaml": configMap("first", "1")}, annotation)
		Eventually(ctx, w.profileFromYAML(ctx, fromApp).summary).Should(beStalled(annotation + " is not supported"))
	},
		Entry(nil, "projectsveltos.io/lua"),
		Entry(nil, "projectsveltos.io/subresources"),
	)

	It("names a source for each cluster", func(ctx context.Context) {
		w.setSource(ctx, "one-small", configMap("first", "small"))
		w.setSource(ctx, "one-large", configMap("first", "large"))
		w.setClusterLabel(ctx, "one", "size", "small")
		w.profileFromYAML(ctx, `policyRefs: [{kind: ConfigMap, namespace: "{{ .ClusterNamespace }}", name: "{{ .ClusterName }}-{{ .Cluster.metadata.labels.size }}"}]`)
		Eventually(ctx, w.keyOf("first")).Should(Equal("small"))

		w.setClusterLabel(ctx, "one", "size", "large")
		Eventually(ctx, w.keyOf("first")).Should(Equal("large"))
	})

	It("follows an object on the hub, and keeps its render while that is missing", func(ctx context.Context) {
		p := reading(ctx, `.MgmtResources.it.data.key | b64dec`, `resource: {kind: Secret, name: "for-{{ .ClusterName }}"}`)
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonSourceMissing, "Secret "+w.name+"/for-one"))

		for _, value := range []string{"first value", "second value"} {
			w.storeFiles(ctx, v1alpha1.KindSecret, "for-one", fileSet{"key": value})
			Eventually(ctx, w.keyOf("first")).Should(Equal(value))
		}

		w.liveOn(box.Management, secret("for-one", "")).delete(ctx)
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonSourceMissing))
		w.proveEnforced(ctx, configMap("first", "second value"))
	})

	It("does without an optional object, here one without a namespace, until it comes", func(ctx context.Context) {
		reading(ctx, `hasKey .MgmtResources "it"`, `optional: true, resource: {kind: Namespace, name: $NS-late}`)
		Eventually(ctx, w.keyOf("first")).Should(Equal("false"))

		w.liveOn(box.Management, namespace("$NS-late")).create(ctx, "someone")
		Eventually(ctx, w.keyOf("first")).Should(Equal("true"))
	})

	It("sees only watchFields, whose keys may have dots", func(ctx context.Context) {
		w.storeFiles(ctx, v1alpha1.KindSecret, "input", fileSet{"ca.crt": "1", "tls.key": "1"})
		reading(ctx, `.MgmtResources.it.data | toJson`, `watchFields: [data.ca.crt], resource: {kind: Secret, name: input}`)
		Eventually(ctx, w.keyOf("first")).Should(Equal(`{"ca.crt":"MQ=="}`))

		w.storeFiles(ctx, v1alpha1.KindSecret, "input", fileSet{"ca.crt": "2", "tls.key": "2"})
		Eventually(ctx, w.keyOf("first")).Should(Equal(`{"ca.crt":"Mg=="}`))
	})

	DescribeTable("is not run again for a change of status", func(ctx context.Context, option string) {
		Eventually(box.Management.Apply).WithContext(ctx).WithArguments([]byte(w.expand(widgetCRD + "\n---\n" + widget("input", 1)))).Should(HaveLen(2))
		input := w.liveOn(box.Management, widget("input", 1))
		w.storeTemplate(ctx, "app", templateShowing("drawn", `print .MgmtResources.part.spec.size (randAlpha 20)`))
		w.storeTemplate(ctx, "witness", templateShowing("witness", `dig "status" "phase" "none" .MgmtResources.whole`))
		w.profileFromYAML(ctx, `{policyRefs: [{kind: ConfigMap, name: app}, {kind: ConfigMap, name: witness}],
  templateResourceRefs: [{identifier: whole, %[1]s}, {identifier: part, %[1]s, %[2]s}]}`,
			"resource: {apiVersion: $NS.example.com/v1, kind: Widget, name: input}", option).awaitReady(ctx)
		drawn := w.live(configMap("drawn", "")).mustGet(ctx)

		input.writeStatusAs(ctx, "operator", `{"phase": "running"}`)
		Eventually(ctx, w.keyOf("witness")).Should(Equal("running"))
		Consistently(ctx, w.live(configMap("drawn", "")).get).Should(Equal(drawn))

		input.patch(ctx, sandbox.AdminUser, `{spec: {size: 2}}`)
		Eventually(ctx, w.keyOf("drawn")).Should(HavePrefix("2"))
	},
		Entry("under ignoreStatusChanges", "ignoreStatusChanges: true"),
		Entry("outside watchFields", "watchFields: [spec.size]"),
	)

	It("chooses a Route or an Ingress by what each cluster serves, and again when a CRD arrives", func(ctx context.Context) {
		const route = `{apiVersion: $NS.example.com/v1, kind: Route, metadata: {name: web, namespace: $NS}}`
		const ingress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, namespace: $NS, annotations: {mooring.dev/wait: "false"}},
  spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`
		w.register(ctx, box.Clusters[1], "two")
		w.storeTemplate(ctx, "app", templateShowing("version", ".Capabilities.KubeVersion.Version")+"---\n"+
			`{{ if .Capabilities.APIVersions.Has "$NS.example.com/v1/Route" }}`+route+`{{ else }}`+ingress+`{{ end }}`)
		p := w.profileFromYAML(ctx, fromApp)
		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		Expect(w.keyOf("version")(ctx)).To(HavePrefix("v1."))
		Expect(w.live(ingress).lookUp(ctx)).To(Succeed())

		_, err := w.cluster.Apply(ctx, []byte(w.expand(strings.NewReplacer("widgets", "routes", "Widget", "Route").Replace(widgetCRD))))
		Expect(err).NotTo(HaveOccurred())

		Eventually(ctx, w.live(route).lookUp).Should(Succeed())
		Eventually(ctx, w.live(ingress).lookUp).Should(beNotFound())
		Expect(w.liveOn(box.Clusters[1], ingress).lookUp(ctx)).To(Succeed())
	})

	It("draws a password for each cluster, which holds through other edits, repairs and restarts", func(ctx context.Context) {
		w.register(ctx, box.Clusters[1], "two")
		w.storeTemplate(ctx, "app", templateShowing("in-yaml", "randAlphaNum 24"))
		w.storeKustomization(ctx, "values", kustomizationOf(configMap("in-values", "{{ .Password }}")))
		w.storeKustomization(ctx, "built", kustomizationOf(configMap("in-build", "{{ randAlphaNum 24 }}")))
		w.setSource(ctx, "other", configMap("other", "1"))
		p := w.profileFromYAML(ctx, `{policyRefs: [{kind: ConfigMap, name: app}, {kind: ConfigMap, name: other}], kustomizationRefs: [
  {kind: ConfigMap, name: values, values: {Password: "{{ randAlphaNum 24 }}"}}, {kind: ConfigMap, name: built, values: {A: a}}]}`)
		names := []string{"in-yaml", "in-values", "in-build"}
		passwords := func(ctx context.Context) (map[string]bool, error) {
			all := map[string]bool{}
			for _, cluster := range box.Clusters {
				for _, name := range names {
					password, err := w.keyOn(cluster, name)(ctx)
					if err != nil {
						return nil, err
					}
					all[password] = true
				}
			}
			return all, nil
		}
		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		drawn, err := passwords(ctx)
		Expect(drawn, err).To(HaveLen(6))

		for _, round := range []string{"before", "after"} {
			w.setClusterLabel(ctx, "one", "round", round)
			w.setSource(ctx, "other", configMap("other", round))
			for _, cluster := range box.Clusters {
				Eventually(ctx, w.keyOn(cluster, "other")).Should(Equal(round))
			}
			p.awaitWatched(ctx)
			for _, name := range names {
				w.live(configMap(name, "")).delete(ctx)
			}
			Eventually(ctx, passwords).Should(Equal(drawn))
			if round == "before" {
				restartHub()
			}
		}
	})

	DescribeTable("that fails changes nothing, and tells no secret", func(ctx context.Context, text, complaint string) {
		const password = "hunter2-hunter2"
		w.storeFiles(ctx, v1alpha1.KindSecret, "input", fileSet{"key": password})
		p := reading(ctx, `"good"`, `resource: {kind: Secret, name: input}`)
		p.awaitWatched(ctx)
		writes := w.addOnWritesFromNow()

		w.storeTemplate(ctx, "app", configMap("first", "edited")+"\n---\n"+strings.ReplaceAll(text, "SECRET", "(b64dec .MgmtResources.it.data.key)"))

		Eventually(ctx, p.get).Should(beStalled(v1alpha1.ReasonInvalidSource, "ConfigMap "+w.name+"/app, a.yaml", complaint))
		Expect(writes()).To(BeEmpty())
		p.expectUntold(ctx, password)
	},
		Entry("on a missing key", `{{ .Cluster.spec.nothing }}`, "nothing"),
		Entry("on its syntax", `{{ if }}`, "line 3"),
		Entry("on env", `{{ env "MOORING_UNSET" }}`, `"env" not defined`),
		Entry("on expandenv", `{{ expandenv "$MOORING_UNSET" }}`, `"expandenv" not defined`),
		Entry("on getHostByName", `{{ getHostByName "localhost" }}`, `"getHostByName" not defined`),
		Entry("with the secret as its reason", `{{ fail SECRET }}`, "line 3"),
		Entry("to print YAML", `a: *{{ SECRET }}`, "document 2"),
		Entry("to print an apiVersion", `{apiVersion: "a/b/{{ SECRET }}", kind: ConfigMap, metadata: {name: a}}`, "apiVersion"),
		Entry("to print a known annotation value", `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {mooring.dev/apply: {{ SECRET }} }}}`, "mooring.dev/apply"),
	)

	DescribeTable("lets no refusal by the API server tell a secret that came", func(ctx context.Context, spec string) {
		const password = "hunter2-hunter2"
		typed := func(value string) string { return with(service("web"), value, "spec", "type") }
		w.storeFiles(ctx, v1alpha1.KindSecret, "input", fileSet{"key": password})
		w.storeFiles(ctx, v1alpha1.KindSecret, "patch", fileSet{"a": `{patch: "{spec: {type: ` + password + `}}", target: {kind: Service}}`})
		w.storeTemplate(ctx, "template", typed("{{ b64dec .MgmtResources.it.data.key }}"))
		w.storeKustomization(ctx, "built", kustomizationOf(typed("{{ .key }}")))
		w.setSource(ctx, "plain", service("web"))

		p := w.profileFromYAML(ctx, "{%s}", spec)

		Eventually(ctx, p.get).Should(beStalled("spec.type"))
		p.expectUntold(ctx, password)
	},
		Entry("through templateResourceRefs", `policyRefs: [{kind: ConfigMap, name: template}], templateResourceRefs: [{identifier: it, resource: {kind: Secret, name: input}}]`),
		Entry("through valuesFrom", `kustomizationRefs: [{kind: ConfigMap, name: built, valuesFrom: [{kind: Secret, name: input}]}]`),
		Entry("through patchesFrom", `policyRefs: [{kind: ConfigMap, name: plain}], patchesFrom: [{kind: Secret, name: patch}]`),
	)
})
