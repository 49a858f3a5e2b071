package fields

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/api/v1alpha1"
)

// Additions is what interactive tools have added to an object.
type Additions struct {
	// Remove counts as drift and is taken out again.
	Remove *fieldpath.Set
	// Leave counts as drift and stays: a key added to a Secret may be the only copy.
	Leave *fieldpath.Set
}

// All returns every addition.
func (a Additions) All() *fieldpath.Set { return a.Remove.Union(a.Leave) }

// Additions finds the fields that only interactive tools own.
func (t Tools) Additions(key v1alpha1.ObjectKey, entries []metav1.ManagedFieldsEntry) Additions {
	none := Additions{fieldpath.NewSet(), fieldpath.NewSet()}
	if !slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return t.Match(entry.Manager) }) {
		return none
	}
	owners := Parse(entries)
	added := owners.Exclusive(func(owner Owner) bool { return t.Match(owner.Manager) }, func(path fieldpath.Path) bool {
		return Under(path, "metadata") || LeftToOthers(path)
	})
	if key.Is(v1alpha1.KindSecret) {
		keys := Filter(added, IsSecretData)
		return Additions{Remove: added.Difference(keys), Leave: asData(keys).Difference(owners.Ours())}
	}
	return Additions{Remove: added, Leave: none.Leave}
}

// asData names a Secret's keys as they are stored. An apply owns them as it spelt them.
func asData(keys *fieldpath.Set) *fieldpath.Set {
	stored := fieldpath.NewSet()
	for path := range keys.All() {
		if len(path) == 2 {
			stored.Insert(fieldpath.Path{fieldpath.FieldNameElement("data"), path[1]})
		}
	}
	return stored
}

// LeftToOthers reports whether a field that the manifest does not set is never ours to remove.
func LeftToOthers(path fieldpath.Path) bool {
	return Under(path, "status") ||
		Under(path, "metadata", "finalizers") ||
		Under(path, "metadata", "ownerReferences") ||
		Under(path, "metadata", "annotations", v1alpha1.SuspendAnnotation) ||
		Under(path, "spec", "replicas") ||
		isCABundle(path) ||
		Under(path, "spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt")
}

// isCABundle picks the bundles of webhooks and APIServices. Install scripts fill
// them with kubectl, and blanking one cuts the API server off from the service.
func isCABundle(path fieldpath.Path) bool {
	return Under(path, "spec", "caBundle") ||
		Under(path, "spec", "conversion", "webhook", "clientConfig", "caBundle") ||
		len(path) > 2 && Under(path, "webhooks") && Under(path[2:], "clientConfig", "caBundle")
}

// IsSecretData reports whether a field of a Secret is one of its keys.
func IsSecretData(path fieldpath.Path) bool {
	return Under(path, "data") || Under(path, "stringData")
}

// Exclusive returns the fields that the matching managers own and that can go
// without harm to any other owner's fields, or to those that spare picks.
func (owners Owners) Exclusive(match func(Owner) bool, spare func(fieldpath.Path) bool) *fieldpath.Set {
	theirs := owners.Others(match)
	protected := owners.Ours().
		Union(owners.Others(func(owner Owner) bool { return !match(owner) })).
		Union(Filter(theirs, spare))
	return Filter(theirs, func(path fieldpath.Path) bool {
		if identifiesItem(path) {
			path = path[:len(path)-1]
		}
		return !reaches(protected, path)
	})
}

// identifiesItem reports whether the path is a key field of a list item.
func identifiesItem(path fieldpath.Path) bool {
	if len(path) < 2 {
		return false
	}
	item, field := path[len(path)-2], path[len(path)-1]
	if item.Key == nil || field.FieldName == nil {
		return false
	}
	for _, key := range *item.Key {
		if key.Name == *field.FieldName {
			return true
		}
	}
	return false
}
