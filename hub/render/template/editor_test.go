package template_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/hub/render/template"
	"mooring.dev/mooring/test/allocated"
)

// runners run a text as a profile's template and as a chart's.
func runners(t *testing.T) []func(string) (string, error) {
	return []func(string) (string, error){
		func(text string) (string, error) {
			result, err := template.Execute(t.Context(), "t", text, newEnvironment())
			return result.Text, err
		},
		func(text string) (string, error) { return runAsHelm(text, template.Guards(t.Context(), func() {})) },
	}
}

func TestNoEditMakesACycle(t *testing.T) {
	g := NewWithT(t)
	for _, run := range runners(t) {
		for _, holder := range []string{
			`$d`, `list $d`, `tuple $d`, `dict "a" $d`, `append list $d`, `mustPush list $d`, `prepend list $d`, `set dict "a" $d`,
			`merge dict (dict "a" $d)`, `list (default $d nil)`, `list (merge $d dict)`, `values (dict "a" $d)`,
		} {
			start := `{{ $d := dict }}{{ $holder := ` + holder + ` }}`
			g.Expect(run(start+`{{ $_ := set $d "self" $holder }}`)).Error().To(MatchError(ContainSubstring("inside itself")), holder)
			g.Expect(run(start+`{{ mergeOverwrite $d (dict "self" $holder) }}`)).To(HavePrefix("map[self:"), holder)
		}
		for _, merge := range []string{
			`{{ $a := dict "k" $m }}{{ merge $a (dict "k" $a) }}`,
			`{{ $n := dict }}{{ mergeOverwrite (dict "a" $m "b" $m) (dict "a" (dict "x" $n "z" (dict "y" $n)) "b" (dict "x" (dict "y" $n) "z" $n)) }}`,
		} {
			g.Expect(run(`{{ $m := dict "n" 1 }}`+merge+`{{ print $m }}`)).To(HavePrefix("map["), merge)
		}
	}
}

// A walk over a list allocates for each item, so memory shows whether each pass of the loop makes one.
func TestALoopDoesNotWalkItsWholeContextEachTime(t *testing.T) {
	for _, run := range runners(t) {
		for _, step := range []string{
			`dict "root" $root`, `list $root`, `merge (dict "item" .) $root`, `set (dict "item" .) "root" $root`, `mergeOverwrite $root (dict (print .) 1)`,
		} {
			g := NewWithT(t)
			g.Expect(allocated.MiB(func() {
				g.Expect(run(`{{ $root := dict "values" (dict "items" (until 50000)) }}{{ range 1000 }}{{ $_ := ` + step + ` }}{{ end }}`)).To(BeEmpty())
			})).To(BeNumerically("<", 32), step)
		}
	}
}

func TestATemplateLeavesItsValuesAsTheyAre(t *testing.T) {
	g, values := NewWithT(t), map[string]any{"a": "1"}
	for _, edit := range []string{`set . "a" 2`, `unset . "a"`, `merge . (dict "b" 2)`, `mustMergeOverwrite . (dict "a" 2)`} {
		g.Expect(template.ExecuteValues(t.Context(), "t", "{{ "+edit+" }}", values)).Error().NotTo(HaveOccurred())
		g.Expect(values).To(Equal(map[string]any{"a": "1"}), edit)
	}
}
