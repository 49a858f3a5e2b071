package render_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// FuzzValues holds the YAML reader and the JSON reader to the same result.
func FuzzValues(f *testing.F) {
	f.Add("a: &a {b: [1, 0x1f, 1e3, yes, ~, 2024-01-02, !!binary aGk=]}\nc: {<<: *a, 1: |\n   x\n }")
	f.Add("- &a [x]\n- *a\n---\n\"\\u2028\"\n...\n")
	f.Add("a: !!binary /w==")
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		values, err := new(render.Decoder).Values("f", []byte(text))
		if err != nil {
			g.Expect(err.Error()).To(HavePrefix("f"))
			g.Expect(len(err.Error())).To(BeNumerically("<", 1000))
		}
		for _, value := range values {
			encoded, err := json.Marshal(map[string]any{"value": value.Content})
			g.Expect(err).NotTo(HaveOccurred())
			again, err := new(render.Decoder).Values("f", encoded)
			if err != nil {
				g.Expect(err).To(MatchError(render.ErrTooLarge))
				continue
			}
			g.Expect(json.Marshal(again[0].Content)).To(MatchJSON(encoded))
		}
	})
}

func FuzzAnnotations(f *testing.F) {
	f.Add(v1alpha1.DependsOnAnnotation, "apps/namespaces/web/Deployment/a, /Namespace/web,")
	f.Add(v1alpha1.DependsOnAnnotation, "//")
	f.Add(v1alpha1.DependsOnAnnotation, "/namespaces//Secret/a")
	f.Add(v1alpha1.DeleteAnnotation, "Never")
	f.Add(v1alpha1.ApplyAnnotation, "CreateOnly")
	f.Add("helm.sh/resource-policy", " Keep")
	f.Fuzz(func(t *testing.T, key, value string) {
		g := NewWithT(t)
		manifest, _, err := render.NewManifest(render.Document{Content: map[string]any{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "a", "annotations": map[string]any{key: value}},
		}})
		if err != nil || !utf8.ValidString(key+value) {
			return
		}
		if key == v1alpha1.DeleteAnnotation {
			g.Expect(manifest.Policy.Delete).To(BeEquivalentTo(value))
		}
		for _, dependency := range manifest.Policy.DependsOn {
			g.Expect([]string{dependency.Kind, dependency.Name}).NotTo(ContainElement(""), "it would be awaited for ever")
			g.Expect(value).To(ContainSubstring(dependency.Kind + "/" + dependency.Name))
		}
		stored, err := json.Marshal(manifest)
		g.Expect(err).NotTo(HaveOccurred())
		var again render.Manifest
		g.Expect(json.Unmarshal(stored, &again)).To(Succeed())
		g.Expect(again.Policy).To(Equal(manifest.Policy))
	})
}

func FuzzMask(f *testing.F) {
	f.Add("invalid value ", "hunter2\nsecond line", "hunt")
	f.Fuzz(func(t *testing.T, around, secret, other string) {
		if len(secret) < 4 || strings.Contains(secret, "*") {
			return
		}
		if masked := render.Mask(around+secret+around, []string{other, secret}); strings.Contains(masked, secret) {
			t.Fatalf("the secret stands in %q", masked)
		}
	})
}
