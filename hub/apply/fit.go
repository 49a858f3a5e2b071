package apply

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/fields"
)

// fitting is a body made to fit a live object: it leaves to others what is theirs to keep.
type fitting struct {
	body *unstructured.Unstructured
	// giveUp holds fields of ours that the body omits and that must not be reset for it.
	giveUp *fieldpath.Set
	// excluded reports whether a field falls under driftExclusions.
	excluded func(fieldpath.Path) bool
}

func (t *task) fit(ctx context.Context, live *unstructured.Unstructured) (fitting, error) {
	body := t.body()
	owners := fields.Parse(live.GetManagedFields())
	fit := fitting{body: body, giveUp: fieldpath.NewSet(), excluded: keepExcluded(body, live, t.Object.Exclusions)}

	theirs := owners.Exclusive(fields.Anyone, func(fieldpath.Path) bool { return false })
	for path := range fields.Filter(theirs, fit.excluded).Union(yielded(live, owners, t.Tools)).All() {
		fields.Remove(body.Object, path)
	}
	// After a handover or a lost inventory, dropping this annotation would roll the pods.
	if restart, found, _ := unstructured.NestedString(live.Object, restartPath()...); found && t.Restart == "" {
		_ = unstructured.SetNestedField(body.Object, restart, restartPath()...)
	}
	t.mark(body)
	return fit, t.fitReplicas(ctx, fit, live, owners)
}

// keepExcluded gives the excluded fields their live values. Omitting them
// would reset those that only we own, and those inside an atomic list.
func keepExcluded(body, live *unstructured.Unstructured, pointers []string) (excluded func(fieldpath.Path) bool) {
	paths := make([]fieldpath.Path, len(pointers))
	for i, pointer := range pointers {
		paths[i] = fields.Resolve(pointer, body.Object, live.Object)
	}
	var inLive []string
	for _, path := range slices.Backward(paths) {
		if !excludable(path) {
			continue
		}
		if value, found := fields.Lookup(live.Object, path); found {
			fields.Put(body.Object, path, runtime.DeepCopyJSONValue(value))
			pointer, _ := fields.Pointer(live.Object, path)
			inLive = append(inLive, pointer+"/")
		} else if !inNewItem(live, path) {
			fields.Remove(body.Object, path)
		}
	}
	return func(path fieldpath.Path) bool {
		if len(inLive) == 0 {
			return false
		}
		pointer, _ := fields.Pointer(live.Object, path)
		return slices.ContainsFunc(inLive, func(prefix string) bool { return strings.HasPrefix(pointer+"/", prefix) })
	}
}

// inNewItem reports whether the path leads into a list item that the live object
// lacks. Like a new object, a new container starts with all that is declared.
func inNewItem(live *unstructured.Unstructured, path fieldpath.Path) bool {
	for end := len(path) - 1; end > 0; end-- {
		if path[end-1].FieldName == nil {
			_, exists := fields.Lookup(live.Object, path[:end])
			return !exists
		}
	}
	return false
}

// excludable rules out the fields that identify the object, and those that are never applied.
func excludable(path fieldpath.Path) bool {
	if fields.Under(path, "metadata") {
		return fields.Under(path, "metadata", "labels") || fields.Under(path, "metadata", "annotations") ||
			fields.Under(path, "metadata", "finalizers")
	}
	return !fields.Under(path, "status") && !fields.Under(path, "kind") && !fields.Under(path, "apiVersion")
}

// yielded returns the declared fields that controllers take by right.
func yielded(live *unstructured.Unstructured, owners fields.Owners, tools fields.Tools) *fieldpath.Set {
	scaled := owners.Others(func(owner fields.Owner) bool { return tools.Autoscales(&owner.ManagedFieldsEntry) })
	byControllers := owners.Others(func(owner fields.Owner) bool { return !tools.Match(owner.Manager) && !isPredecessor(owner) })
	hardened := fields.Filter(byControllers, func(path fieldpath.Path) bool {
		if len(path) != 3 || !fields.Under(path, "webhooks") || !fields.Under(path[2:], "failurePolicy") {
			return false
		}
		policy, _ := fields.Lookup(live.Object, path)
		return policy == "Fail"
	})
	return scaled.Leaves().Union(hardened)
}

func (f fitting) additions(t *task, object *unstructured.Unstructured) fields.Additions {
	all := t.Tools.Additions(t.Key, object.GetManagedFields())
	return fields.Additions{Remove: f.unexcluded(all.Remove), Leave: f.unexcluded(all.Leave)}
}

// unexcluded drops the excluded fields from a set, and their parents with them.
func (f fitting) unexcluded(set *fieldpath.Set) *fieldpath.Set {
	spared := fieldpath.NewSet()
	for path := range fields.Filter(set, f.excluded).All() {
		for end := range path {
			spared.Insert(path[:end+1].Copy())
		}
	}
	return set.Difference(spared)
}

// orNone returns managedFields in the form that a patch needs to restore them.
func orNone(live *unstructured.Unstructured) []metav1.ManagedFieldsEntry {
	if entries := live.GetManagedFields(); len(entries) > 0 {
		return entries
	}
	return []metav1.ManagedFieldsEntry{{}}
}
