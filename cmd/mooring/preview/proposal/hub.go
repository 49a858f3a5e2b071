package proposal

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
)

// Admit makes the object what the hub would hold once it is applied. The notes say what a person may not expect.
func (o *Object) Admit(ctx context.Context, hub client.Client) (notes []string, err error) {
	var merged *unstructured.Unstructured
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := Live(ctx, hub, o.Unstructured)
		if err != nil {
			return err
		}
		if merged, notes = o.over(live); !o.IsOwn() && !o.IsData() {
			return nil
		}
		checked, err := dryRun(ctx, hub, merged, live != nil)
		if !checked {
			notes = append(notes, fmt.Sprintf("You may not write a %s there, so the management cluster's own admission has not checked those in the files.", o.GetKind()))
		}
		return err
	})
	if err != nil {
		return nil, o.errorf("%w", err)
	}
	merged.SetManagedFields(nil)
	o.Unstructured = merged
	return notes, nil
}

// Live returns the hub's object of the same kind and name, or nil.
func Live(ctx context.Context, hub client.Client, like *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(like.GroupVersionKind())
	if err := hub.Get(ctx, client.ObjectKeyFromObject(like), live); err != nil {
		if meta.IsNoMatchError(err) {
			err = nil
		}
		return nil, client.IgnoreNotFound(err)
	}
	return live, nil
}

// over returns the file's content with the live object's status and metadata, which an apply keeps.
func (o *Object) over(live *unstructured.Unstructured) (merged *unstructured.Unstructured, notes []string) {
	merged = o.DeepCopy()
	merged.Object["metadata"] = map[string]any{}
	merged.SetNamespace(o.GetNamespace())
	merged.SetName(o.GetName())
	if live == nil {
		merged.SetLabels(o.GetLabels())
		merged.SetAnnotations(o.GetAnnotations())
		return merged, nil
	}
	merged.Object["metadata"] = live.DeepCopy().Object["metadata"]
	if status, found := live.Object["status"]; found {
		merged.Object["status"] = status
	}
	labels, kept := o.mergeMetadata(live, "labels")
	annotations, _ := o.mergeMetadata(live, "annotations")
	merged.SetLabels(labels)
	merged.SetAnnotations(annotations)
	if len(kept) > 0 && o.GetKind() == KindCluster {
		notes = append(notes, fmt.Sprintf("A WorkloadCluster keeps the labels that no apply has set (%s). To remove one, set it to null.", strings.Join(kept, ", ")))
	}
	return merged, notes
}

// mergeMetadata adds, to the file's labels or annotations, the live ones that no earlier apply has set.
func (o *Object) mergeMetadata(live *unstructured.Unstructured, field string) (merged map[string]string, kept []string) {
	var lastApplied map[string]any
	_ = json.Unmarshal([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &lastApplied) // Mostly there is none.
	appliers := fields.Parse(slices.DeleteFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation != metav1.ManagedFieldsOperationApply || entry.Manager == v1alpha1.FieldManager
	}))
	merged = map[string]string{}
	given, _, _ := unstructured.NestedStringMap(o.Object, "metadata", field)
	maps.Copy(merged, given)
	present, _, _ := unstructured.NestedStringMap(live.Object, "metadata", field)
	for _, name := range slices.Sorted(maps.Keys(present)) {
		_, applied, _ := unstructured.NestedFieldNoCopy(lastApplied, "metadata", field, name)
		for _, applier := range appliers {
			applied = applied || applier.Set.Has(fieldpath.MakePathOrDie("metadata", field, name))
		}
		if _, isGiven := given[name]; !isGiven && !applied && !o.dropped[metadataKey{field, name}] {
			merged[name], kept = present[name], append(kept, name)
		}
	}
	return merged, kept
}

// dryRun replaces the object with the server's answer. It is not checked if the user has no right to write it.
func dryRun(ctx context.Context, hub client.Client, object *unstructured.Unstructured, exists bool) (checked bool, err error) {
	verb, answer, strict := "create", object.DeepCopy(), client.FieldValidation(metav1.FieldValidationStrict)
	if exists {
		verb, err = "update", hub.Update(ctx, answer, client.DryRunAll, strict)
	} else {
		err = hub.Create(ctx, answer, client.DryRunAll, strict)
	}
	switch {
	case err == nil:
		object.Object = answer.Object
	case apierrors.IsNotFound(err) && !exists:
		return true, nil // Its namespace may come with the same change.
	case apierrors.IsForbidden(err):
		// It may be the object that is refused, or the user.
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		right := authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Resource, Namespace: object.GetNamespace()}
		if exists {
			right.Name = object.GetName()
		}
		if Denied(ctx, hub, right) {
			return false, nil
		}
	}
	return true, err
}

// Denied reports whether the hub says that the user lacks a right.
func Denied(ctx context.Context, hub client.Client, right authorizationv1.ResourceAttributes) bool {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
	return hub.Create(ctx, review) == nil && !review.Status.Allowed
}
