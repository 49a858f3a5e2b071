package fields

import (
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Lookup returns the value at a path in a decoded object.
func Lookup(object map[string]any, path fieldpath.Path) (found any, ok bool) {
	found = object
	for _, element := range path {
		if found, _, ok = child(found, element); !ok {
			return nil, false
		}
	}
	return found, true
}

// Pointer returns a path as a JSON pointer into the object, as far as the object has it.
func Pointer(object map[string]any, path fieldpath.Path) (pointer string, whole bool) {
	var current any = object
	for _, element := range path {
		next, token, ok := child(current, element)
		if !ok {
			return pointer, false
		}
		current, pointer = next, pointer+"/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(token)
	}
	return pointer, true
}

// Resolve turns a JSON pointer into a path. A list item that has a name in the
// first of the objects to hold it goes by that name, so that the path also
// fits a live object into which others have inserted items.
func Resolve(pointer string, objects ...map[string]any) fieldpath.Path {
	var path fieldpath.Path
	for token := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		element := fieldpath.FieldNameElement(strings.NewReplacer("~1", "/", "~0", "~").Replace(token))
		index, err := strconv.Atoi(token)
		for _, object := range objects {
			parent, _ := Lookup(object, path)
			if items, isList := parent.([]any); isList && err == nil && index >= 0 {
				if element = fieldpath.IndexElement(index); index < len(items) {
					element = elementFor(items, index)
					break
				}
			}
		}
		path = append(path, element)
	}
	return path
}

func elementFor(items []any, index int) fieldpath.PathElement {
	if item, _ := items[index].(map[string]any); item["name"] != nil {
		if named := fieldpath.KeyElementByFields("name", item["name"]); indexOf(items, named) == index {
			return named
		}
	}
	return fieldpath.IndexElement(index)
}

// Put sets the value at a path, making missing maps on the way but no list items.
func Put(object map[string]any, path fieldpath.Path, replacement any) {
	if len(path) == 0 {
		return
	}
	above, last := path[:len(path)-1], path[len(path)-1]
	parent, found := Lookup(object, above)
	switch parent := parent.(type) {
	case map[string]any:
		if last.FieldName != nil {
			parent[*last.FieldName] = replacement
		}
	case []any:
		if at := indexOf(parent, last); at >= 0 {
			parent[at] = replacement
		} else if last.FieldName == nil {
			Put(object, above, append(parent, replacement))
		}
	default:
		if !found && last.FieldName != nil && above[len(above)-1].FieldName != nil {
			Put(object, above, map[string]any{*last.FieldName: replacement})
		}
	}
}

// Remove deletes the value at a path, if there is one.
func Remove(object map[string]any, path fieldpath.Path) {
	above, last := path[:len(path)-1], path[len(path)-1]
	switch parent, _ := Lookup(object, above); parent := parent.(type) {
	case map[string]any:
		if last.FieldName != nil {
			delete(parent, *last.FieldName)
		}
	case []any:
		if at := indexOf(parent, last); at >= 0 {
			Put(object, above, slices.Delete(parent, at, at+1))
		}
	}
}

func child(parent any, element fieldpath.PathElement) (found any, token string, ok bool) {
	switch parent := parent.(type) {
	case map[string]any:
		if element.FieldName != nil {
			found, ok = parent[*element.FieldName]
			return found, *element.FieldName, ok
		}
	case []any:
		if at := indexOf(parent, element); at >= 0 {
			return parent[at], strconv.Itoa(at), true
		}
	}
	return nil, "", false
}

func indexOf(items []any, element fieldpath.PathElement) int {
	if element.Index != nil && *element.Index < len(items) {
		return *element.Index
	}
	return slices.IndexFunc(items, func(item any) bool {
		if element.Value != nil {
			return value.Equals(*element.Value, value.NewValueInterface(item))
		}
		object, isMap := item.(map[string]any)
		if element.Key == nil || !isMap {
			return false
		}
		for _, key := range *element.Key {
			given := object[key.Name]
			if given == nil && key.Name == "protocol" {
				given = "TCP" // The one key field that manifests leave to its default.
			}
			if !value.Equals(key.Value, value.NewValueInterface(given)) {
				return false
			}
		}
		return true
	})
}
