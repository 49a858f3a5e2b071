package integration

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("Rendering a chart", func() {
	var h *helmWorld
	BeforeEach(func(ctx context.Context) { h = newHelmWorld(ctx) })

	It("lays inline, plain and templated values over the defaults", func(ctx context.Context) {
		h.publishWith("app", "1.0.0", map[string]string{"values.yaml": "{a: chart, b: chart, c: chart, d: chart, e: chart}"},
			templatedConfig("settings", `list .Values.a (tpl .Values.b .) .Values.c .Values.d .Values.e | toJson`))
		h.putOnHub(ctx, annotated(with(configMap("templated", ""), "d: '{{ .Cluster.metadata.name }}'", "data", "key"), v1alpha1.TemplateAnnotation, "true"))
		h.putOnHub(ctx, secret("plain", "{c: '{{ plain }}', d: plain}"))
		chart := h.chart("app", `valuesFrom: [{kind: ConfigMap, name: templated}, {kind: Secret, name: plain}, {kind: Secret, name: missing, optional: true}]`)
		chart.ReleaseName = "app-{{ .Cluster.metadata.name }}"
		chart.Values = `{b: '{{ "{{ .Release.Name }}" }}', c: inline, d: inline, e: null}`
		h.install(ctx, chart)
		h.awaitValue(ctx, "settings", `["chart","app-one","{{ plain }}","one",null]`)

		h.liveOn(box.Management, secret("plain", "")).patch(ctx, byHand, `{stringData: {key: "c: edited"}}`)
		h.awaitValue(ctx, "settings", `["chart","app-one","edited","one",null]`)
	})

	DescribeTable("starts an upgrade's values from", func(ctx context.Context, options, expected string) {
		settings := templatedConfig("settings", `list .Values.a .Values.b .Values.c | join " "`)
		h.publishWith("app", "1.0.0", map[string]string{"values.yaml": "{a: one, b: one, c: one}"}, settings)
		h.publishWith("app", "2.0.0", map[string]string{"values.yaml": "{a: two, b: two, c: two}"}, settings)
		p := h.install(ctx, h.chart("app", `values: "b: old"`))
		p.awaitReady(ctx)
		p.edit(ctx, withHelmCharts(h.chart("app", `{chartVersion: 2.0.0, values: "c: new", options: {upgradeOptions: `+options+`}}`)))
		h.awaitValue(ctx, "settings", expected)
	},
		Entry("the new chart with resetValues", `{resetValues: true, reuseValues: true}`, "two two new"),
		Entry("the last release with reuseValues", `{reuseValues: true}`, "one old new"),
		Entry("both with resetThenReuseValues", `{resetThenReuseValues: true}`, "two old new"),
	)

	It("gives numbers, strings and subcharts the meaning that the CLI does", func(ctx context.Context) {
		const values = `{a: "0999991", b: "004", c: "yes", d: 1000000, e: 9007199254740993, f: yes, g: 004, global: {h: 1.50}, unwanted: {enabled: false}}`
		const gear = `
apiVersion: $NS.example.com/v1
kind: Widget
metadata:
  name: {{ .Release.Name }}
  annotations:
spec:
  whole: {{ toJson .Values }}
  yaml: {{ toYaml .Values | nindent 4 }}
  bare: [{{ .Values.a }}, {{ .Values.b }}, {{ .Values.c }}, {{ .Values.d }}, {{ .Values.e }}, 0644, 2024-01-01]
  quoted: [{{ quote .Values.d }}, {{ quote .Values.e }}, {{ quote (int64 .Values.e) }}]
  cluster: [{{ .Capabilities.KubeVersion }}, {{ quote .Capabilities.KubeVersion.Minor }}, {{ has "apps/v1" (deepCopy .).Capabilities.APIVersions }}]
  file: {{ .Files.Get "files/a.txt" }}`
		h.publishWith("app", "1.0.0", map[string]string{
			"Chart.yaml":                       "{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: unwanted, version: 1.0.0, condition: unwanted.enabled}]}",
			"charts/unwanted/Chart.yaml":       "{apiVersion: v2, name: unwanted, version: 1.0.0}",
			"charts/unwanted/templates/a.yaml": `{{ fail "it is disabled" }}`,
			"crds/widgets.yaml":                widgetCRD,
			"files/a.txt":                      "text",
		}, gear)
		chart := h.chart("app", `releaseName: ours`)
		chart.Values = values
		h.install(ctx, chart).awaitReady(ctx)
		file := filepath.Join(h.home, "values.yaml")
		Expect(os.WriteFile(file, []byte(values), 0o600)).To(Succeed())
		h.byHand(ctx, "1.0.0", "--values", file, "--skip-crds")
		Expect(h.live(widget("ours", 0)).mustGet(ctx).Object["spec"]).To(Equal(h.live(widget("app", 0)).mustGet(ctx).Object["spec"]))
	})

	It("keeps the notes of subcharts with subNotes", func(ctx context.Context) {
		h.publishWith("app", "1.0.0", map[string]string{
			"charts/sub/Chart.yaml": "{apiVersion: v2, name: sub, version: 1.0.0}", "charts/sub/templates/NOTES.txt": "From below",
		}, configMap("settings", ""))
		p := h.install(ctx, h.chart("app"))
		p.awaitReady(ctx)
		Expect(h.helm(ctx, "get", "notes", "app")).NotTo(ContainSubstring("From below"))
		p.edit(ctx, withHelmCharts(h.chart("app", `options: {upgradeOptions: {subNotes: true}}`)))
		p.awaitReady(ctx)
		Expect(h.helm(ctx, "get", "notes", "app")).To(ContainSubstring("From below"))
	})

	It("happens again only when an answer about the cluster changes", func(ctx context.Context) {
		h.publish("asks", "1.0.0", templatedConfig("widgets", `.Capabilities.APIVersions.Has "$NS.example.com/v1/Widget"`))
		h.publish("other", "1.0.0", randomSecret, templatedConfig("apps", `.Capabilities.APIVersions.Has "apps/v1"`))
		p := h.install(ctx, h.chart("other"), h.chart("asks"))
		p.awaitReady(ctx)
		h.awaitValue(ctx, "apps", "true")
		h.awaitValue(ctx, "widgets", "false")

		h.live(widgetCRD).create(ctx, byHand)
		h.awaitValue(ctx, "widgets", "true")
		h.awaitHistory(ctx, "asks", "1 superseded, 2 deployed")
		Expect(h.history(ctx, "other")).To(Equal("1 deployed"))
	})

	It("counts an aggregated API as served while it is down", func(ctx context.Context) {
		api := h.live(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.$NS.example.com},
  spec: {group: $NS.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: $NS, name: missing}}}`)
		h.publish("app", "1.0.0", templatedConfig("listed", `has "$NS.example.com/v1" .Capabilities.APIVersions`))
		api.create(ctx, byHand)
		DeferCleanup(api.delete)
		Eventually(ctx, api.get).Should(haveAt("False", "status", "conditions", "0", "status"))
		h.install(ctx, h.chart("app"))
		h.awaitValue(ctx, "listed", "true")
	})

	It("fails until the cluster serves what the chart demands", func(ctx context.Context) {
		h.publish("app", "1.0.0", `{{ if not (.Capabilities.APIVersions.Has "$NS.example.com/v1") }}{{ fail "install the CRDs first" }}{{ end }}`, widget("gear", 1))
		p := h.install(ctx, h.chart("app"))
		Eventually(ctx, p.summary).Should(beStalled("install the CRDs first"))
		h.live(widgetCRD).create(ctx, byHand)
		p.awaitReady(ctx)
	})

	It("downloads once for all clusters, and shares no password or lookup", func(ctx context.Context) {
		h.register(ctx, box.Clusters[1], "two")
		h.publish("random", "1.0.0", randomSecret)
		h.publish("looks", "1.0.0", templatedConfig("uid", `(lookup "v1" "Namespace" "" "kube-system").metadata.uid`))
		h.publish("pure", "1.0.0", configMap("settings", ""))
		p := h.install(ctx, h.chart("random"), h.chart("looks"), h.chart("pure"))
		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		Expect(h.repository.Count(".tgz")).To(Equal(3))
		Expect(h.liveOn(box.Clusters[1], secret("password", "")).get(ctx)).To(haveAt(Not(Equal(h.password(ctx))), "data"))
		for _, cluster := range box.Clusters {
			uid := h.liveOn(cluster, namespace("kube-system")).mustGet(ctx).GetUID()
			Expect(h.liveOn(cluster, configMap("uid", "")).get(ctx)).To(haveAt(string(uid), "data", "key"))
		}
	})

	DescribeTable("applies patches and driftExclusions", func(ctx context.Context, strategy, inHook string) {
		h.publish("app", "1.0.0", templatedConfig("settings", `"chart"`)+"  free: chart", asHook(configMap("hook", "chart"), "pre-install"))
		p := h.createProfile(ctx, "charts", withHelmCharts(h.chart("app", `options: {postRenderStrategy: `+strategy+`}`)), excludingPaths("/data/free"),
			func(spec *v1alpha1.ProfileSpec) {
				spec.Patches = []v1alpha1.Patch{{Patch: `[{op: replace, path: /data/key, value: patched}]`, Target: &v1alpha1.Target{Kind: "ConfigMap"}}}
			})
		p.awaitWatched(ctx)
		h.awaitValue(ctx, "hook", inHook)
		Expect(h.helm(ctx, "get", "manifest", "app")).To(ContainSubstring("key: patched"))
		h.live(configMap("settings", "")).patch(ctx, byHand, `{data: {key: mine, free: mine}}`)
		Eventually(ctx, h.live(configMap("settings", "")).get).Should(haveAt(map[string]any{"key": "patched", "free": "mine"}, "data"))
	}, Entry("to hooks too", "combined", "patched"), Entry("but not to hooks with nohooks", "nohooks", "chart"))

	It("previews an install and an upgrade without a write", func(ctx context.Context) {
		h.publish("app", "1.0.0", configMap("settings", "before"), service("old"), asHook(configMap("hook", ""), "pre-install"))
		h.publish("app", "2.0.0", configMap("settings", "after"))
		writes := h.addOnWritesFromNow()
		p := h.createProfile(ctx, "charts", withHelmCharts(h.chart("app")), syncingBy(v1alpha1.SyncDryRun))
		p.awaitReady(ctx)
		Expect(p.currentStatus(ctx).Preview).To(And(HaveField("Create", BeEquivalentTo(2)),
			HaveField("Changes", ContainElement(HaveField("Detail", "install as revision 1\npre-install hook: ConfigMap hook")))))
		Expect(writes()).To(HaveEach(HaveField("URI", ContainSubstring("dryRun=All"))))

		p.edit(ctx, syncingBy(v1alpha1.SyncDriftDetection))
		p.awaitReady(ctx)
		writes = h.addOnWritesFromNow()
		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) {
			spec.SyncMode, spec.HelmCharts[0].ChartVersion = v1alpha1.SyncDryRun, "2.0.0"
		})
		p.awaitReady(ctx)
		Expect(p.currentStatus(ctx).Preview.Changes).To(ConsistOf(
			HaveField("Detail", "upgrade as revision 2"), HaveField("Detail", `~ data.key: "before" -> "after"`), HaveField("Operation", "Delete")))
		Expect(writes()).To(HaveEach(HaveField("URI", ContainSubstring("dryRun=All"))))
	})

	It("refuses a record that is too large before it writes", func(ctx context.Context) {
		noise := make([]byte, 900<<10)
		_, _ = rand.Read(noise)
		h.publishWith("app", "1.0.0", map[string]string{"files/noise": base64.StdEncoding.EncodeToString(noise)}, configMap("settings", ""))
		Eventually(ctx, h.install(ctx, h.chart("app")).summary).Should(beStalled("its record would take"))
		Expect(h.live(namespace("$NS")).lookUp(ctx)).To(beNotFound())
	})

	It("checks values against the schema, and follows no reference out of it", func(ctx context.Context) {
		const nothingFits = `{"not": {}, "definitions": {"a": false}}`
		file, address := filepath.Join(h.home, "outside.json"), h.repository.Put("outside.json", []byte(nothingFits))
		Expect(os.WriteFile(file, []byte(nothingFits), 0o600)).To(Succeed())
		h.publishWith("app", "1.0.0", map[string]string{"values.yaml": "{a: 1, b: 1, c: 1}", "values.schema.json": fmt.Sprintf(`{
			"definitions": {"count": {"type": "integer"}},
			"properties": {"a": {"$ref": "file://%s"}, "b": {"$ref": %q}, "c": {"$ref": "%[2]s#/definitions/a"}, "size": {"$ref": "#/definitions/count"}}}`, file, address),
		}, templatedConfig("settings", ".Values.size"))
		p := h.install(ctx, h.chart("app", `values: "size: 1"`))
		p.awaitReady(ctx)
		Expect(h.repository.Count("outside.json")).To(BeZero())

		p.edit(ctx, withHelmCharts(h.chart("app", `values: "size: large"`)))
		Eventually(ctx, p.summary).Should(beStalled("do not fit the schema", "/size"))
		p.edit(ctx, withHelmCharts(h.chart("app", `{values: "size: large", options: {skipSchemaValidation: true}}`)))
		h.awaitValue(ctx, "settings", "large")
	})

	Describe("shows no value", func() {
		const marker, number = "Value_Marker_4711", "47110815"
		values := fmt.Sprintf(`values: "{text: %s, pin: %s}"`, marker, number)

		JustAfterEach(func(ctx context.Context) {
			var summaries v1alpha1.ClusterSummaryList
			var events corev1.EventList
			Expect(box.Management.Client.List(ctx, &summaries, client.InNamespace(h.name))).To(Succeed())
			Expect(box.Management.Client.List(ctx, &events)).To(Succeed())
			inventories, err := h.listInventories(ctx)
			Expect(err).NotTo(HaveOccurred())
			shown, err := yaml.Marshal([]any{summaries, events, inventories})
			Expect(err).NotTo(HaveOccurred())
			for _, form := range []string{marker, base64.StdEncoding.EncodeToString([]byte(marker)), number, "4.7110815"} {
				Expect(string(shown) + hub.Log.Text()).NotTo(ContainSubstring(form))
			}
		})

		DescribeTable("in an error", func(ctx context.Context, document, complaint string) {
			h.publish("app", "1.0.0", document)
			Eventually(ctx, h.install(ctx, h.chart("app", values)).summary).Should(beStalled(complaint))
		},
			Entry("of a template", `{{ fail (print "bad: " .Values.text (b64enc .Values.text) " " .Values.pin " " (int .Values.pin)) }}`, "bad: "),
			Entry("of the API server", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, labels: {b: '{{ .Values.text }}!{{ int .Values.pin }}'}}}", "metadata.labels"),
			Entry("of a hook", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, annotations: {helm.sh/hook: pre-install}, labels: {b: '{{ .Values.text }}!'}}}", "is refused"),
		)

		DescribeTable("in the preview of its removal", func(ctx context.Context, installedByHand bool) {
			h.publishWith("app", "1.0.0", map[string]string{"values.yaml": "text: default"}, templatedConfig("settings", ".Values.text"))
			p := h.install(ctx)
			if installedByHand {
				h.byHand(ctx, "1.0.0", "--set=text="+marker)
			} else {
				p.edit(ctx, withHelmCharts(h.chart("app", values)))
				p.awaitReady(ctx)
			}
			p.edit(ctx, func(spec *v1alpha1.ProfileSpec) {
				spec.SyncMode, spec.TakeOwnership, spec.HelmCharts = v1alpha1.SyncDryRun, true, []v1alpha1.HelmChart{h.chart("app")}
			})
			Eventually(ctx, p.get).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue))
			Expect(p.currentStatus(ctx).Preview.Changes).To(ContainElement(HaveField("Detail", ContainSubstring(`data.key: *** -> "default"`))))
		}, Entry("from the profile", false), Entry("from a release of the CLI", true))
	})
})
