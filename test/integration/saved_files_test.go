package integration

import (
	"context"
	"encoding/binary"
	"strings"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("A file as people save it", func() {
	const (
		head   = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  namespace: $NS\n  name: "
		data   = "\ndata:\n  key: |\n    é\n    b\n"
		clean  = head + "first" + data + "---\n" + head + "second" + data
		asJSON = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "$NS", "name": "NAME"}, "data": {"key": "é\nb\n"}}`
		export = "\n  uid: 0b0e7b3c-52f1-4a0e-9a55-0d1c6f3f7a11\n  resourceVersion: \"77\"\n  creationTimestamp: \"2024-01-01T00:00:00Z\"\nstatus: {}"
		shared = `
apiVersion: v1
kind: List
items:
- &first
  apiVersion: v1
  kind: ConfigMap
  metadata: &meta {namespace: $NS, name: first}
  data: {key: "é\nb\n"}
- <<: *first
  metadata: {<<: *meta, name: second}
`
	)
	var w *world
	inUTF8 := func(text string) []byte { return []byte(text) }
	inUTF16 := func(text string) (encoded []byte) {
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			encoded = binary.LittleEndian.AppendUint16(encoded, unit)
		}
		return encoded
	}

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	DescribeTable("gives the same objects as a clean one, in YAML, a template and a kustomization, with a patch", func(ctx context.Context, text string, encode func(string) []byte) {
		in := func(suffix string) []byte { return encode(strings.ReplaceAll(text, "$NS", w.name+suffix)) }
		w.storeBytes(ctx, v1alpha1.KindConfigMap, "plain", map[string][]byte{"a": in("-plain")})
		w.storeBytes(ctx, v1alpha1.KindConfigMap, "template", map[string][]byte{"a": in("-template{{ print }}")}, v1alpha1.TemplateAnnotation)
		w.storeBytes(ctx, v1alpha1.KindConfigMap, "built", map[string][]byte{"a.yaml": in("-built"), "kustomization.yaml": encode("resources: [a.yaml]\r\n")})

		w.profileFromYAML(ctx, `{policyRefs: [{kind: ConfigMap, name: plain}, {kind: ConfigMap, name: template}], kustomizationRefs: [{kind: ConfigMap, name: built}],
  patches: [{patch: "{data: {patched: here}}", target: {name: second}}]}`).awaitReady(ctx)

		for _, namespace := range []string{"$NS-plain", "$NS-template", "$NS-built"} {
			for name, expected := range map[string]map[string]any{"first": {"key": "é\nb\n"}, "second": {"key": "é\nb\n", "patched": "here"}} {
				Expect(w.live(with(configMap(name, ""), namespace, "metadata", "namespace")).get(ctx)).To(haveAt(Equal(expected), "data"), namespace)
			}
		}
	},
		Entry("with CRLF and a BOM", "\ufeff"+strings.ReplaceAll(clean, "\n", "\r\n"), inUTF8),
		Entry("in UTF-16LE", strings.ReplaceAll(clean, "\n", "\r\n"), inUTF16),
		Entry("with comment-only documents and text after separators", "# a\n---\n"+strings.ReplaceAll(clean, "---\n", "--- # b\n# c\n---  \n")+"---\n", inUTF8),
		Entry("as a List with anchors and merge keys", shared, inUTF8),
		Entry("as concatenated JSON", strings.ReplaceAll(asJSON, "NAME", "first")+"\n"+strings.ReplaceAll(asJSON, "NAME", "second"), inUTF8),
		Entry("as kubectl get prints it", strings.ReplaceAll(clean, "\ndata:", export+"\ndata:"), inUTF8),
	)

	It("keeps types and digits through templates, values and patches", func(ctx context.Context) {
		const spec = `{a: "0999991", b: "004", c: "yes", d: 1000000, e: 9007199254740993}`
		numbers := func(name, spec string) string {
			return "apiVersion: $NS.example.com/v1\nkind: Widget\nmetadata: {name: " + name + ", namespace: $NS}\nspec: " + spec + "\n"
		}
		Eventually(box.Management.Apply).WithContext(ctx).WithArguments([]byte(w.expand(widgetCRD + "\n---\n" + widget("input", 1)))).Should(HaveLen(2))
		exact := haveAt(Equal(map[string]any{"a": "0999991", "b": "004", "c": "yes", "d": int64(1000000), "e": int64(9007199254740993)}), "spec")
		input := w.liveOn(box.Management, widget("input", 1))
		input.patch(ctx, "someone", `[{op: replace, path: /spec, value: `+spec+`}]`)
		Expect(input.get(ctx)).To(exact)
		w.storeTemplate(ctx, "app", widgetCRD+"\n---\n"+numbers("copied", `{{ .MgmtResources.it.spec | toYaml | nindent 2 }}`)+"---\n"+
			numbers("printed", `{{ with .MgmtResources.it.spec }}{a: {{ quote .a }}, b: {{ quote .b }}, c: {{ quote .c }}, d: {{ .d }}, e: {{ .e }} }{{ end }}`))
		w.storeKustomization(ctx, "built", kustomizationOf(numbers("built", `{a: "{{ .A }}", b: "004", c: "{{ .C }}", d: 1000000, e: 9007199254740993}`)))

		w.profileFromYAML(ctx, `{policyRefs: [{kind: ConfigMap, name: app}], kustomizationRefs: [{kind: ConfigMap, name: built, values: {A: "0999991", C: "yes"}}],
  templateResourceRefs: [{identifier: it, resource: {apiVersion: $NS.example.com/v1, kind: Widget, name: input}}],
  patches: [{patch: "[{op: add, path: /metadata/labels, value: {a: b}}]", target: {kind: Widget}}, {patch: "{metadata: {labels: {c: d}}}", target: {kind: Widget}}]}`).awaitReady(ctx)

		for _, name := range []string{"copied", "printed", "built"} {
			Expect(w.live(widget(name, 0)).get(ctx)).To(exact, name)
		}
	})
})
