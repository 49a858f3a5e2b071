package apply

import (
	"context"
	"fmt"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/fields"
)

// fitReplicas leaves out the replicas that are an autoscaler's although no entry says so.
func (t *task) fitReplicas(ctx context.Context, fit fitting, live *unstructured.Unstructured, owners fields.Owners) error {
	path := fieldpath.MakePathOrDie("spec", "replicas")
	replicas, found, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
	owned := owners.Ours().Union(owners.Others(fields.Anyone))
	switch {
	case !found, owned.Leaves().Has(path[:1]): // An atomic spec is owned as a whole.
	case !t.Object.Manifest.Facts.SetsReplicas:
		// Dropping replicas from a manifest means handing them to an autoscaler, not scaling to one.
		fields.Remove(fit.body.Object, path)
		if !owners.Ours().Has(path) {
			break
		}
		if t.DryRun {
			fields.Put(fit.body.Object, path, replicas) // As if given up, which takes a write.
		} else {
			fit.giveUp.Insert(path)
		}
	case !owned.Has(path) && !fit.excluded(path):
		// A write of 0 through /scale erases the field's owner, and later ones record none.
		autoscaled, err := t.autoscaledTo(ctx, replicas)
		if autoscaled {
			fields.Remove(fit.body.Object, path)
		}
		return err
	case owners.Others(fields.Anyone).Has(path):
		return t.keepManualScale(ctx, fit, path, replicas)
	}
	return nil
}

// keepManualScale leaves an autoscaled workload at the size that a person gave it, as the declared
// one may be far too small. Sharing the field, rather than omitting it, keeps its next change in sight.
func (t *task) keepManualScale(ctx context.Context, fit fitting, path fieldpath.Path, replicas int64) error {
	if declared, enforced := fields.Lookup(fit.body.Object, path); !enforced || declared == replicas {
		return nil
	}
	autoscaled, err := t.autoscaledTo(ctx, replicas)
	if autoscaled {
		fields.Put(fit.body.Object, path, replicas)
	}
	return err
}

// autoscaledTo reports whether the object has an autoscaler that may have set that many replicas.
func (t *task) autoscaledTo(ctx context.Context, replicas int64) (bool, error) {
	resource := autoscalingv1.SchemeGroupVersion.WithResource("horizontalpodautoscalers")
	list, err := t.Cluster.Dynamic.Resource(resource).Namespace(t.Key.Namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return false, nil // A narrow identity still repairs; a fight then ends in back-off.
	}
	var autoscalers autoscalingv1.HorizontalPodAutoscalerList
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(list.UnstructuredContent(), &autoscalers)
	}
	if err != nil {
		return false, fmt.Errorf("cannot look for its autoscaler: %w", err)
	}
	return slices.ContainsFunc(autoscalers.Items, func(hpa autoscalingv1.HorizontalPodAutoscaler) bool {
		target := hpa.Spec.ScaleTargetRef
		return target.Name == t.Key.Name && hpa.Namespace == t.Key.Namespace &&
			schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind() == t.Key.GroupKind() &&
			(replicas > 0 || scalesToZero(&hpa))
	}), nil
}

// scalesToZero knows that KEDA keeps its HPA's minimum at one, and takes the last step itself.
func scalesToZero(hpa *autoscalingv1.HorizontalPodAutoscaler) bool {
	return ptr.Deref(hpa.Spec.MinReplicas, 1) == 0 ||
		slices.ContainsFunc(hpa.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "ScaledObject" })
}
