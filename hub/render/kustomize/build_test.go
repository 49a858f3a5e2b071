package kustomize_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/kustomize"
)

type files map[string]string

func (f files) build(ctx context.Context, path string, components ...string) ([]render.Document, error) {
	content := map[string][]byte{}
	for name, text := range f {
		content[name] = []byte(text)
	}
	return kustomize.Build(ctx, content, path, components)
}

func decode(g Gomega, text string) []render.Document {
	documents, err := new(render.Decoder).Decode("f", []byte(text))
	g.Expect(err).NotTo(HaveOccurred())
	return documents
}

func contents(documents []render.Document, err error) ([]map[string]any, error) {
	var all []map[string]any
	for _, document := range documents {
		all = append(all, document.Content)
	}
	return all, err
}

func objects(g Gomega, text string) []map[string]any {
	all, _ := contents(decode(g, text), nil)
	return all
}

const (
	configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	widget    = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"
)

func TestOverlayWithComponent(t *testing.T) {
	g := NewWithT(t)
	source := files{
		"base/kustomization.yaml":  "resources: [w.yaml]",
		"base/w.yaml":              widget + "spec: {big: 9007199254740993, code: '004', day: 2024-01-02, word: yes}",
		"extra/kustomization.yaml": "{kind: Component, configMapGenerator: [{name: c, files: [f], options: {disableNameSuffixHash: true}}]}",
		"extra/f":                  "a\r\nb",
		"prod/kustomization.yaml":  "{resources: [../base], transformers: [../plugins]}",
		"plugins/Kustomization":    "resources: [p.yaml]",
		"plugins/p.yaml":           "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: p-, fieldSpecs: [{path: metadata/name}]}",
	}
	documents, err := source.build(t.Context(), "./prod/", "../extra")
	g.Expect(contents(documents, err)).To(Equal(objects(g, `
{apiVersion: v1, kind: ConfigMap, metadata: {name: p-c}, data: {f: "a\r\nb"}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: p-a}, spec: {big: 9007199254740993, code: "004", day: "2024-01-02", word: "yes"}}`)))
	g.Expect(documents).To(HaveExactElements(HaveField("File", "extra/kustomization.yaml"), HaveField("File", "base/w.yaml")))
}

func TestEmptyKustomizations(t *testing.T) {
	g := NewWithT(t)
	g.Expect(files{"kustomization.yaml": "resources: []"}.build(t.Context(), "")).To(BeEmpty())
	g.Expect(files{"kustomization.yaml": "# cut off"}.build(t.Context(), "")).Error().To(MatchError(ContainSubstring("empty")))
	g.Expect(files{"a.yaml": configMap}.build(t.Context(), "")).Error().To(MatchError(ContainSubstring("no kustomization.yaml")))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\n"
	first, second := head+"metadata: {name: a}\ndata: {k: v, l: w}\n", head+"metadata: {name: b}\ndata: {k: v, l: w}\n"
	clean := first + "---\n" + second
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       wide,
		"separators":   "# top\n---\n" + first + "...\n--- # next\n# off\n---  \n" + second + "---",
		"anchors": `{apiVersion: v1, kind: List, items: [&a {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: &d {k: v, l: w}},
 {<<: *a, metadata: {name: b}, data: *d}]}`,
		"several merges": head + "metadata: {name: a}\ndata: {<<: [{k: v}, {k: x, l: w}]}\n---\n" + second,
		"concatenated JSON": `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"k":"v","l":"w"}}
{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"},"data":{"k":"v","l":"w"}}`,
		"typed list": "{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: a}, data: {k: v, l: w}}, {metadata: {name: b}, data: {k: v, l: w}}]}",
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			source := files{
				"kustomization.yaml": "\ufeffresources: [r.yaml]\r\npatches:\r\n- path: p.yaml\r\n",
				"p.yaml":             "\ufeff" + configMap + "data: {k: patched}\r\n",
				"r.yaml":             text,
			}
			g.Expect(contents(source.build(t.Context(), ""))).To(Equal(objects(g, strings.Replace(clean, "k: v", "k: patched", 1))))
		})
	}
}

func TestEnvFiles(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("MOORING_TEST", "marker")
	source := files{"kustomization.yaml": "configMapGenerator: [{name: a, envs: [e]}]", "e": "\ufeffA=1\r\nMOORING_TEST\r\n"}
	g.Expect(contents(source.build(t.Context(), ""))).To(ConsistOf(HaveKeyWithValue("data", map[string]any{"A": "1", "MOORING_TEST": ""})))
}

func TestReadsOnlyItsSource(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	outside := filepath.Join(t.TempDir(), "outside.yaml")
	NewWithT(t).Expect(os.WriteFile(outside, []byte(configMap), 0o600)).To(Succeed())

	var uses []files
	for _, text := range []string{
		"resources: [@]", "bases: [@]", "components: [@]", "crds: [@]", "configurations: [@]", "openapi: {path: @}",
		"generators: [@]", "transformers: [@]", "validators: [@]", "patches: [{path: @}]", "patchesJson6902: [{path: @}]",
		"patchesStrategicMerge: [@]", "replacements: [{path: @}]", "configMapGenerator: [{name: a, files: [k=@]}]",
		"configMapGenerator: [{name: a, env: @}]", "secretGenerator: [{name: a, envs: [@]}]", "Resources: [@]",
	} {
		uses = append(uses, files{"kustomization.yaml": text}, files{"kustomization.yaml": "resources: [b]", "b/kustomization.yml": text})
	}
	for _, plugin := range []string{
		"PatchTransformer, path: @", "PatchTransformer, PATH: @", "PatchJson6902Transformer, path: @", "PatchStrategicMergeTransformer, paths: [@]",
		"ReplacementTransformer, replacements: [{path: @}]", "ValueAddTransformer, targetFilePath: @", "ConfigMapGenerator, files: [@]", "SecretGenerator, envs: [@]",
	} {
		plugin = "{apiVersion: builtin, metadata: {name: p}, kind: " + plugin + "}"
		uses = append(uses,
			files{"kustomization.yaml": fmt.Sprintf("transformers: [%q]", plugin)},
			files{"kustomization.yaml": "generators: [p]", "p": plugin},
			files{"kustomization.yaml": "validators: [d]", "d/kustomization.yaml": "resources: [p]", "d/p": plugin})
	}
	for place, want := range map[string]string{
		server.URL + "/a/b": "is remote", strings.ToUpper(server.URL): "is remote", outside: "outside the source", "../../.." + outside: "outside the source",
	} {
		for _, use := range uses {
			source := files{}
			for name, text := range use {
				source[name] = strings.ReplaceAll(text, "@", place)
			}
			NewWithT(t).Expect(source.build(t.Context(), "")).Error().To(MatchError(ContainSubstring(want)), "%v", source)
		}
	}
	NewWithT(t).Expect(requests.Load()).To(BeZero())
}

func TestRefusals(t *testing.T) {
	t.Setenv("PATH", t.TempDir()) // Should a refusal fail, there is no git to run.
	bomb := "a0: &a0 [x, x, x, x]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ kustomization, file, want string }{
		{"resources: ['git@127.0.0.1:a/b']", "", "is remote"},
		{"resources: ['https://user:marker@127.0.0.1:1/a/b?token=marker']", "", "is remote"},
		{"components: ['file:///a/b']", "", "is remote"},
		{"resources: [absent.yaml]", "", `kustomization.yaml: "absent.yaml" is not in the source`},
		{"resources: [.]", "", "cycle"},
		{"resource: [f]", "", `unknown field "resource"`},
		{"helmCharts: [{name: a}]", "", "helmCharts"},
		{"generators: [f]", "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}}", "helmCharts"},
		{"transformers: [f]", widget, "external plugin"},
		{"transformers: [d]", "", "only resources"},
		{"resources: [f]", widget + bomb, "too large"},
		{fmt.Sprintf("patches: [{patch: %q}]", widget+bomb), "", "too large"},
		{"resources: [f]", strings.Repeat(widget+"---\n", 5001), "more than 5000 objects"},
		{"resources: [f]", widget + "data: [", "f, document 1"},
		{"resources: [f]", "{kind: Secret, stringData: {a: marker}}", "metadata.name"},
		{"secretGenerator: [{name: a, literals: [a=marker, marker2]}]", "", "literal"},
		{"secretGenerator: [{name: a, envs: [f]}]", "a=marker\xff", "utf8"},
		{"patches: [{patch: 'stringData: {a: marker}'}]", "", "patch"},
		{"{resources: [f], patches: [{target: {kind: Widget}, patch: '[{\"op\": \"test\", \"path\": \"/kind\", \"value\": \"marker\"}]'}]}", widget, "test"},
	} {
		t.Run(fmt.Sprintf("%.60s", c.kustomization), func(t *testing.T) {
			source := files{"kustomization.yaml": c.kustomization, "f": c.file, "d/kustomization.yaml": "namePrefix: a"}
			_, err := source.build(t.Context(), "")
			t.Log(err)
			NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(c.want), Not(MatchRegexp("marker|109 97 114")))))
		})
	}
}

func TestASchemaLastsForOneBuild(t *testing.T) {
	g := NewWithT(t)
	source := files{
		"plain/kustomization.yaml": "{resources: [w.yaml], patches: [{path: p.yaml}]}",
		"plain/w.yaml":             widget + "items2: [{name: a}]",
		"plain/p.yaml":             widget + "items2: [{name: b}]",
		"own/kustomization.yaml":   "{resources: [../plain], openapi: {path: s.json}}",
		"own/s.json": `{"definitions": {"Widget": {"x-kubernetes-group-version-kind": [{"group": "example.com", "version": "v1", "kind": "Widget"}],
			"properties": {"items2": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`,
		"broken/kustomization.yaml": "{resources: [../plain], openapi: {path: s.json}}",
		"broken/s.json":             `{"definitions": 1}`,
	}
	g.Expect(contents(source.build(t.Context(), "own"))).To(ConsistOf(HaveKeyWithValue("items2", HaveLen(2))))
	g.Expect(source.build(t.Context(), "broken")).Error().To(MatchError(ContainSubstring("openapi")))
	g.Expect(contents(source.build(t.Context(), "plain"))).To(ConsistOf(HaveKeyWithValue("items2", HaveLen(1))))
}

func TestBuildEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	NewWithT(t).Expect(files{"kustomization.yaml": "resources: []"}.build(ctx, "")).Error().To(MatchError(context.Canceled))
}

func TestSubstitute(t *testing.T) {
	g := NewWithT(t)
	long, awkward := strings.Repeat("word ", 40), "it's \"a\": b\n- c"
	text := configMap + `data: {'{{ .Key }}': '{{ .Code }}', long: '` + long + `{{ printf "%s  %s" .Key .Awkward }}'}` + "\nl: [9007199254740993, '{{ .Code }}']"
	documents := decode(g, text)
	result, impure, err := kustomize.Substitute(t.Context(), documents, map[string]string{"Key": "k", "Code": "004", "Awkward": awkward})
	g.Expect(impure).To(BeFalse())
	g.Expect(contents(result, err)).To(ConsistOf(And(
		HaveKeyWithValue("data", map[string]any{"k": "004", "long": long + "k  " + awkward}),
		HaveKeyWithValue("l", []any{int64(1<<53 + 1), "004"}))))
	g.Expect(documents).To(Equal(decode(g, text)))

	_, _, err = kustomize.Substitute(t.Context(), documents, map[string]string{"Key": "k"})
	g.Expect(err).To(MatchError(And(ContainSubstring("ConfigMap"), ContainSubstring(".data.long"), ContainSubstring(`"Awkward"`))))
	result, _, err = kustomize.Substitute(t.Context(), documents, nil)
	g.Expect(result, err).To(Equal(documents))
	_, impure, err = kustomize.Substitute(t.Context(), decode(g, "a: '{{ uuidv4 }}'"), map[string]string{"Key": "k"})
	g.Expect(impure, err).To(BeTrue())
}

func TestSetNamespace(t *testing.T) {
	g := NewWithT(t)
	const text = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: MOVED}}
---
{apiVersion: v1, kind: Service, metadata: {name: s, namespace: MOVED}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: b}
subjects:
- {kind: ServiceAccount, name: a, namespace: MOVED}
- {kind: ServiceAccount, name: a, namespace: NONE}
- {kind: ServiceAccount, name: default, namespace: MOVED}
- {kind: ServiceAccount, name: a, namespace: other}
- {kind: ServiceAccount, name: foreign, namespace: old}
- {kind: User, name: a}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: w}
webhooks: [{clientConfig: {service: {name: s, namespace: MOVED}}}, {clientConfig: {service: {name: foreign, namespace: old}}}]
---
{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: x}, spec: {service: {name: s, namespace: MOVED}}}`
	documents := decode(g, strings.NewReplacer("MOVED", "old", ", namespace: NONE", "").Replace(text))
	kustomize.SetNamespace(documents, "new")
	g.Expect(documents).To(Equal(decode(g, strings.NewReplacer("MOVED", "new", "NONE", "new").Replace(text))))
}
