package controller

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/shard"
)

// cachePatience is how soon a shard looks again at a cluster whose summaries have yet to reach its cache.
const cachePatience = 200 * time.Millisecond

// custody stands before the cluster and summary reconcilers. It lets them work
// only on the clusters that this process holds, and lets go of one when they have finished.
type custody struct {
	shardView
	clusters  *clusterReconciler
	summaries *summaryReconciler

	mu    sync.Mutex
	holds map[fleet.Key]*hold
}

// hold is this process's right to write to one cluster.
type hold struct {
	uid     types.UID
	passes  int
	closing bool
}

func (c *custody) reconcileCluster(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, cluster := request.NamespacedName, &v1alpha1.WorkloadCluster{}
	err := c.cache.Get(ctx, key, cluster)
	switch {
	case client.IgnoreNotFound(err) != nil:
		return reconcile.Result{}, err
	case err != nil || shard.ServedBy(cluster) != c.role.Shard:
		return c.release(ctx, request)
	case !c.given(cluster):
		if !c.close(key) {
			return reconcile.Result{}, nil // The last pass wakes us.
		}
		if result, err := c.release(ctx, request); err != nil {
			return result, err
		}
		return resultOf(time.Time{}, c.clusters.records.patch(ctx, cluster, func() bool { return letGo(cluster) }))
	case !c.holding(key, cluster.UID):
		if confirmed, err := c.confirm(ctx, cluster); !confirmed {
			return resultOf(time.Now().Add(cachePatience), err)
		}
		c.open(key, cluster.UID)
		c.summaries.wake(ctx, key, "")
	}
	return c.clusters.Reconcile(ctx, request)
}

func (c *custody) reconcileSummary(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var summary v1alpha1.ClusterSummary
	if c.cache.Get(ctx, request.NamespacedName, &summary, client.UnsafeDisableDeepCopy) == nil {
		leave, entered := c.enter(summary.ClusterKey())
		if !entered {
			return reconcile.Result{}, nil // Taking the cluster wakes its summaries.
		}
		defer leave()
	}
	return c.summaries.Reconcile(ctx, request)
}

func (c *custody) holding(key fleet.Key, uid types.UID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.holds[key]
	return h != nil && h.uid == uid && !h.closing
}

func (c *custody) open(key fleet.Key, uid types.UID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holds[key] == nil {
		c.holds[key] = &hold{}
	}
	c.holds[key].uid, c.holds[key].closing = uid, false
}

func (c *custody) enter(key fleet.Key) (leave func(), entered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.holds[key]
	if h == nil || h.closing {
		return nil, false
	}
	h.passes++
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if h.passes--; h.closing && h.passes == 0 {
			c.clusters.waker.wake(key)
		}
	}, true
}

// close admits no further pass, and reports whether the last one has ended.
func (c *custody) close(key fleet.Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.holds[key]
	if h == nil {
		return true
	}
	h.closing = true
	return h.passes == 0
}

// release returns once nothing that lived on the cluster's connection is left.
func (c *custody) release(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	c.mu.Lock()
	delete(c.holds, request.NamespacedName)
	if len(c.holds) == 0 && !c.role.Whole() {
		c.clusters.fleet.DropLocal() // Its records may be another's next, which would outdate our memory of them.
	}
	c.mu.Unlock()
	c.clusters.fleet.Leave(request.NamespacedName)
	return c.clusters.Reconcile(ctx, request)
}

// heldClusters is a client to which a cluster exists only while this process holds it.
type heldClusters struct {
	client.Client
	custody *custody
}

func (h heldClusters) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := h.Client.Get(ctx, key, object, options...); err != nil || h.custody.holding(key, object.GetUID()) {
		return err
	}
	return apierrors.NewNotFound(v1alpha1.GroupVersion().WithResource("workloadclusters").GroupResource(), key.Name)
}
