package sandbox

import (
	"context"
	"fmt"
	"sync"

	appsinformers "k8s.io/client-go/informers/apps/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// marker is the state of the controller-manager's stand-in.
type marker struct {
	start    sync.Once
	startErr error

	// mu is held across an automatic write, so that none lands after Exempt has returned.
	mu     sync.Mutex
	exempt map[Workload]bool
}

// MarkAvailable gives a workload the status of one whose present generation is
// fully rolled out. It also undoes Exempt and MarkUnavailable.
func (c *Cluster) MarkAvailable(ctx context.Context, w Workload) error {
	c.marker.setExempt(w, false)
	return c.mark(ctx, w, true)
}

// MarkUnavailable gives a workload the status of one with no ready pod, and exempts it.
func (c *Cluster) MarkUnavailable(ctx context.Context, w Workload) error {
	c.Exempt(w)
	return c.mark(ctx, w, false)
}

// Exempt keeps AutoAvailable away from a workload, which need not exist yet.
func (c *Cluster) Exempt(w Workload) { c.marker.setExempt(w, true) }

// AutoAvailable marks each generation of each workload available as it appears, from now on.
func (c *Cluster) AutoAvailable() error {
	c.marker.start.Do(func() { c.marker.startErr = c.watchWorkloads() })
	return c.marker.startErr
}

func (c *Cluster) watchWorkloads() error {
	informers := map[workloadKind]cache.SharedIndexInformer{
		deploymentKind:  appsinformers.NewDeploymentInformer(c.standIn.client, "", 0, nil),
		statefulSetKind: appsinformers.NewStatefulSetInformer(c.standIn.client, "", 0, nil),
		daemonSetKind:   appsinformers.NewDaemonSetInformer(c.standIn.client, "", 0, nil),
	}
	queue := workqueue.NewTypedDelayingQueue[Workload]()
	context.AfterFunc(c.standIn.ctx, queue.ShutDown)
	for kind, informer := range informers {
		if err := c.standIn.follow(informer, func(name cache.ObjectName) { queue.Add(Workload{kind, name}) }); err != nil {
			return err
		}
	}
	c.standIn.spawn(func(ctx context.Context) {
		for {
			w, closed := queue.Get()
			if closed {
				return
			}
			if cached, exists, _ := informers[w.kind].GetStore().GetByKey(w.name.String()); exists {
				if err := c.markUnlessExempt(ctx, w, cached.(client.Object)); err != nil {
					queue.AddAfter(w, retryDelay)
				}
			}
			queue.Done(w)
		}
	})
	return nil
}

func (c *Cluster) markUnlessExempt(ctx context.Context, w Workload, cached client.Object) error {
	c.marker.mu.Lock()
	defer c.marker.mu.Unlock()
	if c.marker.exempt[w] {
		return nil
	}
	return c.writeStatus(ctx, cached, true)
}

func (c *Cluster) mark(ctx context.Context, w Workload, available bool) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := c.readWorkload(ctx, w)
		if err != nil {
			return err
		}
		return c.writeStatus(ctx, live, available)
	})
	if err != nil {
		return fmt.Errorf("cannot mark %s in cluster %s: %w", w, c.Name, err)
	}
	return nil
}

func (m *marker) setExempt(w Workload, exempt bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.exempt == nil {
		m.exempt = map[Workload]bool{}
	}
	m.exempt[w] = exempt
}
