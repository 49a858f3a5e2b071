package report_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/preview/report"
)

func update(name, detail string) report.Change {
	return report.Change{Operation: report.Update, Object: v1alpha1.ObjectKey{Kind: "ConfigMap", Name: name}, Detail: detail}
}

func reportOf(changes map[string][]report.Change) *report.Report {
	return &report.Report{Profiles: []report.Profile{{Kind: "ClusterProfile", Name: "web", Groups: report.GroupChanges(changes)}}}
}

func TestIdenticalChangesAreShownOnce(t *testing.T) {
	g := NewWithT(t)
	changes := map[string][]report.Change{}
	for i := range 47 {
		changes[fmt.Sprintf("f/%02d", i)] = []report.Change{update("all", "~ a: 1 -> 2")}
	}
	changes["f/00"] = append([]report.Change{update("one", "+ b: 1")}, changes["f/00"]...)
	var out strings.Builder
	g.Expect(reportOf(changes).WriteText(&out, false)).To(Succeed())
	g.Expect(out.String()).To(Equal(`ClusterProfile web
  47 clusters: f/00, f/01, f/02, f/03, f/04, f/05, f/06, f/07, f/08, f/09 and 37 more
    ~ Update ConfigMap all
        ~ a: 1 -> 2
  1 cluster: f/00
    ~ Update ConfigMap one
        + b: 1

47 clusters would change: 48 to update.
`))
}

func TestUsersTextStaysText(t *testing.T) {
	g := NewWithT(t)
	found := reportOf(map[string][]report.Change{"f/a": {update("x\n```", "````\n# @all <img src=x>\r```\x1b[2J")}})
	var text, markdown strings.Builder
	g.Expect(found.WriteText(&text, false)).To(Succeed())
	g.Expect(found.WriteMarkdown(&markdown)).To(Succeed())
	g.Expect(text.String() + markdown.String()).NotTo(MatchRegexp("[\r\x1b]"))
	g.Expect(strings.Split(markdown.String(), "```````")).To(HaveExactElements(Not(ContainSubstring("@all")), ContainSubstring("@all"), Equal("\n")))
}

func TestMarkdownFitsAComment(t *testing.T) {
	g := NewWithT(t)
	for _, first := range []string{"", strings.Repeat("`", 10_000)} {
		var out strings.Builder
		g.Expect(reportOf(map[string][]report.Change{"f/a": {update("x", first+strings.Repeat("+ a: 1\n", 20_000))}}).WriteMarkdown(&out)).To(Succeed())
		g.Expect(out.Len()).To(BeNumerically("<", 65_536))
		g.Expect(out.String()).To(MatchRegexp("```\n\n\\d+ more lines do not fit"))
	}
}
