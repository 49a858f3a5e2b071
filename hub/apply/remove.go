package apply

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// remove deletes or releases an object that is no longer wanted. The live
// object has the last word on whether it is ours and whether it is kept.
func (t *task) remove(ctx context.Context) error {
	t.result.Preview = Preview{plan.Release, t.Reason}
	if !t.Look {
		t.result.Drop = true
		return nil
	}
	live, err := t.getUnderAnyVersion(ctx)
	switch {
	case apierrors.IsForbidden(err) && t.Cluster.Account.IsTenant() && t.nothingToDelete(ctx):
		t.result.Drop, t.result.Preview = true, Preview{Op: plan.None}
		return nil
	case err != nil:
		return err
	case live == nil:
		t.result.Drop, t.result.Preview = true, Preview{Op: plan.None}
		return nil
	}
	if reason := t.reasonToKeep(live); reason != "" {
		t.result.Drop, t.result.Preview = true, Preview{plan.Release, reason}
		return nil
	}
	t.result.Preview = Preview{Op: plan.Delete}
	if t.DryRun {
		return nil
	}
	if live.GetDeletionTimestamp() == nil {
		if err := t.deleteUnlessInUse(ctx, live); err != nil {
			return err
		}
		uid := live.GetUID()
		if live, err = t.get(ctx); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if live == nil || live.GetUID() != uid {
			t.result.Drop = true
			return nil
		}
	}
	t.result.Entry = t.Intent() // Our own deletion is no drift.
	return t.awaitGone(live)
}

// nothingToDelete settles, for a tenant that may not look, whether an entry stands for an object of its
// own that has to go. Otherwise one that it was refused, or that went with its Role, would be listed for ever.
func (t *task) nothingToDelete(ctx context.Context) bool {
	live, err := t.Cluster.Hub().Metadata.Resource(t.resource).Namespace(t.Key.Namespace).Get(ctx, t.Key.Name, metav1.GetOptions{})
	if err != nil {
		return objectMissing(err) || t.Entry.UID == "" && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err))
	}
	return t.reasonToKeep(live) != ""
}

// getUnderAnyVersion tells a kind that is gone, with all its objects, from one that has moved to another version.
func (t *task) getUnderAnyVersion(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := t.get(ctx)
	if !apierrors.IsNotFound(err) {
		return live, err
	}
	resource, served, err := t.Cluster.Kinds.Served(ctx, t.Key.GroupKind())
	if err != nil || !served {
		return nil, err
	}
	t.resource = resource
	return t.get(ctx)
}

func (t *task) reasonToKeep(live metav1.Object) string {
	policy := v1alpha1.DeletePolicy(render.Annotation(live.GetAnnotations(), v1alpha1.DeleteAnnotation))
	declaredNever := t.Object != nil && t.Object.Manifest.Policy.Delete == v1alpha1.DeleteNever
	switch {
	case !t.Claimant.MayDelete(t.Entry, live):
		return "it is not this profile's"
	case plan.Wanted(t.Rivals(t.Key)):
		return "another profile wants it"
	// A value that is neither, such as "never", was hardly meant as leave to delete.
	case declaredNever || plan.Keeps(t.Key, policy) || policy != "" && policy != v1alpha1.DeleteAlways:
		return "its kind or its annotation keeps it"
	case t.Key.Is(v1alpha1.KindNamespace) && (t.Key.Name == t.Claimant.Agent || t.Occupied(t.Key.Name)):
		return "it holds objects that are still wanted"
	}
	return ""
}

func (t *task) deleteUnlessInUse(ctx context.Context, live *unstructured.Unstructured) error {
	if t.Key.Is(v1alpha1.KindCRD) {
		if err := t.awaitNoInstances(ctx, render.DefinitionOf(live)); err != nil {
			return err
		}
	}
	return t.delete(ctx, live)
}

// awaitNoInstances keeps a CRD from taking other people's objects with it. Ours are gone by now.
func (t *task) awaitNoInstances(ctx context.Context, definition *render.Definition) error {
	if len(definition.Versions) == 0 {
		return problem.Stall(v1alpha1.ReasonWaitingForDeletion,
			"it serves no version, so its objects cannot be counted; delete it by hand, or annotate it %s: Never", v1alpha1.DeleteAnnotation)
	}
	resource := definition.Kind.WithVersion(definition.Versions[0]).GroupVersion().WithResource(definition.Resource)
	instances, err := t.Cluster.Metadata.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
	if apierrors.IsNotFound(err) || err == nil && len(instances.Items) == 0 {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot count its objects: %w", err)
	}
	example := v1alpha1.ObjectKey{Kind: definition.Kind.Kind, Namespace: instances.Items[0].Namespace, Name: instances.Items[0].Name}
	t.result.Await = &Awaited{Resource: resource, GoneOnly: true}
	return problem.Wait(v1alpha1.ReasonWaitingForDeletion,
		"deleting it would delete objects that are not this profile's, such as %s; delete them first", example)
}

func (t *task) delete(ctx context.Context, live *unstructured.Unstructured) error {
	propagation := metav1.DeletePropagationBackground
	if t.Chart != nil && t.Op == plan.Delete {
		switch t.Chart.Options.UninstallOptions.DeletionPropagation {
		case "orphan":
			propagation = metav1.DeletePropagationOrphan
		case "foreground":
			propagation = metav1.DeletePropagationForeground
		}
	}
	err := t.metadata().Delete(ctx, t.Key.Name, metav1.DeleteOptions{
		Preconditions:     metav1.NewUIDPreconditions(string(live.GetUID())),
		PropagationPolicy: &propagation,
	})
	if objectMissing(err) || apierrors.IsConflict(err) { // Another UID means that ours is gone.
		return nil
	}
	return err
}

func (t *task) awaitGone(live *unstructured.Unstructured) error {
	t.result.Await = t.itself()
	finalizers := live.GetFinalizers()
	if t.Key.Is(v1alpha1.KindNamespace) {
		own, _, _ := unstructured.NestedStringSlice(live.Object, "spec", "finalizers")
		finalizers = append(finalizers, own...)
	}
	if len(finalizers) == 0 {
		return problem.Wait(v1alpha1.ReasonWaitingForDeletion, "it is being deleted")
	}
	return problem.Wait(v1alpha1.ReasonWaitingForDeletion, "it is being deleted, and waits for the finalizer %s", strings.Join(finalizers, ", "))
}
