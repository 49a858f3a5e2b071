package patch

import (
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"mooring.dev/mooring/hub/render"
)

const directive = "$patch"

var errNoMerge = errors.New("it cannot be merged; check that each list item has its key, such as name, " +
	"that lists and mappings stand where the object has them, and that $patch is delete or replace")

// compileMerge compiles a strategic merge patch, which never changes what an object is or is called.
func compileMerge(content map[string]any) func(map[string]any) (map[string]any, error) {
	return func(object map[string]any) (map[string]any, error) {
		if content[directive] == "delete" {
			return nil, nil
		}
		patch := runtime.DeepCopyJSON(content)
		for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
			unstructured.RemoveNestedField(patch, path...)
			if value, found, _ := unstructured.NestedFieldNoCopy(object, path...); found {
				if patch["metadata"] == nil {
					delete(patch, "metadata")
				}
				if unstructured.SetNestedField(patch, value, path...) != nil {
					return nil, errNoMerge
				}
			}
		}
		return merge(object, patch)
	}
}

func merge(object, patch map[string]any) (merged map[string]any, err error) {
	// The library panics on some malformed lists, such as one whose keys are mappings.
	defer func() {
		if recover() != nil {
			merged, err = nil, errNoMerge
		}
	}()
	var fields schema
	if typed, err := scheme.Scheme.New((&unstructured.Unstructured{Object: object}).GroupVersionKind()); err == nil {
		fields.known, _ = strategicpatch.NewPatchMetaFromStruct(typed) // A scheme holds only structs.
		ambiguous := ambiguousPorts(object, patch)
		qualifyPorts(object, ambiguous)
		qualifyPorts(patch, ambiguous)
		defer func() { restorePorts(merged) }()
	}
	seal(patch)
	if merged, err = strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(object, patch, fields); err != nil {
		return nil, errNoMerge
	}
	unseal(merged)
	return merged, nil
}

// sealed hides a mapping with "$patch: replace" from the library, which would
// drop it where there is nothing to replace, but copies any type it does not know.
type sealed map[string]any

func seal(patch map[string]any) {
	render.EachMap(patch, func(parent map[string]any) {
		for key, value := range parent {
			if child, ok := value.(map[string]any); ok && child[directive] == "replace" {
				delete(child, directive)
				parent[key] = sealed(child)
			}
		}
	})
}

func unseal(object map[string]any) {
	render.EachMap(object, func(parent map[string]any) {
		for key, value := range parent {
			if child, ok := value.(sealed); ok {
				parent[key] = map[string]any(child)
			}
		}
	})
}

// schema treats what Kubernetes' types do not know as a merge patch does: mappings merge, and lists are replaced.
type schema struct {
	known strategicpatch.LookupPatchMeta
}

func (s schema) Name() string { return "object" }

func (s schema) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.lookUp(strategicpatch.LookupPatchMeta.LookupPatchMetadataForStruct, key)
}

func (s schema) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return s.lookUp(strategicpatch.LookupPatchMeta.LookupPatchMetadataForSlice, key)
}

func (s schema) lookUp(
	find func(strategicpatch.LookupPatchMeta, string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error), key string,
) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	if s.known != nil {
		if field, meta, err := find(s.known, key); err == nil {
			return schema{field}, meta, nil
		}
	}
	return schema{}, strategicpatch.PatchMeta{}, nil
}
