package helm

import (
	"maps"
	"reflect"
	"slices"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/patch"
)

// hasPatches reports whether another tool's record shows all that the patches do to a fresh
// render. Only the places that they change are compared, as generated values differ in each render.
func (r *rendering) hasPatches(existing, fresh *release.Release) bool {
	if !r.Patched {
		return true
	}
	if fresh == nil {
		return false
	}
	// Extra metadata is put on the objects in any case, so it need not be in the record.
	stamp := func(documents []render.Document) ([]render.Document, error) {
		patch.Stamp(documents, r.ExtraLabels, r.ExtraAnnotations)
		return documents, nil
	}
	plain, plainErr := r.objectsOf(fresh, stamp)
	patched, patchErr := r.objectsOf(fresh, r.PostRender)
	found, foundErr := r.objectsOf(existing, stamp)
	return plainErr == nil && patchErr == nil && foundErr == nil && showsChanges(plain, patched, found)
}

// objectsOf returns a record's objects after an edit, by their identity.
func (r *rendering) objectsOf(record *release.Release, edit func([]render.Document) ([]render.Document, error)) (map[string]any, error) {
	documents, err := decodeManifest(record.Manifest)
	if err == nil {
		documents, err = edit(documents)
	}
	objects := map[string]any{}
	for _, document := range documents {
		defaultNamespace(document, r.Namespace)
		objects[identityOf(render.KeyOf(&unstructured.Unstructured{Object: document.Content}))] = document.Content
	}
	return objects, err
}

func identityOf(key v1alpha1.ObjectKey) string {
	return key.Group + "/" + key.Kind + "/" + key.Namespace + "/" + key.Name
}

// showsChanges reports whether found is like after wherever after differs from before.
func showsChanges(before, after, found any) bool {
	if reflect.DeepEqual(before, after) || reflect.DeepEqual(after, found) {
		return true
	}
	switch after := after.(type) {
	case map[string]any:
		before, _ := before.(map[string]any)
		found, _ := found.(map[string]any)
		keys := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)))))
		return !slices.ContainsFunc(keys, func(key string) bool { return !showsChanges(before[key], after[key], found[key]) })
	case []any:
		before, _ := before.([]any)
		found, _ := found.([]any)
		if len(before) != len(after) || len(found) != len(after) {
			return false
		}
		for i := range after {
			if !showsChanges(before[i], after[i], found[i]) {
				return false
			}
		}
		return true
	}
	return false
}
