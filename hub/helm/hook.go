package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// runAnnotation tells the object of this run of a hook from one that an earlier run left.
const runAnnotation = "mooring.dev/hook-run"

// hookObject is a hook's object in the cluster.
type hookObject struct {
	declared *render.Object
	client   dynamic.ResourceInterface
	awaited  apply.Awaited
	// superior names the ClusterProfile, if any, that a tenant's hook must leave a live object to.
	superior func(metav1.Object) string
}

func (o *operation) locate(ctx context.Context, record *release.Release, hook *release.Hook) (*hookObject, error) {
	manifest, err := manifestOf(hook)
	if err != nil {
		return nil, failedHookError{fmt.Errorf("cannot be read: %w", err)}
	}
	kind, namespace := manifest.GroupVersionKind(), cmp.Or(manifest.Key.Namespace, record.Namespace)
	objects, mapping, err := clientFor(ctx, o.Applier.Cluster, kind, namespace)
	if err != nil {
		return nil, fmt.Errorf("cannot be placed: %w", err)
	}
	if objects == nil {
		o.result.Await = apply.AnyCRD()
		return nil, problem.Wait(v1alpha1.ReasonUnknownKind, "waits for the cluster to serve its kind")
	}
	if !mapping.Namespaced {
		namespace = ""
	}
	object := &hookObject{
		declared: &render.Object{Manifest: manifest}, client: objects,
		awaited: apply.Awaited{Resource: kind.GroupVersion().WithResource(mapping.Resource), Namespace: namespace, Name: manifest.Key.Name},
	}
	object.superior = func(live metav1.Object) string {
		key := manifest.Key
		key.Namespace = namespace
		return o.Applier.Claimant.Superior(nil, live, o.Applier.Rivals(key))
	}
	object.declared.Sensitive = o.step.Object == nil || o.step.Object.Sensitive
	return object, nil
}

// get returns nil for an object that does not exist.
func (h *hookObject) get(ctx context.Context) (*unstructured.Unstructured, error) {
	live, err := h.client.Get(ctx, h.awaited.Name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	if owner := h.superior(live); owner != "" {
		return nil, failedHookError{fmt.Errorf("belongs to ClusterProfile %.63s, and a Profile takes nothing from one", owner)}
	}
	return live, nil
}

func (h *hookObject) delete(ctx context.Context) error {
	return client.IgnoreNotFound(h.client.Delete(ctx, h.awaited.Name, metav1.DeleteOptions{PropagationPolicy: ptr.To(metav1.DeletePropagationBackground)}))
}

func (h *hookObject) apply(ctx context.Context, run string) (*unstructured.Unstructured, error) {
	body := h.declared.Manifest.Unstructured()
	body.SetNamespace(h.awaited.Namespace)
	if err := unstructured.SetNestedField(body.Object, run, "metadata", "annotations", runAnnotation); err != nil {
		return nil, err
	}
	live, err := h.client.Apply(ctx, h.awaited.Name, body, metav1.ApplyOptions{FieldManager: v1alpha1.FieldManager, Force: true})
	if err == nil {
		return live, nil
	}
	masked := errors.New("is refused: " + h.declared.Mask(err.Error()))
	if apply.Answered(err) && !apierrors.IsConflict(err) && !apierrors.IsTooManyRequests(err) {
		return nil, failedHookError{masked}
	}
	return nil, masked
}

// advance starts a hook or looks at how it is doing. It returns nil once the hook has succeeded.
func (o *operation) advance(ctx context.Context, record *release.Release, event release.HookEvent, hook *release.Hook) error {
	if hook.LastRun.Phase == release.HookPhaseSucceeded {
		return nil
	}
	object, err := o.locate(ctx, record, hook)
	var live *unstructured.Unstructured
	if err == nil {
		live, err = object.get(ctx)
	}
	run := render.Hash(fmt.Sprint(record.Version, record.Info.LastDeployed.UnixNano(), event, failuresOf(record)))
	if err == nil && hook.LastRun.Phase == "" {
		if live == nil || live.GetAnnotations()[runAnnotation] != run {
			live, err = o.launch(ctx, hook, object, live, run)
		}
		if err == nil {
			hook.LastRun = release.HookExecution{StartedAt: time.Now(), Phase: release.HookPhaseRunning}
		}
	}
	if err == nil && runs(hook) {
		err = o.watch(hook, object, live)
	}
	if _, failed := errors.AsType[failedHookError](err); failed {
		hook.LastRun.Phase, hook.LastRun.CompletedAt = release.HookPhaseFailed, time.Now()
	} else if err == nil {
		hook.LastRun.Phase, hook.LastRun.CompletedAt = release.HookPhaseSucceeded, time.Now()
	}
	return err
}

func (o *operation) launch(ctx context.Context, hook *release.Hook, object *hookObject, earlier *unstructured.Unstructured, run string) (*unstructured.Unstructured, error) {
	// Whatever the policy, a run of ours that did not succeed makes way, or there could be no retry.
	unsuccessful := earlier != nil && runs(hook) && earlier.GetAnnotations()[runAnnotation] != "" && stateOf(earlier) != v1alpha1.Healthy
	if unsuccessful || earlier != nil && (deletedOn(hook, release.HookBeforeHookCreation) || earlier.GetDeletionTimestamp() != nil) {
		err := object.delete(ctx)
		if err == nil {
			earlier, err = object.get(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot replace its earlier run: %w", err)
		}
		if earlier != nil {
			o.result.Await = &object.awaited
			return nil, problem.Wait(v1alpha1.ReasonWaitingForHook, "waits for its earlier run to be deleted")
		}
	}
	// Applied over, a finished Job would pass for this run without running.
	if earlier != nil && runs(hook) {
		return nil, failedHookError{errors.New("exists from an earlier run, and its delete policy keeps it; delete it, or add before-hook-creation")}
	}
	return object.apply(ctx, run)
}

func (o *operation) watch(hook *release.Hook, object *hookObject, live *unstructured.Unstructured) error {
	switch state := stateOf(live); {
	case state == v1alpha1.Healthy, state == v1alpha1.Missing && object.declared.Manifest.Facts.Expires:
		return nil // As for Helm, a Job that its TTL has removed has run.
	case state == v1alpha1.Missing:
		return failedHookError{errors.New("was deleted before it finished")}
	case state == v1alpha1.Failed:
		return failedHookError{errors.New("has failed")}
	}
	timeout := Timeout(o.options)
	deadline := hook.LastRun.StartedAt.Add(timeout)
	if !time.Now().Before(deadline) {
		return failedHookError{fmt.Errorf("did not finish within %s (options.timeout)", timeout)}
	}
	o.result.Await, o.result.RetryAt = &object.awaited, deadline
	return problem.Wait(v1alpha1.ReasonWaitingForHook, "is running")
}

func stateOf(live *unstructured.Unstructured) v1alpha1.HealthState {
	if live == nil {
		return v1alpha1.Missing
	}
	if live.GetKind() != "Pod" {
		return health.Of(live).State
	}
	switch phase, _, _ := unstructured.NestedString(live.Object, "status", "phase"); corev1.PodPhase(phase) {
	case corev1.PodSucceeded:
		return v1alpha1.Healthy
	case corev1.PodFailed:
		return v1alpha1.Failed
	default:
		return v1alpha1.Progressing
	}
}
