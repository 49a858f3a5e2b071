package apply

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/plan"
)

// maxGuesses bounds the tries at a field that a refusal does not name, as each costs four requests.
const maxGuesses = 4

// clearings lists, the best first, the sets of fields whose removal may end a
// refusal. The server often names only the parent of two fields that exclude each other.
func (a *attempt) clearings(live *unstructured.Unstructured, fit fitting, named *fieldpath.Set) []*fieldpath.Set {
	var all []*fieldpath.Set
	add := func(paths *fieldpath.Set) {
		if !paths.Empty() && !slices.ContainsFunc(all, paths.Equals) {
			all = append(all, paths)
		}
	}
	add(named)
	if !a.Enforce {
		return all
	}
	// These are to go anyway.
	byHand := named.Union(undeclaredIn(fit.additions(a.task, live).Remove, fit.body))
	add(byHand)
	if a.Op == plan.Repair {
		for _, paths := range a.substitutes(live, fit) {
			add(byHand.Union(paths))
		}
	}
	return all
}

// substitutes returns, one set for each, the culprit's fields that stand beside a declared field that was changed or removed.
func (t *task) substitutes(live *unstructured.Unstructured, fit fitting) []*fieldpath.Set {
	owners := fields.Parse(live.GetManagedFields())
	undeclared := fit.unexcluded(undeclaredIn(owners.Others(fields.Anyone), fit.body))
	roots := fields.Filter(outermost(undeclared, fit.body), func(path fieldpath.Path) bool {
		return !isItem(path) && (!t.Key.Is(v1alpha1.KindSecret) || !fields.IsSecretData(path)) && lostAField(live, fit.body, path[:len(path)-1])
	})
	theirs := byOneManager(owners, withDescendants(undeclared, roots), t.culprit())
	var all []*fieldpath.Set
	for root := range outermost(theirs, fit.body).All() {
		all = append(all, withDescendants(theirs, fieldpath.NewSet(root.Copy())))
	}
	return all[:min(len(all), maxGuesses)]
}

// lostAField reports whether the mapping at a path lacks a declared field, or has another plain value in it.
func lostAField(live, body *unstructured.Unstructured, path fieldpath.Path) bool {
	mappingIn := func(object *unstructured.Unstructured) map[string]any {
		value, _ := fields.Lookup(object.Object, path)
		mapping, _ := value.(map[string]any)
		return mapping
	}
	present := mappingIn(live)
	for name, declared := range mappingIn(body) {
		switch declared.(type) {
		case map[string]any, []any:
			if present[name] == nil {
				return true
			}
		default:
			if !reflect.DeepEqual(present[name], declared) {
				return true
			}
		}
	}
	return false
}

// undeclaredIn returns the members of a set that the body does not have, and that a repair may remove.
func undeclaredIn(set *fieldpath.Set, body *unstructured.Unstructured) *fieldpath.Set {
	return fields.Filter(set, func(path fieldpath.Path) bool {
		_, declared := fields.Lookup(body.Object, path)
		return !declared && !fields.Under(path, "metadata") && !fields.LeftToOthers(path)
	})
}
