// Package agent watches the objects in a cluster's inventories and reports
// their drift and health in the status of the ResourceSummaries. It reads
// those objects and writes that status, nothing more. The same code runs in
// the pushed Deployment and, for placement Hub, inside the hub.
package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"mooring.dev/mooring/agent/report"
	"mooring.dev/mooring/agent/summaries"
	"mooring.dev/mooring/agent/watch"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/follow"
)

const (
	workers      = 4
	writeTimeout = 30 * time.Second
	// patience is how long a watch may lag behind the inventory before it is taken at its word.
	patience = 3 * time.Second
	// listDelay is how long an object may fail to show up in a new watch before its kind is listed.
	listDelay = 400 * time.Millisecond
)

// errOvertaken means that the inventory has changed since the objects were compared with it.
var errOvertaken = errors.New("the inventory has changed")

// Config says which cluster and which inventories an agent looks after.
type Config struct {
	// REST may be that of any API group.
	REST      rest.Interface
	Dynamic   dynamic.Interface
	Metadata  metadata.Interface
	Namespace string
	Tools     fields.Tools
	// Noticed, if set, hears of drift at once. A hub in the same process then repairs most of it with no status write.
	Noticed func(summary string, notices []v1alpha1.DriftNotice)
	// Reported, if set, hears the result of each status write.
	Reported func(error)
}

// Agent reports on one namespace's inventories.
type Agent struct {
	config      Config
	summaries   summaries.Client
	queue       workqueue.TypedRateLimitingInterface[string]
	inventories *inventories
}

// New returns an agent that is ready to run.
func New(config Config) *Agent {
	queue := workqueue.NewTypedRateLimitingQueue(
		workqueue.NewTypedItemExponentialFailureRateLimiter[string](20*time.Millisecond, 10*time.Second))
	watches := watch.Config{Dynamic: config.Dynamic, Metadata: config.Metadata, Namespace: config.Namespace, Tools: config.Tools}
	return &Agent{
		config: config, summaries: summaries.Client{REST: config.REST, Namespace: config.Namespace},
		queue: queue, inventories: newInventories(watches, queue.Add),
	}
}

// Run works until ctx ends. It waits for CRDs and rights that are missing.
func (a *Agent) Run(ctx context.Context) {
	var running sync.WaitGroup
	for range workers {
		running.Go(func() { a.work(ctx) })
	}
	follow.Run(ctx, a.summaries,
		follow.Stream[*v1alpha1.ResourceSummary, *summary]{
			Reduce:  parseSummary,
			Listed:  func(all []*summary, _ string) { a.inventories.replace(ctx, all) },
			Changed: func(s *summary) { a.inventories.update(ctx, s) },
			Deleted: func(s *summary) { a.inventories.remove(ctx, s.name) },
			Failed: func(err error) {
				logr.FromContextOrDiscard(ctx).Info("Waiting for the ResourceSummaries", "error", err.Error())
			},
		})
	a.queue.ShutDown()
	running.Wait()
}

func (a *Agent) work(ctx context.Context) {
	for {
		name, stopped := a.queue.Get()
		if stopped {
			return
		}
		if err := a.report(ctx, name); err != nil && ctx.Err() == nil {
			if !errors.Is(err, errOvertaken) {
				logr.FromContextOrDiscard(ctx).Error(err, "Cannot report", "summary", name)
			}
			a.queue.AddRateLimited(name)
		} else {
			a.queue.Forget(name)
		}
		a.queue.Done(name)
	}
}

func (a *Agent) report(ctx context.Context, name string) error {
	s, found := a.inventories.get(name)
	if !found {
		return nil
	}
	age := time.Since(s.since)
	status, behind := report.Build(report.Input{
		Generation: s.generation, Entries: s.entries, Previous: s.status, Unwritten: s.unwritten,
		View:    func(entry *v1alpha1.Entry) watch.View { return a.inventories.view(entry, age >= listDelay) },
		Overdue: age >= patience, Now: time.Now(),
	})
	logr.FromContextOrDiscard(ctx).V(1).Info("Compared an inventory",
		"summary", name, "drifted", len(status.Drifted), "unhealthy", len(status.Unhealthy), "behind", behind)

	if behind && age < listDelay {
		a.queue.AddAfter(name, listDelay-age)
	} else if behind {
		a.queue.AddAfter(name, patience-age)
	}
	pace := report.Pace{Previous: s.status, HasIntent: s.hasIntent, Direct: a.config.Noticed != nil, Arrived: s.since, Written: s.written}
	unwritten := pace.Unwritten(&status)
	if pace.Noticed = s.noticed; len(s.unwritten) == 0 {
		pace.Noticed = time.Now()
	}
	a.inventories.amend(&s, func(current *summary) { current.unwritten, current.noticed = unwritten, pace.Noticed })
	// The hub also hears that notices have lapsed, as no status may ever tell it.
	if pace.Direct && len(unwritten)+len(s.unwritten) > 0 {
		a.config.Noticed(name, status.Drifted)
	}
	switch wait := time.Until(pace.Due(&status)); {
	case behind && len(unwritten) == 0, equality.Semantic.DeepEqual(status, s.status):
		return nil
	case wait > 0:
		a.queue.AddAfter(name, wait)
		return nil
	}
	return a.write(ctx, &s, status)
}

// write is refused if the summary has changed: the hub records its intent before it writes, but the two
// watches can deliver them the other way round.
func (a *Agent) write(ctx context.Context, s *summary, status v1alpha1.ResourceSummaryStatus) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	written, err := a.summaries.Report(ctx, metav1.ObjectMeta{Name: s.name, UID: s.uid, ResourceVersion: s.resourceVersion}, status)
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case apierrors.IsConflict(err):
		return errOvertaken
	case a.config.Reported != nil:
		a.config.Reported(err)
	}
	if err == nil {
		a.inventories.noteWritten(s, written, status)
	}
	return err
}
