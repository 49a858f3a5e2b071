package template

import (
	"strings"
	"text/template"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// functions returns those that work on templateResourceRefs. Their edits last for one execution.
func (d *data) functions() template.FuncMap {
	return template.FuncMap{
		"getResource": d.getResource,
		"getField":    d.getField,
		"copy": func(id string) (string, error) {
			return d.edit(id, func(object map[string]any) (map[string]any, error) { return object, nil })
		},
		"setField": func(id, path string, value any) (string, error) {
			return d.edit(id, func(object map[string]any) (map[string]any, error) { return setField(object, path, value) })
		},
		"removeField": func(id, path string) (string, error) {
			return d.edit(id, func(object map[string]any) (map[string]any, error) { return removeField(object, path) })
		},
		"chainSetField":    setField,
		"chainRemoveField": removeField,
	}
}

func (d *data) getResource(id string) map[string]any {
	object := d.resource(id)
	for _, field := range []string{"uid", "resourceVersion", "managedFields"} {
		unstructured.RemoveNestedField(object, "metadata", field)
	}
	return object
}

var errNoResource = plainError("there is no such object; check the identifier in templateResourceRefs, or test for an optional one with getResource")

func (d *data) getField(id, path string) (any, error) {
	object := d.resource(id)
	if object == nil {
		return nil, errNoResource
	}
	value, found, _ := unstructured.NestedFieldNoCopy(object, strings.Split(path, ".")...)
	if !found {
		return nil, plainError("the object has no such field; use dig for one that may be missing")
	}
	return value, nil
}

func (d *data) edit(id string, change func(map[string]any) (map[string]any, error)) (string, error) {
	object := d.getResource(id)
	if object == nil {
		return "", errNoResource
	}
	if _, err := change(object); err != nil {
		return "", err
	}
	if _, err := measure(object); err != nil {
		return "", err
	}
	return toYAML(object)
}

func setField(object map[string]any, path string, value any) (map[string]any, error) {
	if object == nil {
		return nil, errNoResource
	}
	fields := strings.Split(path, ".")
	if len(fields) > maxDepth {
		return nil, errTooDeep
	}
	parent := object
	for _, field := range fields[:len(fields)-1] {
		if parent[field] == nil {
			parent[field] = map[string]any{}
		}
		var ok bool
		if parent, ok = parent[field].(map[string]any); !ok {
			return nil, plainError("the path leads through a value that is not a mapping")
		}
	}
	if value != nil {
		value = clone(value)
	}
	parent[fields[len(fields)-1]] = value
	return object, nil
}

func removeField(object map[string]any, path string) (map[string]any, error) {
	if object == nil {
		return nil, errNoResource
	}
	unstructured.RemoveNestedField(object, strings.Split(path, ".")...)
	return object, nil
}
