package compose

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/template"
	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/hub/source"
)

// ClusterAPI implements template.ClusterAPI. Only what the path leads to counts as read.
func (a *asking) ClusterAPI(field string, path []string) map[string]any {
	if field == template.FieldCluster && (v1alpha1.MirrorOf(a.request.Cluster) == nil || mirrorHas(path)) {
		return nil
	}
	if a.note(askClusterAPI+strings.Join(append([]string{field}, path...), ".")) == "" {
		return nil
	}
	return a.clusterAPI[field]
}

// mirrorHas reports whether a path in .Cluster leads to the same with and without the Cluster, which a tenant may be unable to read.
func mirrorHas(path []string) bool {
	return len(path) >= 2 && slices.Contains(
		[]string{"metadata.name", "metadata.namespace", "metadata.labels", "spec.data", "spec.agent", "spec.kubeconfigRef"}, path[0]+"."+path[1])
}

// answerClusterAPI hashes what a dotted path leads to. Its first step names the object.
func (f *facts) answerClusterAPI(ctx context.Context, dotted string) (string, error) {
	path := strings.Split(dotted, ".")
	object, err := f.clusterAPIObject(ctx, path[0])
	if object == nil {
		return "", err
	}
	// clusterctl move and a restore make every object anew, and that alone must not replace generated passwords.
	metadata, _ := object["metadata"].(map[string]any)
	object, metadata = maps.Clone(object), maps.Clone(metadata)
	delete(metadata, "uid")
	delete(metadata, "creationTimestamp")
	object["metadata"] = metadata
	value, _, _ := unstructured.NestedFieldNoCopy(object, path[1:]...)
	encoded, err := json.Marshal(value)
	return render.Hash(encoded), err
}

// clusterAPIObject returns nil if the cluster has no such object, and an error if it names one that is missing.
func (f *facts) clusterAPIObject(ctx context.Context, field string) (map[string]any, error) {
	if object := f.clusterAPI[field]; object != nil || v1alpha1.MirrorOf(f.request.Cluster) == nil {
		return object, nil
	}
	kind, name := clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind), f.request.Cluster.Name
	if field != template.FieldCluster {
		cluster, err := f.clusterAPIObject(ctx, template.FieldCluster)
		refField := map[string]string{template.FieldInfrastructure: "infrastructureRef", template.FieldControlPlane: "controlPlaneRef"}[field]
		ref, found, _ := unstructured.NestedStringMap(cluster, "spec", refField)
		if !found {
			return nil, err
		}
		kind, name = schema.GroupVersionKind{Group: ref["apiGroup"], Kind: ref["kind"]}, ref["name"]
	}
	live, err := f.request.Sources.Object(ctx, kind, f.request.Cluster.Namespace, name)
	if errors.Is(err, source.ErrMissing) {
		return nil, problem.Stall(v1alpha1.ReasonSourceMissing, "a template reads .%s, but %v", field, err)
	} else if err != nil {
		return nil, fetchProblem("."+field, err)
	}
	object := settled(live)
	if field == template.FieldCluster {
		overlay(object, &unstructured.Unstructured{Object: f.clusterFields()})
	}
	if f.clusterAPI == nil {
		f.clusterAPI = map[string]map[string]any{}
	}
	f.clusterAPI[field] = object.Object
	return object.Object, nil
}

// settled returns a copy of a Cluster API object without what changes while it is merely operated.
func settled(live *unstructured.Unstructured) *unstructured.Unstructured {
	object := live.DeepCopy()
	for _, field := range []string{"resourceVersion", "generation", "finalizers", "ownerReferences", "deletionTimestamp", "deletionGracePeriodSeconds"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	for _, field := range []string{
		"conditions", "observedGeneration", "deprecated", "v1beta2", "phase", "ready", "controlPlane", "workers", "lastRemediation", "versions",
		"replicas", "readyReplicas", "availableReplicas", "upToDateReplicas", "updatedReplicas", "unavailableReplicas", "failureReason", "failureMessage",
	} {
		unstructured.RemoveNestedField(object.Object, "status", field)
	}
	unstructured.RemoveNestedField(object.Object, "spec", "paused")
	annotations := shard.Unmarked(object.GetAnnotations())
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		domain, _, _ := strings.Cut(key, "/")
		return key == corev1.LastAppliedConfigAnnotation || key == clusterv1.PausedAnnotation || strings.HasSuffix(domain, ".cluster.x-k8s.io")
	})
	if len(annotations) == 0 {
		annotations = nil
	}
	object.SetAnnotations(annotations)
	return object
}

// overlay gives a Cluster the labels of its mirror, and adds the mirror's annotations and spec to its own.
func overlay(cluster, mirror *unstructured.Unstructured) {
	cluster.SetLabels(mirror.GetLabels())
	for key, value := range mirror.GetAnnotations() {
		_ = unstructured.SetNestedField(cluster.Object, value, "metadata", "annotations", key) // The path holds only maps.
	}
	spec, _ := mirror.Object["spec"].(map[string]any)
	for key, value := range spec {
		_ = unstructured.SetNestedField(cluster.Object, value, "spec", key) // So does this one.
	}
}
