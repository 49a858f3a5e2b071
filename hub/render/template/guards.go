package template

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"text/template"

	"mooring.dev/mooring/hub/render"
)

// The functions of Helm's engine that write a value out, and that read one in.
const (
	helmEncoders = "toYaml mustToYaml toYamlPretty toJson mustToJson toToml mustToToml"
	helmParsers  = "fromYaml fromYamlArray fromJson mustFromJson fromJsonArray fromToml"
)

// Guards returns replacements for the functions of Helm's engine that could
// exhaust memory or time, and for the impure ones, which call impure. They
// share one budget, so each render needs its own.
func Guards(ctx context.Context, impure func()) template.FuncMap {
	limits, functions := newLimits(ctx), template.FuncMap{}
	for name, function := range sprigFunctions() {
		if !among(selectingFunctions, name) {
			functions[name] = limits.guard(name, function, impure)
		}
	}
	maps.Copy(functions, limits.editor.functions())
	maps.Copy(functions, chartHooks(limits))
	return functions
}

// chartHooks returns the functions that are called by what Instrument adds.
func chartHooks(l *limits) template.FuncMap {
	written := func(value any) (any, error) { return value, l.charge(value, true) }
	functions := template.FuncMap{
		hookStep:  func(bytes int) (string, error) { return "", l.spend(max(bytes, 0)) },
		hookPrint: written,
	}
	for name := range strings.FieldsSeq(helmEncoders) {
		functions[hookPrefix+name] = written
	}
	for name := range strings.FieldsSeq(helmParsers) {
		functions[hookPrefix+name] = func(text string) (string, error) {
			var decoder render.Decoder
			if err := cmp.Or(forecast(name, []any{text}), decoder.Vet("its input", []byte(text))); err != nil {
				return "", err
			}
			return text, l.spend(decoder.Size())
		}
	}
	return functions
}
