package helm

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/test/allocated"
)

func aliased() string {
	return "a: &a " + strings.Repeat("x", 1e5) + "\nb: [" + strings.Repeat("*a,", 1e4) + "]"
}

func TestChartsPastALimitAreRefusedInBoundedMemory(t *testing.T) {
	const doubled = `{{ $l := 1 }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}`
	for name, c := range map[string]struct {
		text, want string
		mib        uint64
	}{
		"printing a value that doubles": {doubled + `{{ $l }}`, "32 MiB", 64},
		"encoding it":                   {doubled + `{{ toYaml $l }}`, "32 MiB", 64},
		"encoding it in a pipeline":     {doubled + `{{ $l | toJson }}`, "32 MiB", 64},
		"printing without end":          {`{{ define "a" }}{{ . }}{{ end }}{{ $s := repeat 999999 "x" }}{{ range 99999 }}{{ $_ := include "a" $s }}{{ end }}`, "512 MiB", 1280},
		"parsing aliases":               {`{{ .Values.aliased | fromYaml }}`, "aliases resolved", 32},
		"parsing many values":           {`{{ fromJsonArray (repeat 9999999 "[],") }}`, "32 MiB", 160},
		"parsing deep TOML":             {`{{ fromToml (print "a = " (repeat 999999 "[")) }}`, "32 MiB", 32},
		"a document of aliases":         {`---{{ .Values.aliased }}`, "aliases resolved", 32},
		"a document of many values":     {`a: [{{ repeat 2000000 "a," }}]`, "1000000 values", 64},
		"many values in all":            {`{{ range 9 }}{{ "\n---\n" }}a: [{{ repeat 900000 "a," }}]{{ end }}`, "128 MiB", 256},
		"many documents":                {`{{ repeat 999999 "\n---a" }}`, "100000 documents", 64},
	} {
		t.Run(name, func(t *testing.T) {
			g, input := NewWithT(t), inputOf("", map[string]any{"aliased": aliased()})
			input.Files["templates/a.yaml"] = []byte(c.text)
			g.Expect(allocated.MiB(func() {
				g.Expect(Render(t.Context(), input)).Error().To(MatchError(ContainSubstring(c.want)))
			})).To(BeNumerically("<", c.mib))
		})
	}
}

func TestValuesAreMeasuredBeforeTheyAreParsed(t *testing.T) {
	g := NewWithT(t)
	g.Expect(MergeValues(nil, "a: &a [1]\nb: *a")).To(HaveKeyWithValue("b", []any{1.0}))
	g.Expect(allocated.MiB(func() {
		g.Expect(MergeValues(nil, aliased())).Error().To(MatchError(ContainSubstring("128 MiB")))
	})).To(BeNumerically("<", 32))
}

func TestAChartHasThirtySeconds(t *testing.T) {
	for takes, outcome := range map[time.Duration]OmegaMatcher{29 * time.Second: Succeed(), 31 * time.Second: MatchError(ContainSubstring("within 30s"))} {
		synctest.Test(t, func(t *testing.T) {
			input, answered := inputOf(`{{ lookup "v1" "Pod" "" "" }}`, nil), make(chan struct{})
			time.AfterFunc(takes, func() { close(answered) })
			input.Lookup = func(context.Context, string, string, string, string) (map[string]any, error) {
				<-answered
				return map[string]any{}, nil
			}
			_, err := Render(t.Context(), input)
			NewWithT(t).Expect(err).To(outcome, fmt.Sprint(takes))
			<-answered
		})
	}
}

func TestErrorsQuoteAChartAsItWasWritten(t *testing.T) {
	const text = `{{ range 2 }}{{ .Missing }}{{ end }}`
	_, err := Render(t.Context(), inputOf("{{ tpl `"+text+"` . }}", nil))
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(text), Not(MatchRegexp("_print|_step")))))
}
