package apply

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// parallelism is enough to hide a slow link without crowding a small API server.
const parallelism = 32

// Applier writes one profile's objects to one cluster.
type Applier struct {
	Cluster  *connect.Connection
	Claimant plan.Claimant
	Tools    fields.Tools
	// Rivals and Occupied are asked at the last moment, as other profiles' passes run alongside.
	Rivals   func(v1alpha1.ObjectKey) []plan.Rival
	Occupied func(namespace string) bool
	// Leftover reports whether an object under repair is no longer declared.
	Leftover func(v1alpha1.ObjectKey) bool
	// DryRun leaves the cluster as it is and fills in Result.Preview.
	DryRun bool
	// Defines reports whether the render holds the CRD of a kind, which a dry run does not create.
	Defines func(schema.GroupKind) bool
	// Earlier returns, for a dry run, the declaration that an entry was applied from, or nil.
	Earlier func(*v1alpha1.Entry) *render.Object

	namespaces singleflight.Group
}

// Result is what came of a step.
type Result struct {
	// Entry replaces the inventory's, and Drop removes it. With neither, it stays.
	Entry *v1alpha1.Entry
	Drop  bool
	// Health is set when the step learnt the object's health along the way.
	Health *health.Verdict
	Drift  *v1alpha1.Drift

	Problem *problem.Problem
	// Uncertain marks a failure after which the object may or may not have been written.
	Uncertain bool
	// Await, if set, is what to watch for the end of the problem.
	Await *Awaited
	// RetryAt, unless zero, is when to look again whatever happens.
	RetryAt time.Time
	// Failures counts those in a row, if the step keeps count itself across its waits.
	Failures int
	// Inherited lists objects that a Helm release had before it was ours.
	Inherited []*v1alpha1.Entry

	Preview Preview
}

// Awaited is an object, or with no name all the objects of a resource, whose change ends a wait.
type Awaited struct {
	Resource        schema.GroupVersionResource
	Namespace, Name string
	Labels          string
	// GoneOnly ignores everything but deletion.
	GoneOnly bool
}

// AnyCRD is awaited for a kind that the cluster does not serve.
func AnyCRD() *Awaited {
	return &Awaited{Resource: connect.CRDs()}
}

// Preview is what a step would do.
type Preview struct {
	Op     plan.Op
	Detail string
}

// Run carries out steps in parallel, and returns their results in the same order.
func (a *Applier) Run(ctx context.Context, steps []*plan.Step) []Result {
	return each(steps, func(step *plan.Step) Result {
		t := a.newTask(step)
		switch step.Op {
		case plan.Delete, plan.Release:
			return t.finish(t.remove(ctx))
		case plan.Exists:
			return t.finish(t.awaitExistence(ctx))
		default:
			return t.finish(t.bringAbout(ctx))
		}
	})
}

// CheckHealth reads the health of the steps' objects, for when no agent does.
func (a *Applier) CheckHealth(ctx context.Context, steps []*plan.Step) []Result {
	return each(steps, func(step *plan.Step) Result {
		t := a.newTask(step)
		live, err := t.get(ctx)
		if err != nil && !apierrors.IsNotFound(err) {
			return t.finish(err)
		}
		verdict := health.Gone()
		if live != nil {
			verdict = health.Of(live)
		}
		return Result{Health: &verdict, Await: t.itself()}
	})
}

func each(steps []*plan.Step, do func(*plan.Step) Result) []Result {
	results := make([]Result, len(steps))
	var running errgroup.Group
	running.SetLimit(parallelism)
	for i, step := range steps {
		running.Go(func() error {
			results[i] = do(step)
			return nil
		})
	}
	_ = running.Wait() // Failures are in the results.
	return results
}

// task is one step being carried out.
type task struct {
	*Applier
	*plan.Step
	resource schema.GroupVersionResource
	now      time.Time
	result   Result
	// seen is the object as it was last read.
	seen *unstructured.Unstructured
}

func (a *Applier) newTask(step *plan.Step) *task {
	return &task{Applier: a, Step: step, resource: step.Resource, now: time.Now()}
}

func (t *task) itself() *Awaited {
	return &Awaited{Resource: t.resource, Namespace: t.Key.Namespace, Name: t.Key.Name}
}

func (t *task) finish(err error) Result {
	if err == nil {
		return t.result
	}
	_, isProblem := errors.AsType[*problem.Problem](err)
	t.result.Uncertain = !isProblem && !Answered(err)
	t.result.Problem = t.explain(err)
	return t.result
}
