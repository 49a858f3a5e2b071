package charts

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/test/allocated"
)

const helmIndex = `apiVersion: v1
entries:
  before:
  - description: |
      app:

      - version: 9.0.0
    urls: [before.tgz]
    version: 9.0.0
  app:
  - urls:
    - app.tgz
    version: 1.0.0
  later:
  - urls: [later.tgz]
    version: 9.0.0
generated: "2024-01-01T00:00:00Z"
`

func TestIndexLayouts(t *testing.T) {
	for name, text := range map[string]string{
		"as Helm writes it":   helmIndex,
		"with CRLF":           strings.ReplaceAll(helmIndex, "\n", "\r\n"),
		"indented more":       strings.ReplaceAll(helmIndex, "\n  ", "\n    "),
		"with a quoted name":  strings.Replace(helmIndex, "\n  app:", "\n  \"app\":", 1),
		"with a shared value": "entries:\n  before:\n  - version: &v 1.0.0\n  app:\n  - {version: *v, urls: [app.tgz]}\n",
		"in JSON":             `{"entries": {"app": [{"version": "1.0.0", "urls": ["app.tgz"]}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(findEntry([]byte(text), "app", "*")).To(Equal(indexEntry{Version: "1.0.0", URLs: []string{"app.tgz"}}))
			g.Expect(findEntry([]byte(text), "absent", "*")).Error().To(MatchError(ContainSubstring(`no chart "absent"`)))
		})
	}
}

func TestAQuotedStringIsNeverTakenForAChart(t *testing.T) {
	const listed, forged = "  app:\n  - {version: 1.0.0, urls: [app.tgz]}\n", "  app:\n  - {version: 9.0.0, urls: [forged.tgz]}\n"
	for _, quotes := range [][2]string{{`"`, `"`}, {`"a \" b`, `"`}, {`'`, `'`}, {`'it''s`, `'`}, {`'''`, `'`}, {`["`, `"]`}} {
		g := NewWithT(t)
		other := "  other:\n  - description: " + quotes[0] + "\n" + forged + "  more:\n    text" + quotes[1] + "\n"
		g.Expect(findEntry([]byte("entries:\n"+other), "app", "*")).Error().To(MatchError(ContainSubstring("no chart")), other)
		for _, text := range []string{other + listed, listed + other} {
			g.Expect(findEntry([]byte("entries:\n"+text), "app", "*")).To(HaveField("Version", "1.0.0"), text)
		}
	}
}

func TestAnIndexOfCountlessValuesIsNotParsed(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{
		"entries: {app: [" + strings.Repeat("{},", maxYAMLValues/2) + "]}",
		`{"entries": {"app": [` + strings.Repeat("{},", maxJSONValues/2) + "{}]}}",
	} {
		g.Expect(allocated.MiB(func() {
			g.Expect(findEntry([]byte(text), "app", "*")).Error().To(And(MatchError(errLargeIndex), HaveField("Sort", problem.Stalled)))
		})).To(BeNumerically("<", 32))
	}
}

func TestOtherChartsAreNotParsed(t *testing.T) {
	for _, value := range []string{"plain", `"quoted"`, `it's "open`, `'ends in a space '`, "'folded\n      text'"} {
		text := strings.Replace(helmIndex, "    urls: [before", "    home: "+value+"\n    urls: [before", 1)
		NewWithT(t).Expect(string(withoutOtherCharts([]byte(text), "app"))).NotTo(ContainSubstring("9.0.0"), value)
	}
}
