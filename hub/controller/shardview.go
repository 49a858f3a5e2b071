package controller

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/shard"
)

// shardView asks the API server what a cache of one shard's clusters cannot tell.
type shardView struct {
	role  shard.Role
	cache client.Client
	live  client.Reader
}

// given reports whether a cluster's labels let this process write to it.
func (v shardView) given(cluster metav1.Object) bool {
	return shard.ServedBy(cluster) == v.role.Shard && (v.role.Whole() || !shard.Moving(cluster))
}

// confirm checks that a cluster is still ours, and that all its summaries have
// followed it: to a pass, a missing one would say that its profile has left.
func (v shardView) confirm(ctx context.Context, cached *v1alpha1.WorkloadCluster) (bool, error) {
	if v.role.Whole() {
		return true, nil
	}
	var cluster v1alpha1.WorkloadCluster
	if err := v.live.Get(ctx, client.ObjectKeyFromObject(cached), &cluster); err != nil || cluster.UID != cached.UID || !v.given(&cluster) {
		return false, err
	}
	return v.cachesAll(ctx, client.InNamespace(cluster.Namespace), client.MatchingLabels{v1alpha1.ClusterLabel: cluster.Name})
}

func (v shardView) cachesAll(ctx context.Context, which ...client.ListOption) (bool, error) {
	summaries := namesOf(kindSummary)
	if err := v.live.List(ctx, summaries, which...); err != nil {
		return false, err
	}
	for i := range summaries.Items {
		err := v.cache.Get(ctx, client.ObjectKeyFromObject(&summaries.Items[i]), &v1alpha1.ClusterSummary{}, client.UnsafeDisableDeepCopy)
		if err != nil {
			return false, client.IgnoreNotFound(err)
		}
	}
	return true, nil
}

func namesOf(kind string) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(v1alpha1.GroupVersion().WithKind(kind + "List"))
	return list
}

// awaitLocal returns once this process has every cluster with records in the management cluster, or ctx ends.
func (v shardView) awaitLocal(ctx context.Context) error {
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		all, err := v.hasAllLocal(ctx)
		if err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot tell whether local content is this process's to deliver")
		}
		return all && err == nil, nil
	})
}

func (v shardView) hasAllLocal(ctx context.Context) (bool, error) {
	onLocalShard := client.MatchingLabels{shard.ServedByLabel: shard.Local}
	if v.role.Whole() {
		var clusters v1alpha1.WorkloadClusterList
		err := v.cache.List(ctx, &clusters, onLocalShard, client.UnsafeDisableDeepCopy)
		return len(clusters.Items) == 0, err
	}
	unplaced, err := labels.Parse("!" + shard.ServedByLabel)
	if err != nil {
		return false, err
	}
	clusters := namesOf(kindCluster)
	if err := v.live.List(ctx, clusters, client.MatchingLabelsSelector{Selector: unplaced}); err != nil || len(clusters.Items) > 0 {
		return false, err
	}
	return v.cachesAll(ctx, onLocalShard)
}

// Occupants implements fleet.Registry.
func (v shardView) Occupants(ctx context.Context, id types.UID, namespace string) ([]fleet.Key, error) {
	var clusters v1alpha1.WorkloadClusterList
	err := v.live.List(ctx, &clusters, client.MatchingFields{"status.clusterID": string(id)})
	if apierrors.IsBadRequest(err) {
		err = v.live.List(ctx, &clusters) // Before Kubernetes 1.31, a CRD has no selectable fields.
	}
	return occupantsAmong(clusters.Items, id, namespace), err
}

// Occupy implements fleet.Registry.
func (v shardView) Occupy(ctx context.Context, key fleet.Key, id types.UID) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		var cluster v1alpha1.WorkloadCluster
		if err := v.live.Get(ctx, key, &cluster); err != nil {
			return err
		}
		cluster.Status.ClusterID = string(id)
		return v.cache.Status().Update(ctx, &cluster)
	})
}
