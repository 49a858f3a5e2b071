package charts

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/hub/source/tree"
	"mooring.dev/mooring/test/allocated"
	"mooring.dev/mooring/test/servers"
)

const chartText = "apiVersion: v2\nname: app\nversion: 1.0.0\n"

func TestAChartsYAMLIsMeasuredBeforeItIsParsed(t *testing.T) {
	for want, text := range map[string]string{
		"1000000 values":   "a: [" + strings.Repeat("a,", 1<<20) + "]",
		"aliases resolved": "a: &a " + strings.Repeat("x", 1e5) + "\nb: [" + strings.Repeat("*a,", 1e4) + "]",
	} {
		for _, name := range []string{chartFile, "Chart.lock", "requirements.yaml", "values.yaml", "values.schema.json", "charts/inner/values.yaml"} {
			packaged := servers.Archive(map[string]string{"inner/" + chartFile: chartText, "inner/" + name: text})
			for _, files := range []tree.Files{{chartFile: []byte(chartText), name: []byte(text)}, {chartFile: []byte(chartText), "charts/inner.tgz": packaged}} {
				g := NewWithT(t)
				g.Expect(allocated.MiB(func() {
					g.Expect(FromSource(files, "", true)).Error().To(MatchError(And(ContainSubstring(name), ContainSubstring(want))))
				})).To(BeNumerically("<", 32))
			}
		}
	}
}

func TestDependenciesAreBounded(t *testing.T) {
	draft := func(count int) (*Draft, error) {
		var list strings.Builder
		for i := range count {
			fmt.Fprintf(&list, "- {name: d%d, version: 1.0.0, repository: 'https://example.com'}\n", i)
		}
		text := []byte(chartText + "dependencies:\n" + list.String())
		return FromSource(tree.Files{chartFile: text, "Chart.lock": text}, "", true)
	}
	g := NewWithT(t)
	g.Expect(draft(maxDependencies)).To(HaveField("Wanted", HaveLen(maxDependencies)))
	g.Expect(allocated.MiB(func() {
		_, err := draft(10 * maxDependencies)
		g.Expect(err).To(MatchError(errDependencies))
	})).To(BeNumerically("<", 32))
}
