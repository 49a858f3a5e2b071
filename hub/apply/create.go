package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sfields "k8s.io/apimachinery/pkg/fields"

	"mooring.dev/mooring/agent/fingerprint"
	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
)

// establishTimeout covers the five seconds that a highly available API server waits.
const establishTimeout = 10 * time.Second

// create makes the object. If guarded, it gets 409 should the object exist after all.
func (t *task) create(ctx context.Context, guarded bool) error {
	body := t.body()
	if guarded {
		body.SetResourceVersion(absentOnly)
	}
	created, err := t.applyBlind(ctx, body)
	t.result.Preview = Preview{Op: plan.Create}
	switch {
	case t.DryRun && NamespaceMissing(err) && !t.Object.Options.SkipNamespaceCreation:
		t.result.Preview.Detail = "not validated, as its namespace does not exist yet"
		return nil
	case NamespaceMissing(err):
		if err = t.createNamespace(ctx); err == nil {
			created, err = t.applyBlind(ctx, body)
		}
	}
	if err != nil {
		return err
	}
	t.record(created)
	if t.Key.Is(v1alpha1.KindCRD) && !t.DryRun {
		t.awaitEstablished(ctx)
	}
	return nil
}

func (t *task) createNamespace(ctx context.Context) error {
	name := t.Key.Namespace
	if t.Object.Options.SkipNamespaceCreation {
		t.result.Await = &Awaited{Resource: corev1.SchemeGroupVersion.WithResource("namespaces"), Name: name}
		return problem.Wait(v1alpha1.ReasonWaitingForObject,
			"its namespace %s does not exist, and skipNamespaceCreation is set; create the namespace", name)
	}
	_, err, _ := t.namespaces.Do(name, func() (any, error) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
		return t.Cluster.Core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
	})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("cannot create its namespace: %w", err)
	}
	return nil
}

// awaitEstablished gives up quietly: the CRD's health and the waits of its custom resources then tell the rest.
func (t *task) awaitEstablished(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, establishTimeout)
	defer cancel()
	events, err := t.whole().Watch(ctx, metav1.ListOptions{
		FieldSelector:   k8sfields.OneTermEqualSelector("metadata.name", t.Key.Name).String(),
		ResourceVersion: t.result.Entry.ResourceVersion,
	})
	if err != nil {
		return
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if crd, ok := event.Object.(*unstructured.Unstructured); ok {
			if verdict := health.Of(crd); verdict.State != v1alpha1.Progressing {
				t.result.Health = &verdict
				return
			}
		}
	}
}

// record makes the state of the live object the baseline.
func (t *task) record(live metav1.Object) *v1alpha1.Entry {
	entry := t.Achieved()
	entry.UID, entry.ResourceVersion, entry.Generation = live.GetUID(), live.GetResourceVersion(), live.GetGeneration()
	entry.Fingerprint = fingerprint.Of(t.Key, live, t.Tools)
	if until, err := suspendedUntil(live); err == nil && until.After(t.now) {
		entry.Until = until.Add(time.Second - 1).Unix()
	}
	if whole, ok := live.(*unstructured.Unstructured); ok {
		verdict := health.Of(whole)
		t.result.Health = &verdict
		entry.Restart, _, _ = unstructured.NestedString(whole.Object, restartPath()...)
		if t.Restart != "" {
			entry.Restart = t.Restart
		}
	}
	t.result.Entry = entry
	return entry
}

func suspendedUntil(live metav1.Object) (time.Time, error) {
	text, set := live.GetAnnotations()[v1alpha1.SuspendAnnotation]
	if !set {
		return time.Time{}, nil
	}
	until, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return until, errors.New("its annotation " + v1alpha1.SuspendAnnotation + " is not a time such as 2030-01-31T18:00:00Z")
	}
	return until, nil
}

// awaitExistence serves the strategy Exists.
func (t *task) awaitExistence(ctx context.Context) error {
	t.result.Preview = Preview{Op: plan.None}
	live, err := t.get(ctx)
	if err != nil {
		return err
	}
	t.result.Await = t.itself()
	if live == nil {
		return problem.Wait(v1alpha1.ReasonWaitingForObject, "waiting for someone else to create it")
	}
	if verdict := health.Of(live); t.Wait == plan.WaitHealthy && !verdict.Healthy() {
		return problem.Wait(v1alpha1.ReasonUnhealthy, "it exists and is not healthy: %s", verdict.Message)
	}
	t.borrow()
	return nil
}

func (t *task) borrow() {
	t.result.Entry, t.result.Preview = t.Achieved(), Preview{Op: plan.None}
	t.result.Entry.State = v1alpha1.EntryExternal
}
