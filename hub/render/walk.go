package render

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

func mapAt(parent map[string]any, path ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(parent, path...)
	found, _ := value.(map[string]any)
	return found
}

func textAt(parent map[string]any, path ...string) string {
	text, _, _ := unstructured.NestedString(parent, path...)
	return text
}

// MapsAt returns the mappings that a path leads to, through every item of the lists on its way and at its end.
func MapsAt(value any, path ...string) (found []map[string]any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, MapsAt(item, path...)...)
		}
	case map[string]any:
		if len(path) == 0 {
			return []map[string]any{value}
		}
		return MapsAt(value[path[0]], path[1:]...)
	}
	return found
}

// EachMap visits every mapping in a decoded value, each before those inside it.
func EachMap(value any, visit func(map[string]any)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			EachMap(item, visit)
		}
	case map[string]any:
		visit(value)
		for _, child := range value {
			EachMap(child, visit)
		}
	}
}
