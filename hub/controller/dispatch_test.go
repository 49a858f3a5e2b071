package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/hub/fleet"
)

// dispatchRig is a dispatcher with its workers. A request's namespace names its cluster. Passes
// on clusters named dead or busy last until release, and the dead ones are silent.
type dispatchRig struct {
	*dispatcher
	release chan struct{}

	counting sync.Mutex
	started  map[reconcile.Request]int
}

func newDispatchRig(t *testing.T, result func(attempt int) (reconcile.Result, error)) *dispatchRig {
	r := &dispatchRig{release: make(chan struct{}), started: map[reconcile.Request]int{}}
	r.dispatcher = newDispatcher(&summaryReconciler{}, reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		r.counting.Lock()
		r.started[request]++
		attempt := r.started[request]
		r.counting.Unlock()
		if !strings.HasPrefix(request.Namespace, "good") {
			select {
			case <-r.release:
			case <-ctx.Done():
			}
		}
		return result(attempt)
	}))
	r.clusterOf = func(_ context.Context, request reconcile.Request) fleet.Key {
		return fleet.Key{Name: request.Namespace}
	}
	r.silent = func(cluster fleet.Key) bool { return strings.HasPrefix(cluster.Name, "dead") }
	q := workqueue.NewTypedRateLimitingQueue(workers(summaryWorkers).RateLimiter)
	t.Cleanup(q.ShutDown)
	NewWithT(t).Expect(r.waker.Start(t.Context(), q)).To(Succeed())
	for range summaryWorkers {
		go func() {
			for request, over := q.Get(); !over; request, over = q.Get() {
				_, _ = r.Reconcile(t.Context(), request)
				q.Done(request)
			}
		}()
	}
	return r
}

func succeed(int) (reconcile.Result, error) { return reconcile.Result{}, nil }

func (r *dispatchRig) ask(prefix string, clusters, profiles int) {
	for i := range clusters * profiles {
		r.waker.wake(client.ObjectKey{Namespace: fmt.Sprint(prefix, i/profiles), Name: fmt.Sprint(i % profiles)})
	}
}

// passes counts those that have started on clusters with the prefix, once nothing more will happen.
func (r *dispatchRig) passes(prefix string) (total int) {
	time.Sleep(10 * time.Second)
	synctest.Wait()
	r.counting.Lock()
	defer r.counting.Unlock()
	for request, count := range r.started {
		if strings.HasPrefix(request.Namespace, prefix) {
			total += count
		}
	}
	return total
}

func TestSilentClustersHoldNoWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, r := NewWithT(t), newDispatchRig(t, succeed)
		r.ask("dead", 400, 10)
		r.ask("good", 1, 10)
		g.Expect(r.passes("good")).To(Equal(10))
		g.Expect(r.passes("dead")).To(BeNumerically(">", summaryWorkers))
		close(r.release)
		g.Expect(r.passes("dead")).To(Equal(4000))
		g.Expect(r.lanes).To(BeEmpty())
	})
}

func TestPassesOnSilentClustersAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newDispatchRig(t, succeed)
		r.ask("dead", 2000, 1)
		NewWithT(t).Expect(r.passes("dead")).To(Equal(summaryWorkers + maxUnattended))
	})
}

func TestARolloutIsBoundedAndRepairsPassIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, r := NewWithT(t), newDispatchRig(t, succeed)
		r.ask("busy", 1000, 10)
		g.Expect(r.passes("busy")).To(Equal(summaryWorkers))
		repair := func(cluster string) {
			r.repair(fleet.Key{Name: cluster}, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: cluster, Name: "drifted"}})
		}
		repair("good")
		g.Expect(r.passes("good")).To(Equal(1))
		for i := range 100 {
			repair(fmt.Sprint("busy", i))
		}
		g.Expect(r.passes("busy")).To(Equal(summaryWorkers + maxRepairs))
		close(r.release)
		g.Expect(r.passes("busy")).To(Equal(10_100))
	})
}

func TestAPassWithoutAWorkerNeitherOverlapsNorLosesItsResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		r := newDispatchRig(t, succeed)
		for range 3 {
			r.ask("dead", 1, 1)
			g.Expect(r.passes("dead")).To(Equal(1))
		}
		close(r.release)
		g.Expect(r.passes("dead")).To(Equal(2))

		for _, first := range []func() (reconcile.Result, error){
			func() (reconcile.Result, error) { return reconcile.Result{RequeueAfter: time.Second}, nil },
			func() (reconcile.Result, error) { return reconcile.Result{}, errors.New("failed") },
			func() (reconcile.Result, error) { panic("crashed") },
		} {
			r := newDispatchRig(t, func(attempt int) (reconcile.Result, error) {
				if attempt == 1 {
					return first()
				}
				return succeed(attempt)
			})
			r.ask("dead", 1, 1)
			g.Expect(r.passes("dead")).To(Equal(1))
			close(r.release)
			g.Expect(r.passes("dead")).To(Equal(2))
		}
	})
}
