package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/template"
)

const (
	renderTimeout = 30 * time.Second
	// maxFrames allows tpl some hundreds of levels. Helm sets no limit, and a full stack ends the process.
	maxFrames    = 5000
	maxDocuments = 100_000
)

var errTooDeep = errors.New("tpl is nested too deeply; look for a value that refers to itself")

// runEngine stops waiting at the time limit. The engine itself stops at its next step.
func (r *rendering) runEngine(ctx context.Context, values common.Values) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, renderTimeout)
	defer cancel()
	guarded, err := instrumented(r.chart)
	if err != nil {
		return nil, err
	}
	functions := template.Guards(ctx, func() { r.impure.Store(true) })
	var tooDeep atomic.Bool
	functions[template.TplGuard] = func(text string) (string, error) {
		if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
			tooDeep.Store(true)
			return "", errTooDeep
		}
		if ctx.Err() != nil {
			return "", ctx.Err()
		}
		return template.Instrument(text)
	}
	functions["lookup"] = func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		r.lookedUp.Store(true)
		found, err := r.Lookup(ctx, apiVersion, kind, namespace, name)
		if kind == v1alpha1.KindSecret && len(found) > 0 {
			r.readSecret.Store(true)
		}
		return found, err
	}
	type result struct {
		files map[string]string
		err   error
	}
	done := make(chan result, 1)
	go func() {
		files, err := engine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(ctx, guarded, values)
		if tooDeep.Load() {
			err = errTooDeep // Helm's error repeats itself for each level.
		}
		done <- result{files, err}
	}()
	select {
	case rendered := <-done:
		return rendered.files, rendered.err
	case <-ctx.Done():
		return nil, fmt.Errorf("the chart did not render within %s", renderTimeout)
	}
}

// instrumented returns a copy of a chart whose templates stop at the limits of template.Guards.
func instrumented(original *chart.Chart) (*chart.Chart, error) {
	copied := *original
	copied.Templates = make([]*common.File, len(original.Templates))
	for i, file := range original.Templates {
		text, err := template.Instrument(string(file.Data))
		if err != nil {
			return nil, fmt.Errorf("%s/%s: %w", original.ChartFullPath(), file.Name, err)
		}
		copied.Templates[i] = &common.File{Name: file.Name, Data: []byte(text)}
	}
	copied.SetDependencies()
	for _, dependency := range original.Dependencies() {
		sub, err := instrumented(dependency)
		if err != nil {
			return nil, err
		}
		copied.AddDependency(sub)
	}
	return &copied, nil
}

// vetOutput holds what the templates have printed to the limits, in the pieces in which Helm parses it.
func vetOutput(files map[string]string) error {
	var decoder render.Decoder
	documents := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for document := range strings.SplitSeq(files[name], "\n---") {
			if documents++; documents > maxDocuments {
				return fmt.Errorf("%s: the chart prints more than %d documents", name, maxDocuments)
			}
			if err := decoder.Vet(name, []byte(strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(document), "---")))); err != nil {
				return err
			}
		}
	}
	return nil
}

// withInstrumented adds to secrets the form in which an error of tpl quotes them.
func withInstrumented(secrets []string) []string {
	for _, secret := range secrets {
		if text, err := template.Instrument(secret); err == nil && text != secret {
			secrets = append(secrets, template.Uninstrument(text))
		}
	}
	return secrets
}
