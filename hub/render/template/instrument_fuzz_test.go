package template_test

import (
	"context"
	"strings"
	"testing"
	texttemplate "text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/hub/render/template"
)

func addTemplates(f *testing.F) {
	f.Add("{{- toJson (print \"{{/* ) \\\" */}}\" (fromJson `{}`).a) | trim -}} {{ if 1 | toJson\n}}{{ `a\r\n` | }}{{ end }}")
	f.Add("a {{- range 2 -}} \n {{/* }} */}} b {{- else }}c{{ end -}} \n d")
	f.Add("{{ define `a` -}}\r\n x{{ end }}{{ template `a` }}{{ block `b` 2 }} {{ range $i := . }}{{ if $i }}{{ break }}{{ end }}y{{ end }}{{ end }}")
	f.Add("{{ range 2 }}{{- /* }} */ -}}{{ with $x := print 1 `}}` | len }}{{ $x }}{{ else with 2 }}{{ end }}{{ end }}")
}

// FuzzInstrument compares a chart's template with and without its guards.
func FuzzInstrument(f *testing.F) {
	addTemplates(f)
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		instrumented, err := template.Instrument(text)
		if _, malformed := texttemplate.New("").Funcs(sprig.TxtFuncMap()).Parse(text); err != nil || malformed != nil {
			return
		}
		g.Expect(strings.Count(instrumented, "\n")).To(Equal(strings.Count(text, "\n")))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/4)
		defer cancel()
		impure := false
		guards := template.Guards(ctx, func() { impure = true })
		g.Expect(texttemplate.New("").Funcs(sprig.TxtFuncMap()).Funcs(guards).Parse(instrumented)).Error().NotTo(HaveOccurred(), instrumented)
		if guarded, err := runAsHelm(instrumented, guards); err == nil && !impure {
			g.Expect(runAsHelm(text, template.Guards(t.Context(), func() {}))).To(Equal(guarded), instrumented)
		}
	})
}

func FuzzExecute(f *testing.F) {
	addTemplates(f)
	f.Add(`{{ .key | b64dec | fromYaml | toJson | int | until }}{{ fail .key }}`)
	f.Add(`{{ index .key 99 }}{{ regexFind (print "(" .key) "" }}`)
	f.Fuzz(func(t *testing.T, text string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/4)
		defer cancel()
		result, err := template.ExecuteValues(ctx, "t", text, map[string]any{"key": password})
		switch {
		case len(result.Text) > template.MaxBytes:
			t.Fatalf("it printed %d bytes", len(result.Text))
		case err != nil && !strings.Contains(text, password) && strings.Contains(err.Error(), password):
			t.Fatalf("the error holds the secret: %v", err)
		}
	})
}
