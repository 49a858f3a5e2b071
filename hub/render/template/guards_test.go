package template_test

import (
	"context"
	"reflect"
	"strings"
	"testing"
	texttemplate "text/template"

	"github.com/Masterminds/sprig/v3"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/hub/render/template"
)

// runAsHelm layers functions over Sprig's, as Helm's engine does.
func runAsHelm(text string, functions texttemplate.FuncMap) (string, error) {
	parsed, err := texttemplate.New("chart").Funcs(sprig.TxtFuncMap()).Funcs(functions).Parse(text)
	if err != nil {
		return "", err
	}
	var output strings.Builder
	err = parsed.Execute(&output, nil)
	return output.String(), err
}

func TestGuardsKeepSignatures(t *testing.T) {
	g, guards := NewWithT(t), template.Guards(t.Context(), func() {})
	for name, original := range sprig.TxtFuncMap() {
		if guard, replaced := guards[name]; replaced {
			g.Expect(reflect.TypeOf(guard)).To(Equal(reflect.TypeOf(original)), name)
		}
	}
	for _, helms := range []string{"toJson", "fromJson", "mustToJson", "toYaml", "fail"} {
		g.Expect(guards).NotTo(HaveKey(helms))
	}
}

func TestGuardsReportImpureCalls(t *testing.T) {
	g, impure := NewWithT(t), false
	guards := template.Guards(t.Context(), func() { impure = true })
	g.Expect(runAsHelm(`{{ "a\nb" | indent 1 }}{{ until 2 }}`, guards)).To(Equal(" a\n b[0 1]"))
	g.Expect(impure).To(BeFalse())
	g.Expect(runAsHelm(`{{ randAlpha 5 }}`, guards)).To(HaveLen(5))
	g.Expect(impure).To(BeTrue())
}

func TestGuardsRefuseOversizedCalls(t *testing.T) {
	for text, want := range oversized() {
		_, err := runAsHelm(text, template.Guards(t.Context(), func() {}))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(want)), text)
	}
}

func TestInstrumentKeepsOutputAndLines(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{
		"a {{ range 2 }} \n b {{ end }} c",
		"{{1}} {{- -2 -}} {{ '}' }} {{ `|` | }} {{ (print \"}}\" | upper)\n}} {{ $a := 3 }}{{ $a }} {{ . }} {{ (dict).a }}",
		"{{ toJson (list (toJson ')')) }} {{ list 1 | toJson | fromJson}} {{ if toJson nil }}{{ (fromJson `{\"a\": 1}`).a -}} {{ end }}",
		"a {{- range 2 -}} \n b {{- end -}} \n c",
		"{{ range 2 }} \n {{- . }}{{ range 2 }}{{ end }}{{ else }}x{{ end }}",
		"{{ range 2 -}} \n {{/* }} */}} x{{ end }}",
		"{{ range 2 }} \n {{- /* c */ -}} x{{ end }}",
		"{{ range list `}}` \"-\" }}}} {{ . }}{{ end }}",
		"{{ define `a` -}}\r\n x{{ end }}{{ define `e` }} {{/* c */}} {{ end }}{{ template `a` }}{{ block `b` 2 }} {{ range . }}y{{ end }}{{ end }}",
	} {
		instrumented, err := template.Instrument(text)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(instrumented).NotTo(Equal(text))
		g.Expect(strings.Count(instrumented, "\n")).To(Equal(strings.Count(text, "\n")))
		want, err := runAsHelm(text, nil)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(runAsHelm(instrumented, template.Guards(t.Context(), func() {}))).To(Equal(want), instrumented)
	}
	g.Expect(template.Instrument("{{ range }}")).To(Equal("{{ range }}"))
}

func TestInstrumentedTextEndsWithItsContext(t *testing.T) {
	g := NewWithT(t)
	for _, text := range endless(`{{ $_ := now }}`) {
		ctx, cancel := context.WithCancel(t.Context())
		instrumented, err := template.Instrument(text)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(runAsHelm(instrumented, template.Guards(ctx, cancel))).Error().To(MatchError(context.Canceled), text)
	}
}
