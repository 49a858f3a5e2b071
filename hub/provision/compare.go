package provision

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/fields"
)

// upToDate reports whether an apply would be in vain. Values that differ are as admission
// rewrote them if this content was applied and nobody has taken a field from us since.
func upToDate(live, wanted *unstructured.Unstructured) bool {
	if contains(live.Object, wanted.Object) {
		return true
	}
	content := wanted.GetAnnotations()[contentAnnotation]
	if content == "" || live.GetAnnotations()[contentAnnotation] != content {
		return false
	}
	// An object's identity has no owner.
	ownable := wanted.DeepCopy()
	ownable.SetName("")
	ownable.SetNamespace("")
	delete(ownable.Object, "apiVersion")
	delete(ownable.Object, "kind")
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		var owned map[string]any
		return fields.IsOurs(&entry) &&
			entry.FieldsV1 != nil && json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) == nil && owns(owned, ownable.Object)
	})
}

// owns reports whether a node of a managedFields entry covers a value. An empty node covers it whole.
func owns(node, wanted any) bool {
	children, present := node.(map[string]any)
	if !present || len(children) == 0 {
		return present
	}
	switch wanted := wanted.(type) {
	case map[string]any:
		for name, value := range wanted {
			if !owns(children["f:"+name], value) {
				return false
			}
		}
	case []any:
		return !slices.ContainsFunc(wanted, func(item any) bool { return !owns(nodeOf(children, item), item) })
	}
	return true
}

// nodeOf finds an item of a keyed list.
func nodeOf(list map[string]any, item any) any {
	for name, node := range list {
		var key map[string]any
		if json.Unmarshal([]byte(strings.TrimPrefix(name, "k:")), &key) == nil && contains(item, key) {
			return node
		}
	}
	return nil
}

// contains reports whether live has all that is wanted. It may have more fields, but no more list items.
func contains(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for name, value := range wanted {
			if !contains(fields[name], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		if len(items) != len(wanted) {
			return false
		}
		for i, item := range wanted {
			if !contains(items[i], item) {
				return false
			}
		}
		return true
	default:
		return reflect.DeepEqual(live, wanted)
	}
}
