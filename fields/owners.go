package fields

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/api/v1alpha1"
)

// Owner is one entry of managedFields, with its field set parsed.
type Owner struct {
	metav1.ManagedFieldsEntry
	Set *fieldpath.Set
}

// IsOurs reports whether an entry is the one that the hub's applies maintain.
func IsOurs(entry *metav1.ManagedFieldsEntry) bool {
	return entry.Manager == v1alpha1.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// IsStatus reports whether an entry stands for writes to the status subresource.
func IsStatus(entry *metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" }

// SetOf parses an entry's field set. The API server stores no entry that does not parse.
func SetOf(entry *metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 == nil || set.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
		return fieldpath.NewSet()
	}
	return set
}

// Owners is an object's managedFields.
type Owners []Owner

// Parse reads managedFields.
func Parse(entries []metav1.ManagedFieldsEntry) Owners {
	owners := make(Owners, len(entries))
	for i := range entries {
		owners[i] = Owner{entries[i], SetOf(&entries[i])}
	}
	return owners
}

// Ours returns the fields that the hub owns.
func (owners Owners) Ours() *fieldpath.Set {
	return owners.union(func(owner Owner) bool { return IsOurs(&owner.ManagedFieldsEntry) })
}

// Anyone matches every owner.
func Anyone(Owner) bool { return true }

// Others returns the fields of the foreign entries that match, leaving out status writers.
func (owners Owners) Others(match func(Owner) bool) *fieldpath.Set {
	return owners.union(func(owner Owner) bool { return owner.isForeign() && match(owner) })
}

func (o Owner) isForeign() bool {
	return !IsOurs(&o.ManagedFieldsEntry) && !IsStatus(&o.ManagedFieldsEntry)
}

func (owners Owners) union(match func(Owner) bool) *fieldpath.Set {
	set := fieldpath.NewSet()
	for _, owner := range owners {
		if match(owner) {
			set = set.Union(owner.Set)
		}
	}
	return set
}

// LastWriter names the foreign manager that most recently wrote any of the given fields.
func (owners Owners) LastWriter(of *fieldpath.Set) string {
	var last Owner
	for _, owner := range owners {
		if owner.isForeign() && !owner.Set.Intersection(of).Empty() && !owner.Time.Before(last.Time) {
			last = owner
		}
	}
	return last.Manager
}

// Claim moves fields into our entry. Our next apply deletes those that it does not set.
func (owners Owners) Claim(claimed *fieldpath.Set, apiVersion string) Owners {
	result := owners.Disown(claimed)
	for i := range result {
		if IsOurs(&result[i].ManagedFieldsEntry) {
			result[i].Set = result[i].Set.Union(claimed)
			return result
		}
	}
	return append(result, Owner{Set: claimed, ManagedFieldsEntry: metav1.ManagedFieldsEntry{
		Manager: v1alpha1.FieldManager, Operation: metav1.ManagedFieldsOperationApply,
		APIVersion: apiVersion, FieldsType: "FieldsV1",
	}})
}

// Disown takes fields out of every entry. They keep their values, whatever we apply next.
func (owners Owners) Disown(disowned *fieldpath.Set) Owners {
	result := slices.Clone(owners)
	for i := range result {
		result[i].Set = result[i].Set.Difference(disowned)
	}
	return result
}

// Entries encodes the owners as managedFields.
func (owners Owners) Entries() ([]metav1.ManagedFieldsEntry, error) {
	var entries []metav1.ManagedFieldsEntry
	for _, owner := range owners {
		if owner.Set.Empty() {
			continue
		}
		encoded, err := owner.Set.ToJSON()
		if err != nil {
			return nil, err
		}
		owner.FieldsV1 = metav1.NewFieldsV1(string(encoded))
		entries = append(entries, owner.ManagedFieldsEntry)
	}
	if len(entries) == 0 {
		// An empty list means "unchanged" to the API server, and one empty entry "none".
		return []metav1.ManagedFieldsEntry{{}}, nil
	}
	return entries, nil
}
