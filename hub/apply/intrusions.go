package apply

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/plan"
)

const (
	// predecessors are the field managers of deploy tools, as opposed to controllers.
	predecessors fields.Tools = "kubectl,kubectl-client-side-apply,kubectl-create,kubectl-replace,kubectl-last-applied,helm,kapp," +
		"kustomize-controller,helm-controller,argocd-controller,argocd-application-controller,fleetagent," +
		"application/apply-patch,Terraform,terraform-provider-*,pulumi-kubernetes*"
	// unattributed is given all fields when an object without managedFields is first applied.
	unattributed = "before-first-apply"
)

func isPredecessor(owner fields.Owner) bool {
	// Sveltos applies charts as "manager", which is also what most operators update as.
	return predecessors.Match(owner.Manager) || owner.Manager == "manager" && owner.Operation == metav1.ManagedFieldsOperationApply
}

// inheritance returns the fields of earlier deploy tools that we take over on adoption.
func inheritance(key v1alpha1.ObjectKey, owners fields.Owners, fit fitting) *fieldpath.Set {
	return owners.Exclusive(isPredecessor, func(path fieldpath.Path) bool {
		return fields.LeftToOthers(path) || fit.excluded(path) || key.Is(v1alpha1.KindSecret) && fields.IsSecretData(path) ||
			fields.Under(path, "metadata", "annotations", v1alpha1.DeleteAnnotation) ||
			fields.Under(path, "metadata", "annotations", "helm.sh/resource-policy")
	})
}

// intrusions returns the fields that must come into our entry after a
// successful apply: some to be removed, and some that we would otherwise share
// with a tool, so that dropping them from the manifest would not remove them.
func (a *attempt) intrusions(after *unstructured.Unstructured, fit fitting, enforce bool) *fieldpath.Set {
	owners := fields.Parse(after.GetManagedFields())
	// A Namespace is shared rather than adopted, so only what we declare of it is taken over.
	takesOver := a.adopting || a.Claimant.TakeOwnership && a.Key.Is(v1alpha1.KindNamespace)
	set := owners.Ours().Intersection(owners.Others(func(owner fields.Owner) bool {
		return owner.Manager == unattributed || takesOver && isPredecessor(owner)
	}))
	if !enforce {
		return set
	}
	regained := owners.Ours().Difference(fields.Parse(a.found.GetManagedFields()).Ours())
	culprits := []string{a.culprit(), a.earlierCulprit()}
	if a.Op == plan.Repair && a.culprit() == "" {
		culprits = []string{owners.LastWriter(renamed(owners, regained, a.found, after))}
	}
	return set.Union(fit.additions(a.task, after).Remove).Union(fit.unexcluded(replacements(owners, regained, culprits)))
}

// renamed returns the foreign list items that differ from a lost item of ours
// in their key alone. They give away a culprit that the agent did not see.
func renamed(owners fields.Owners, regained *fieldpath.Set, found, after *unstructured.Unstructured) *fieldpath.Set {
	withoutKey := func(path fieldpath.Path) map[string]any {
		item, _ := fields.Lookup(after.Object, path)
		rest, _ := item.(map[string]any)
		rest = maps.Clone(rest)
		for _, key := range *path[len(path)-1].Key {
			delete(rest, key.Name)
		}
		return rest
	}
	lost := fields.Filter(regained, func(path fieldpath.Path) bool {
		_, existed := fields.Lookup(found.Object, path)
		return isItem(path) && !existed
	})
	return fields.Filter(owners.Others(fields.Anyone).Difference(owners.Ours()), func(theirs fieldpath.Path) bool {
		return isItem(theirs) && !fields.Filter(lost, func(ours fieldpath.Path) bool {
			rest := withoutKey(ours)
			return ours[:len(ours)-1].Equals(theirs[:len(theirs)-1]) && len(rest) > 0 && reflect.DeepEqual(rest, withoutKey(theirs))
		}).Empty()
	})
}

func isItem(path fieldpath.Path) bool { return path[len(path)-1].Key != nil }

// replacements returns the list items that the culprits put in place of ours, such as a renamed container.
func replacements(owners fields.Owners, regained *fieldpath.Set, culprits []string) *fieldpath.Set {
	lists := fieldpath.NewSet()
	for path := range regained.All() {
		if isItem(path) && !fields.Under(path, "metadata") {
			lists.Insert(path[:len(path)-1].Copy())
		}
	}
	theirs := owners.Exclusive(func(owner fields.Owner) bool { return slices.Contains(culprits, owner.Manager) }, fields.LeftToOthers)
	return withDescendants(theirs, fields.Filter(theirs, func(path fieldpath.Path) bool {
		return isItem(path) && lists.Has(path[:len(path)-1])
	}))
}

// obstacles returns the fields that make the server refuse our body once it is merged with the live object.
func obstacles(refusal error, live, body *unstructured.Unstructured, culprit string) *fieldpath.Set {
	owners := fields.Parse(live.GetManagedFields())
	undeclared := undeclaredIn(owners.Others(fields.Anyone), body)
	found := fieldpath.NewSet()
	for _, cause := range statusDetails(refusal).Causes {
		names := refusedNames(cause)
		suspects := suspectsOf(names, undeclared, live, body)
		if suspects.Size() > 1 {
			suspects = byOneManager(owners, suspects, culprit)
		}
		// A default that nobody owns, such as rollingUpdate once the strategy is Recreate.
		if path := fields.Resolve("/" + strings.Join(names, "/")); suspects.Empty() && !strings.Contains(cause.Field, "[") {
			_, exists := fields.Lookup(live.Object, path)
			if _, declared := fields.Lookup(body.Object, path); exists && !declared && !fields.Under(path, "status") {
				suspects.Insert(path)
			}
		}
		found = found.Union(suspects)
	}
	return withDescendants(undeclared, found)
}

// refusedNames returns the field names in a cause's path, without its indexes.
func refusedNames(cause metav1.StatusCause) []string {
	return strings.Split(regexp.MustCompile(`\[[^\]]*\]`).ReplaceAllString(cause.Field, ""), ".")
}

// refusedAmong returns the members of a set that lie within a field that the server refused.
func refusedAmong(set *fieldpath.Set, refusal error) *fieldpath.Set {
	return fields.Filter(set, func(path fieldpath.Path) bool {
		names := namesOf(path)
		return slices.ContainsFunc(statusDetails(refusal).Causes, func(cause metav1.StatusCause) bool {
			refused := refusedNames(cause)
			return len(refused) <= len(names) && slices.Equal(names[:len(refused)], refused)
		})
	})
}

// suspectsOf looks ever wider around a refused field: at the field itself
// inside something that we declare, at a list item that has the name of one of
// ours, and then at whatever stands beside the field.
func suspectsOf(refused []string, undeclared *fieldpath.Set, live, body *unstructured.Unstructured) *fieldpath.Set {
	parent, roots := refused[:len(refused)-1], outermost(undeclared, body)
	for _, suspect := range []func(fieldpath.Path, []string) bool{
		func(path fieldpath.Path, names []string) bool { return !isItem(path) && slices.Equal(names, refused) },
		func(path fieldpath.Path, names []string) bool {
			item, _ := fields.Lookup(live.Object, path)
			object, _ := item.(map[string]any)
			twin := append(path[:len(path)-1].Copy(), fieldpath.KeyElementByFields("name", object["name"]))
			_, declared := fields.Lookup(body.Object, twin)
			return isItem(path) && declared && slices.Equal(names, parent)
		},
		func(path fieldpath.Path, names []string) bool {
			if isItem(path) {
				return slices.Equal(names, parent) || slices.Equal(names, refused)
			}
			return len(parent) > 1 && slices.Equal(names[:len(names)-1], parent)
		},
	} {
		if found := fields.Filter(roots, func(path fieldpath.Path) bool { return suspect(path, namesOf(path)) }); !found.Empty() {
			return found
		}
	}
	return fieldpath.NewSet()
}

// outermost cuts each path down to its shortest prefix that the body lacks.
func outermost(undeclared *fieldpath.Set, body *unstructured.Unstructured) *fieldpath.Set {
	roots := fieldpath.NewSet()
	for path := range undeclared.All() {
		for end := 1; end <= len(path); end++ {
			if _, declared := fields.Lookup(body.Object, path[:end]); !declared {
				roots.Insert(path[:end].Copy())
				break
			}
		}
	}
	return roots
}

func byOneManager(owners fields.Owners, suspects *fieldpath.Set, culprit string) *fieldpath.Set {
	for _, manager := range []string{culprit, owners.LastWriter(suspects)} {
		theirs := suspects.Intersection(owners.Others(func(owner fields.Owner) bool { return owner.Manager == manager }))
		if !theirs.Empty() {
			return theirs
		}
	}
	return suspects
}

func namesOf(path fieldpath.Path) []string {
	var names []string
	for _, element := range path {
		if element.FieldName != nil {
			names = append(names, *element.FieldName)
		}
	}
	return names
}

// withDescendants returns the roots and all members of the set that lie below them.
func withDescendants(set, roots *fieldpath.Set) *fieldpath.Set {
	return set.Difference(set.RecursiveDifference(roots)).Union(roots)
}

// topmost drops the members that lie within a list item of the set, and the maps and lists that hold other members.
func topmost(set *fieldpath.Set) *fieldpath.Set {
	items := fields.Filter(set, isItem)
	return set.RecursiveDifference(items).Union(fields.Filter(items, func(path fieldpath.Path) bool {
		for end := 1; end < len(path); end++ {
			if items.Has(path[:end]) {
				return false
			}
		}
		return true
	})).Leaves()
}

// contested returns the declared fields that others have taken from us.
func contested(live, body *unstructured.Unstructured) *fieldpath.Set {
	owners := fields.Parse(live.GetManagedFields())
	return fields.Filter(owners.Others(fields.Anyone).Leaves().Difference(owners.Ours()),
		func(path fieldpath.Path) bool {
			_, declared := fields.Lookup(body.Object, path)
			return declared
		})
}
