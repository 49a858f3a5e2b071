package template

import (
	"context"
	"maps"
	"text/template"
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
	functions[stepFunction] = func(bytes int) (string, error) { return "", limits.spend(max(bytes, 0)) }
	return functions
}
