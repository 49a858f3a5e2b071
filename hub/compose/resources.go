package compose

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/source"
)

// resource is one of templateResourceRefs, as templates see it.
type resource struct {
	content map[string]any
	hash    string
	secret  bool
}

// secrets lists a Secret's values.
func (r *resource) secrets() (values []string) {
	if !r.secret {
		return nil
	}
	for _, encoded := range render.TextsIn(r.content["data"]) {
		plain, _ := base64.StdEncoding.DecodeString(encoded) // The API server has checked it.
		values = append(values, string(plain))
	}
	return values
}

func (s *session) loadResources(ctx context.Context) error {
	var failures []*problem.Problem
	loaded := map[string]*resource{}
	for _, ref := range s.Spec.TemplateResourceRefs {
		name := "templateResourceRefs " + ref.Identifier
		namespace, object, err := s.names(ctx, ref.Resource.Namespace, ref.Resource.Name)
		if err != nil {
			return invalid(name, err)
		}
		kind := schema.FromAPIVersionAndKind(cmp.Or(ref.Resource.APIVersion, "v1"), ref.Resource.Kind)
		live, err := s.Sources.Object(ctx, kind, namespace, object)
		switch {
		case errors.Is(err, source.ErrMissing) && ref.Optional:
		case err != nil:
			failures = append(failures, problem.From(fetchProblem(name, err)))
		default:
			key := fmt.Sprint(live.GetUID(), live.GetResourceVersion(), ref.IgnoreStatusChanges, ref.WatchFields)
			if loaded[ref.Identifier] = s.Memory.resources[key]; loaded[ref.Identifier] == nil {
				loaded[ref.Identifier] = newResource(live, ref)
			}
			s.next.resources[key] = loaded[ref.Identifier]
		}
	}
	if failure := problem.Worst(failures...); failure != nil {
		return failure
	}
	s.facts.resources = loaded
	return nil
}

func newResource(live *unstructured.Unstructured, ref v1alpha1.TemplateResourceRef) *resource {
	seen := live.DeepCopy()
	if len(ref.WatchFields) > 0 {
		whole := seen.Object
		seen = &unstructured.Unstructured{}
		seen.SetGroupVersionKind(live.GroupVersionKind())
		seen.SetNamespace(live.GetNamespace())
		seen.SetName(live.GetName())
		for _, field := range ref.WatchFields {
			if path, value := locate(whole, strings.TrimPrefix(field, ".")); path != nil {
				_ = unstructured.SetNestedField(seen.Object, value, path...) // The same path exists in the whole.
			}
		}
	} else if ref.IgnoreStatusChanges {
		delete(seen.Object, "status")
	}
	seen.SetResourceVersion("")
	encoded, _ := json.Marshal(seen.Object) // It was decoded from JSON.
	return &resource{content: seen.Object, hash: render.Hash(encoded), secret: render.KeyOf(live).Is(v1alpha1.KindSecret)}
}

// locate follows a dotted path whose keys may have dots themselves, as in data.ca.crt. It returns no path if there is no such field.
func locate(fields map[string]any, dotted string) (path []string, value any) {
	if value, found := fields[dotted]; found {
		return []string{dotted}, value
	}
	for key, child := range fields {
		inner, isMap := child.(map[string]any)
		if rest, leads := strings.CutPrefix(dotted, key+"."); leads && isMap {
			if path, value := locate(inner, rest); path != nil {
				return append([]string{key}, path...), value
			}
		}
	}
	return nil, nil
}
