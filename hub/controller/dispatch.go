package controller

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/hub/fleet"
)

const (
	// Once crowd passes are under way, a cluster gets no more than its share, so that a few cannot take every worker.
	crowd = summaryWorkers / 2
	share = 2
	// maxUnattended bounds the memory of passes that wait for a silent cluster without a worker.
	maxUnattended = 1024
	// maxRepairs is how many passes may run beside the workers because an agent has reported drift.
	maxRepairs = 32
	// pulseInterval is how often a pass is checked for a silent cluster.
	pulseInterval = 250 * time.Millisecond
)

// dispatcher runs each pass on a goroutine of its own, which a worker attends only while the cluster answers.
type dispatcher struct {
	pass reconcile.Reconciler
	// clusterOf returns the zero key for a summary that is gone.
	clusterOf func(context.Context, reconcile.Request) fleet.Key
	silent    func(fleet.Key) bool
	waker     *waker

	running sync.WaitGroup
	mu      sync.Mutex
	// again has an entry for each pass under way, which is true if another was asked for meanwhile.
	again               map[reconcile.Request]bool
	lanes               map[fleet.Key]*lane
	unattended, repairs int
}

// lane is one cluster's passes.
type lane struct {
	passes int
	// parked go back to the queue when one of the passes ends.
	parked map[reconcile.Request]bool
}

type passResult struct {
	result reconcile.Result
	err    error
}

func (d *dispatcher) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster := d.clusterOf(ctx, request)
	d.mu.Lock()
	admitted := !d.park(cluster, request) && d.enter(ctx, cluster, request)
	d.mu.Unlock()
	if !admitted {
		return reconcile.Result{}, nil
	}
	ended, attended := d.attend(ctx, cluster, request)
	if attended {
		d.leave(cluster, request)
	}
	return ended.result, ended.err
}

// repair starts a pass at once, whatever the workers are doing. Failing that, it goes to the head of the queue.
func (d *dispatcher) repair(cluster fleet.Key, request reconcile.Request) {
	started := d.waker.started.Load()
	if started == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.repairs == maxRepairs || !d.enter(started.ctx, cluster, request) {
		if ranked, ok := started.queue.(priorityqueue.PriorityQueue[reconcile.Request]); ok {
			ranked.AddWithOpts(priorityqueue.AddOpts{Priority: new(1)}, request)
		} else {
			started.queue.Add(request)
		}
		return
	}
	d.repairs++
	go func() {
		ctx := logr.NewContext(started.ctx, logr.FromContextOrDiscard(started.ctx).WithValues(kindSummary, request.String()))
		ended, attended := d.attend(ctx, cluster, request)
		d.mu.Lock()
		d.repairs--
		d.mu.Unlock()
		if attended {
			d.settle(ctx, cluster, request, ended)
		}
	}()
}

// park holds a request back if its cluster has its share. Like enter, it needs the lock held.
func (d *dispatcher) park(cluster fleet.Key, request reconcile.Request) bool {
	l := d.lanes[cluster]
	if l == nil || l.passes < share || len(d.again) < crowd {
		return false
	}
	l.parked[request] = true
	return true
}

// enter admits one pass of a summary at a time. Each that it admits ends with leave.
func (d *dispatcher) enter(ctx context.Context, cluster fleet.Key, request reconcile.Request) bool {
	if ctx.Err() != nil {
		return false
	}
	_, busy := d.again[request]
	if d.again[request] = busy; busy {
		return false
	}
	if d.lanes[cluster] == nil {
		d.lanes[cluster] = &lane{parked: map[reconcile.Request]bool{}}
	}
	d.lanes[cluster].passes++
	d.running.Add(1)
	return true
}

func (d *dispatcher) leave(cluster fleet.Key, request reconcile.Request) {
	defer d.running.Done()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.again[request] {
		d.waker.wake(request.NamespacedName)
	}
	delete(d.again, request)
	l := d.lanes[cluster]
	for parked := range l.parked {
		d.waker.wake(parked.NamespacedName)
	}
	clear(l.parked)
	if l.passes--; l.passes == 0 {
		delete(d.lanes, cluster)
	}
}

// attend runs a pass and waits for it. If the cluster falls silent it returns false, and the pass settles itself.
func (d *dispatcher) attend(ctx context.Context, cluster fleet.Key, request reconcile.Request) (_ passResult, attended bool) {
	done := make(chan passResult, 1)
	go func() { done <- d.run(ctx, request) }()
	pulse := time.NewTicker(pulseInterval)
	defer pulse.Stop()
	for {
		select {
		case ended := <-done:
			return ended, true
		case <-pulse.C:
		}
		if d.silent(cluster) && d.countUnattended(1) {
			go func() {
				ended := <-done
				d.countUnattended(-1)
				d.settle(ctx, cluster, request, ended)
			}()
			return passResult{}, false
		}
	}
}

func (d *dispatcher) countUnattended(change int) (fits bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if fits = d.unattended+change <= maxUnattended; fits {
		d.unattended += change
	}
	return fits
}

func (d *dispatcher) run(ctx context.Context, request reconcile.Request) (ended passResult) {
	defer func() {
		// The controller's own recovery does not reach this goroutine.
		if cause := recover(); cause != nil {
			ended = passResult{err: fmt.Errorf("panic: %v\n%s", cause, debug.Stack())}
		}
	}()
	ended.result, ended.err = d.pass.Reconcile(ctx, request)
	return ended
}

// settle does for a pass without a worker what the controller does with a result.
func (d *dispatcher) settle(ctx context.Context, cluster fleet.Key, request reconcile.Request, ended passResult) {
	d.leave(cluster, request)
	q := d.waker.started.Load().queue
	if ended.err != nil {
		logr.FromContextOrDiscard(ctx).Error(ended.err, "Reconciler error")
		q.AddRateLimited(request)
		return
	}
	if q.Forget(request); ended.result.RequeueAfter > 0 {
		q.AddAfter(request, ended.result.RequeueAfter)
	}
}

// Start makes the manager wait for every pass before it gives up its Lease.
func (d *dispatcher) Start(ctx context.Context) error {
	<-ctx.Done()
	d.mu.Lock() // Whoever enters after this sees that the context has ended.
	busy := len(d.again) > 0
	d.mu.Unlock()
	if busy {
		d.running.Wait()
	}
	return nil
}
