package charts

import (
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v3"
	helmyaml "sigs.k8s.io/yaml"
)

// FuzzIndex wants the same entries with and without the shortcut past other charts, in any index that Helm could write.
func FuzzIndex(f *testing.F) {
	f.Add(helmIndex, "^1.0")
	f.Add("entries:\n  before:\n  - version: &v 1.0.0\n  app:\n  - {version: *v, urls: [app.tgz]}\n", "")
	f.Add("entries:\n  a:\n  - b: \"\n  app:\n  - c: d\"", "0")
	f.Fuzz(func(t *testing.T, text, version string) {
		g := NewWithT(t)
		if entry, err := findEntry([]byte(text), "app", version); err == nil {
			g.Expect(entry.URLs).NotTo(BeEmpty())
		}
		var content map[string]any
		if helmyaml.Unmarshal([]byte(text), &content) != nil {
			return
		}
		var whole index
		written, err := helmyaml.Marshal(content)
		if err != nil || yaml.Unmarshal(written, &whole) != nil {
			return
		}
		parsed, err := parseIndex(written, "app")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(parsed.Entries["app"]).To(Equal(whole.Entries["app"]))
	})
}
