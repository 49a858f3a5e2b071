package template

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"text/template"

	"mooring.dev/mooring/hub/render"
)

// Environment is what templates can read. It is asked only for what an action
// that runs refers to, and its answers are never changed.
type Environment interface {
	Capabilities
	Cluster() map[string]any
	// Resource returns nil if the object is absent.
	Resource(id string) map[string]any
	ResourceIDs() []string
}

// Result is what a template printed.
type Result struct {
	Text string
	// Impure is set if a random, key or time function was called.
	Impure bool
}

// IsTemplate reports whether executing a text could change it.
func IsTemplate(text string) bool { return strings.Contains(text, "{{") }

// Execute runs a template over .Cluster, .MgmtResources and .Capabilities.
func Execute(ctx context.Context, name, text string, env Environment) (Result, error) {
	data := newFullData(env)
	return execute(ctx, name, text, data, data.functions())
}

// ExecuteName runs a template over .Cluster, .ClusterName and .ClusterNamespace.
func ExecuteName(ctx context.Context, text string, env Environment) (string, error) {
	result, err := execute(ctx, "name", text, newNameData(env), nil)
	if err != nil {
		return "", err
	}
	if result.Impure {
		return "", errors.New("a name must be the same each time, so its template cannot call random, key or time functions")
	}
	return strings.TrimSpace(result.Text), nil
}

// ExecuteValues runs a template over a flat map of strings, any of which may be secret. It leaves the map as it is.
func ExecuteValues(ctx context.Context, name, text string, values map[string]any) (Result, error) {
	// Only set, unset and the merges could change it, and a copy for each string of a large build adds up.
	if strings.Contains(text, "set") || strings.Contains(strings.ToLower(text), "merge") {
		values = maps.Clone(values)
	}
	return execute(ctx, name, text, &data{root: values, sensitive: true}, nil)
}

// commonFunctions returns those that need no data. Callers do not change the map.
var commonFunctions = sync.OnceValue(func() template.FuncMap {
	functions := maps.Clone(sprigFunctions())
	maps.Copy(functions, formatFunctions())
	return functions
})

// Check returns what is wrong with a template, as far as that shows without running it.
func Check(name, text string) error {
	functions := maps.Clone(commonFunctions())
	maps.Copy(functions, newFullData(nil).functions())
	maps.Copy(functions, new(editor).functions())
	if _, err := parseWithHooks(name, text, functions); err != nil {
		return explain(err, text, false)
	}
	return nil
}

func execute(ctx context.Context, name, text string, data *data, extra template.FuncMap) (Result, error) {
	decoded, err := render.Text(name, []byte(text))
	if text = string(decoded); err != nil || !IsTemplate(text) {
		return Result{Text: text}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, plainf("it ran for more than %s", timeLimit))
	defer cancel()

	var result Result
	limits := newLimits(ctx)
	functions := template.FuncMap{}
	for _, available := range []template.FuncMap{commonFunctions(), extra} {
		for name, function := range available {
			// Guarding them all would take far longer than most templates do.
			if strings.Contains(text, name) {
				functions[name] = limits.guard(name, function, func() { result.Impure = true })
			}
		}
	}
	maps.Copy(functions, limits.editor.functions())
	parsed, err := parseWithHooks(name, text, functions)
	if err != nil {
		return Result{}, explain(err, text, false)
	}
	output := &output{}
	// The hooks are added after parsing, so that a template cannot name them.
	if err := parsed.Funcs(hooks(limits, data)).Execute(output, data.root); err != nil {
		if errors.Is(err, errOutputTooLarge) {
			return Result{}, fmt.Errorf("%s: %w", name, err)
		}
		return Result{}, explain(err, text, data.sensitive)
	}
	result.Text = output.text.String()
	return result, nil
}

var errOutputTooLarge = fmt.Errorf("the template prints more than %d MiB", MaxBytes>>20)

type output struct{ text strings.Builder }

func (o *output) Write(text []byte) (int, error) {
	if o.text.Len()+len(text) > MaxBytes {
		return 0, errOutputTooLarge
	}
	return o.text.Write(text)
}
