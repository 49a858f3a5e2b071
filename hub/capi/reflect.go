package capi

import (
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/shard"
)

// original is all that a mirror depends on in its Cluster.
type original struct {
	types.NamespacedName
	uid    types.UID
	labels map[string]string
	// shardKey is the one annotation that is mirrored.
	shardKey string

	initialized, paused bool
	// wanted is false for a Cluster that is being deleted or lacks the onboarding annotation.
	wanted bool
	// handsOff is set for one that cannot be read, or is being deleted with the order to keep what it owns.
	handsOff bool
}

func originalOf(cluster *clusterv1.Cluster, onboardAnnotation string) original {
	labels := maps.Clone(cluster.Labels)
	delete(labels, shard.ServedByLabel)
	return original{
		NamespacedName: types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Name}, uid: cluster.UID, labels: labels,
		shardKey: cluster.Annotations[shard.SveltosKey],
		initialized: ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false) ||
			meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ClusterControlPlaneInitializedCondition),
		paused:   ptr.Deref(cluster.Spec.Paused, false) || metav1.HasAnnotation(cluster.ObjectMeta, clusterv1.PausedAnnotation),
		wanted:   cluster.DeletionTimestamp == nil && (onboardAnnotation == "" || metav1.HasAnnotation(cluster.ObjectMeta, onboardAnnotation)),
		handsOff: cluster.DeletionTimestamp != nil && slices.Contains(cluster.Finalizers, metav1.FinalizerOrphanDependents),
	}
}

// newMirror's owner reference does not block the owner's deletion.
func (o original) newMirror() *v1alpha1.WorkloadCluster {
	mirror := &v1alpha1.WorkloadCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name, OwnerReferences: []metav1.OwnerReference{{
			APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: o.Name, UID: o.uid, Controller: new(true),
		}}},
		Spec: v1alpha1.WorkloadClusterSpec{KubeconfigRef: v1alpha1.KubeconfigRef{Name: o.Name + "-kubeconfig"}},
	}
	o.reflectIn(mirror, v1alpha1.Mirror{})
	return mirror
}

// reflectIn replaces what the mirror last took from the Cluster with what the Cluster says now.
func (o original) reflectIn(mirror *v1alpha1.WorkloadCluster, last v1alpha1.Mirror) {
	for _, key := range last.Labels {
		delete(mirror.Labels, key)
	}
	for key, value := range o.labels {
		metav1.SetMetaDataLabel(&mirror.ObjectMeta, key, value)
	}
	if last.ShardKey {
		delete(mirror.Annotations, shard.SveltosKey)
	}
	if o.shardKey != "" {
		metav1.SetMetaDataAnnotation(&mirror.ObjectMeta, shard.SveltosKey, o.shardKey)
	}
	pausedByUser := mirror.Spec.Paused && (!last.Paused || last.PausedBefore)
	mirror.Spec.Paused = o.paused || pausedByUser
	record, _ := json.Marshal(v1alpha1.Mirror{ // It is strings and booleans.
		Labels: slices.Sorted(maps.Keys(o.labels)), ShardKey: o.shardKey != "",
		Initialized: o.initialized, Paused: o.paused, PausedBefore: o.paused && pausedByUser,
	})
	metav1.SetMetaDataAnnotation(&mirror.ObjectMeta, v1alpha1.MirrorAnnotation, string(record))
}
