// Package patch changes rendered objects as a profile's patches, extraLabels and extraAnnotations ask. It does no I/O.
//
// The libraries' errors quote values, which may be secret, so none is passed on.
package patch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	strictjson "sigs.k8s.io/json"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// Set is a list of compiled patches. It is safe for concurrent use, and a nil one changes nothing.
type Set struct{ steps []step }

type step struct {
	// index is that of the patch, which may make several steps.
	index   int
	selects func(candidate) bool
	// apply takes the object over, and returns nil to drop it.
	apply func(map[string]any) (map[string]any, error)
}

// Compile checks patches whose text is already rendered. One that is empty does nothing.
func Compile(patches []v1alpha1.Patch) (*Set, error) {
	set := &Set{}
	var decoder render.Decoder
	for i, patch := range patches {
		values, err := decoder.Values(fmt.Sprintf("patches[%d]", i), []byte(patch.Patch))
		if err != nil {
			return nil, err
		}
		for _, value := range values {
			step, err := compile(value.Content, patch.Target)
			if err != nil {
				return nil, fmt.Errorf("patches[%d]: %w", i, err)
			}
			step.index = i
			set.steps = append(set.steps, step)
		}
	}
	return set, nil
}

func compile(content any, target *v1alpha1.Target) (step, error) {
	selector, err := render.NewSelector(target)
	if err != nil {
		return step{}, fmt.Errorf("target: %w", err)
	}
	compiled := step{selects: func(c candidate) bool { return selector.Matches(c.object) }}
	switch content := content.(type) {
	case []any:
		if target == nil {
			return step{}, errors.New("a JSON 6902 patch needs a target")
		}
		compiled.apply, err = compileOperations(content)
	case map[string]any:
		if target == nil {
			compiled.selects, err = selectNamed(&unstructured.Unstructured{Object: content})
		}
		compiled.apply = compileMerge(content)
	default:
		err = errors.New("a patch is either a mapping to merge or a list of JSON 6902 operations")
	}
	return compiled, err
}

func selectNamed(patch *unstructured.Unstructured) (func(candidate) bool, error) {
	named := render.KeyOf(patch)
	if patch.GetAPIVersion() == "" || named.Kind == "" || named.Name == "" {
		return nil, errors.New("a patch without a target needs apiVersion, kind and metadata.name")
	}
	return func(c candidate) bool {
		if named.Namespace == "" {
			c.key.Namespace = ""
		}
		return c.key == named
	}, nil
}

// Parse reads one value of a patchesFrom source: a mapping with patch and, optionally, target.
func Parse(text []byte) (v1alpha1.Patch, error) {
	var decoder render.Decoder
	values, err := decoder.Values("the patch", text)
	if err != nil || len(values) == 0 {
		return v1alpha1.Patch{}, err
	}
	encoded, _ := json.Marshal(values[0].Content) // The decoder gives only what JSON can hold.
	fields, _ := values[0].Content.(map[string]any)
	_, hasPatch := fields["patch"]
	var patch v1alpha1.Patch
	unknown, err := strictjson.UnmarshalStrict(encoded, &patch)
	switch {
	case err != nil || len(values) > 1 || len(unknown) == 0 && !hasPatch:
		return v1alpha1.Patch{}, errors.New("it must be one mapping, with the text of the patch under patch and, optionally, a target whose fields are strings")
	case len(unknown) > 0:
		// A misspelt field of a target would widen it.
		return v1alpha1.Patch{}, fmt.Errorf("%.100s; it must have patch and, optionally, target", unknown[0].Error())
	}
	return patch, nil
}

// Apply returns patched copies of the documents. An object without a namespace is selected as if it were in defaultNamespace.
func (s *Set) Apply(documents []render.Document, defaultNamespace string) ([]render.Document, error) {
	patched := make([]render.Document, 0, len(documents))
	for _, document := range documents {
		content, err := s.apply(runtime.DeepCopyJSON(document.Content), cmp.Or(defaultNamespace, metav1.NamespaceDefault))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", document.Position, err)
		}
		if content != nil {
			patched = append(patched, render.Document{Position: document.Position, Content: content})
		}
	}
	return patched, nil
}

func (s *Set) apply(content map[string]any, defaultNamespace string) (map[string]any, error) {
	if s == nil {
		return content, nil
	}
	current := candidateOf(content, defaultNamespace)
	for _, step := range s.steps {
		if !step.selects(current) {
			continue
		}
		key := render.KeyOf(&unstructured.Unstructured{Object: content})
		var err error
		if content, err = step.run(content); err != nil {
			return nil, fmt.Errorf("patches[%d] does not fit %s: %w", step.index, key, err)
		}
		if content == nil {
			break
		}
		current = candidateOf(content, defaultNamespace)
	}
	return content, nil
}

// run is apply, except that the libraries, which panic on some malformed patches, only fail.
func (s step) run(content map[string]any) (patched map[string]any, err error) {
	defer func() {
		if recover() != nil {
			patched, err = nil, errors.New("the patch is malformed; check that each operation or list item is complete")
		}
	}()
	return s.apply(content)
}

// candidate is what selectors look at of an object, with its namespace filled in.
type candidate struct {
	object *unstructured.Unstructured
	key    v1alpha1.ObjectKey
}

func candidateOf(content map[string]any, defaultNamespace string) candidate {
	metadata, _ := content["metadata"].(map[string]any)
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": content["apiVersion"], "kind": content["kind"]}}
	if metadata != nil {
		object.Object["metadata"] = maps.Clone(metadata)
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), defaultNamespace))
	return candidate{object, render.KeyOf(object)}
}

// Stamp sets labels and annotations on each document itself, and not on its pod templates.
func Stamp(documents []render.Document, labels, annotations map[string]string) {
	for _, document := range documents {
		// Where the metadata is malformed, it is left for the check that reports it.
		metadata, ok := document.Content["metadata"].(map[string]any)
		if !ok {
			continue
		}
		for field, extra := range map[string]map[string]string{"labels": labels, "annotations": annotations} {
			if metadata[field] == nil && len(extra) > 0 {
				metadata[field] = map[string]any{}
			}
			if entries, ok := metadata[field].(map[string]any); ok {
				for key, value := range extra {
					entries[key] = value
				}
			}
		}
	}
}
