package kustomize

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/template"
)

// Substitute returns copies of the documents in which each string, be it a key
// or a value, has been run as a template over the values. Since no YAML is
// written and read again, a value cannot break out of its string. Without
// values, nothing is a template.
func Substitute(ctx context.Context, documents []render.Document, values map[string]string) (result []render.Document, impure bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("filling in the values took more than %s: %w", timeLimit, context.DeadlineExceeded))
	defer cancel()
	s := substitution{ctx: ctx, values: make(map[string]any, len(values))}
	for name, value := range values {
		s.values[name] = value
	}
	for _, document := range documents {
		content, err := s.mapping(document.Content, "")
		if err != nil {
			return nil, false, fmt.Errorf("%s: %s: %w", document.Position, render.KeyOf(&unstructured.Unstructured{Object: document.Content}), err)
		}
		result = append(result, render.Document{Position: document.Position, Content: content})
	}
	return result, s.impure, nil
}

type substitution struct {
	ctx    context.Context
	values map[string]any
	impure bool
	bytes  int
}

func (s *substitution) value(value any, path string) (any, error) {
	switch value := value.(type) {
	case string:
		return s.text(value, path)
	case map[string]any:
		return s.mapping(value, path)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var err error
			if items[i], err = s.value(item, fmt.Sprintf("%s[%d]", path, i)); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	return value, nil
}

func (s *substitution) mapping(entries map[string]any, path string) (map[string]any, error) {
	result := make(map[string]any, len(entries))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		at := path + "." + key
		filled, err := s.text(key, at)
		if err != nil {
			return nil, err
		}
		if _, repeated := result[filled]; repeated {
			return nil, fmt.Errorf("%s: with the values filled in, two keys are the same", at)
		}
		if result[filled], err = s.value(entries[key], at); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (s *substitution) text(text, path string) (string, error) {
	if len(s.values) == 0 || !template.IsTemplate(text) {
		return text, nil
	}
	result, err := template.ExecuteValues(s.ctx, path, text, s.values)
	s.impure = s.impure || result.Impure
	if s.bytes += len(result.Text); s.bytes > maxBytes {
		return "", fmt.Errorf("%s: with the values filled in, the build is over %d MiB", path, maxBytes>>20)
	}
	return result.Text, err
}
