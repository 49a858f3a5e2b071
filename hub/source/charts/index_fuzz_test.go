package charts

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v2"
)

// FuzzIndex wants the same entries with and without the shortcut past other charts.
func FuzzIndex(f *testing.F) {
	f.Add(helmIndex, "^1.0")
	f.Add("entries:\n  before:\n  - version: &v 1.0.0\n  app:\n  - {version: *v, urls: [app.tgz]}\n", "")
	f.Add("entries:\n  a:\n  - b: \"\n  app:\n  - c: d\"", "0")
	f.Fuzz(func(t *testing.T, text, version string) {
		g := NewWithT(t)
		if entry, err := findEntry([]byte(text), "app", version); err == nil {
			g.Expect(entry.URLs).NotTo(BeEmpty())
		}
		var whole index
		if json.Valid([]byte(text)) || yaml.Unmarshal([]byte(text), &whole) != nil {
			return
		}
		parsed, err := parseIndex([]byte(text), "app")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(parsed.Entries["app"]).To(Equal(whole.Entries["app"]))
	})
}
