// Package diff says in which fields two states of an object differ.
package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

const maxValueRunes = 120

// Change is one field that differs. A value is nil where the field is absent.
type Change struct {
	Path          fieldpath.Path
	Before, After any
}

// Objects compares two states, leaving out status and the server's own metadata.
func Objects(before, after map[string]any) []Change {
	var changes []Change
	compare(nil, before, after, &changes)
	return changes
}

func serverOwned(path fieldpath.Path) bool {
	if len(path) == 2 && fields.Under(path, "metadata") {
		return !slices.Contains([]string{"labels", "annotations", "finalizers", "ownerReferences"}, *path[1].FieldName)
	}
	return len(path) == 1 && (fields.Under(path, "status") || fields.Under(path, "apiVersion"))
}

func compare(path fieldpath.Path, before, after any, changes *[]Change) {
	if serverOwned(path) || reflect.DeepEqual(before, after) {
		return
	}
	found := len(*changes)
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	if (wasMap || before == nil) && (isMap || after == nil) && len(oldMap)+len(newMap) > 0 && !endsInItem(path, before, after) {
		for _, name := range unitedKeys(oldMap, newMap) {
			compare(append(path, fieldpath.FieldNameElement(name)), oldMap[name], newMap[name], changes)
		}
		return
	}
	oldItems, wasNamed := byName(before)
	newItems, isNamed := byName(after)
	if wasNamed && isNamed {
		for _, name := range unitedKeys(oldItems, newItems) {
			compare(append(path, fieldpath.KeyElementByFields("name", name)), oldItems[name], newItems[name], changes)
		}
	}
	if len(*changes) == found { // A scalar, a list without names, or only the order differs.
		*changes = append(*changes, Change{path.Copy(), before, after})
	}
}

// endsInItem keeps a list item that came or went in one piece.
func endsInItem(path fieldpath.Path, before, after any) bool {
	return len(path) > 0 && path[len(path)-1].Key != nil && (before == nil || after == nil)
}

func unitedKeys(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// byName indexes a list whose items all have distinct names. An absent list is an empty one.
func byName(value any) (map[string]any, bool) {
	items, isList := value.([]any)
	named := map[string]any{}
	for _, item := range items {
		object, _ := item.(map[string]any)
		if name, ok := object["name"].(string); ok {
			named[name] = item
		}
	}
	return named, (isList || value == nil) && len(named) == len(items)
}

// Name gives a path as people read it, such as spec.ports[name=http].port.
func Name(path fieldpath.Path) string {
	var name strings.Builder
	for _, element := range path {
		if element.Value != nil {
			name.WriteString("[]") // The element of a set is a value, and values are not shown.
		} else {
			name.WriteString(strings.ReplaceAll(element.String(), `"`, ""))
		}
	}
	return problem.Clip(strings.TrimPrefix(name.String(), "."), 200)
}

// Describe lists the changes to an object one a line, with the lines that differ below a long value.
// Where a value may be secret, it shows only that the field differs.
// earlier is the declaration that the object had until now, or nil if that is not known.
func Describe(changes []Change, earlier, object *render.Object) string {
	lines := make([]string, len(changes))
	for i, change := range changes {
		before, after := show(change.Before, earlier, object), show(change.After, object)
		if earlier == nil && object.Chart != nil {
			before = render.Masked // It may be a value that someone gave to the Helm CLI.
		}
		switch name := Name(change.Path); {
		case change.Before == nil:
			lines[i] = fmt.Sprintf("+ %s: %s", name, after)
		case change.After == nil:
			lines[i] = fmt.Sprintf("- %s: %s", name, before)
		case before != render.Masked && after != render.Masked && (isLong(change.Before) || isLong(change.After)):
			lines[i] = fmt.Sprintf("~ %s:\n%s", name, describeLines(change.Before, change.After))
		default:
			lines[i] = fmt.Sprintf("~ %s: %s -> %s", name, before, after)
		}
	}
	return strings.Join(lines, "\n")
}

// show masks a value that is secret to any of the declarations.
func show(value any, declarations ...*render.Object) string {
	text := encode(value)
	for _, object := range declarations {
		if object != nil && (object.IsSecret() || object.MaskValues(text) != text) {
			return render.Masked
		}
	}
	return problem.Clip(text, maxValueRunes)
}

func encode(value any) string {
	encoded, _ := json.Marshal(value) // It was decoded from JSON.
	return string(encoded)
}
