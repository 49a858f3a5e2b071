package controller

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/problem"
)

// cacheLag is how long a write is remembered at most. If the cache is slower still, the next write conflicts.
const cacheLag = 5 * time.Second

// records reads and writes the objects of one kind. It remembers each write
// until the cache shows it, so that a pass never works from before its predecessor.
type records[T any, P interface {
	*T
	client.Object
}] struct {
	client  client.Client
	written sync.Map // of client.ObjectKey to P
}

// get returns nil for an object that does not exist.
func (r *records[T, P]) get(ctx context.Context, key client.ObjectKey) (P, error) {
	object := P(new(T))
	err := r.client.Get(ctx, key, object)
	stored, _ := r.written.Load(key)
	if written, _ := stored.(P); err == nil && written != nil && follow.Newer(written.GetResourceVersion(), object.GetResourceVersion()) {
		return copyOf(written), nil
	}
	if r.written.Delete(key); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}

func (r *records[T, P]) remember(object P) {
	key, kept := client.ObjectKeyFromObject(object), copyOf(object)
	kept.SetManagedFields(nil)
	r.written.Store(key, kept)
	time.AfterFunc(cacheLag, func() { r.written.CompareAndDelete(key, kept) })
}

func copyOf[P client.Object](object P) P {
	copied, _ := object.DeepCopyObject().(P)
	return copied
}

// updateStatus writes the status that edit leaves, if it differs.
func (r *records[T, P]) updateStatus(ctx context.Context, object P, edit func()) error {
	before := copyOf(object)
	if edit(); equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	if err := r.client.Status().Update(ctx, object); err != nil {
		*object = *before
		return err
	}
	r.remember(object)
	return nil
}

func (r *records[T, P]) setFinalizer(ctx context.Context, object P, present bool) error {
	return r.patch(ctx, object, finalizerEdit(object, present))
}

func finalizerEdit(object client.Object, present bool) func() bool {
	change := controllerutil.RemoveFinalizer
	if present {
		change = controllerutil.AddFinalizer
	}
	return func() bool { return change(object, v1alpha1.Finalizer) }
}

// patch writes what edit reports to have changed. An update would respell the spec and move the generation.
func (r *records[T, P]) patch(ctx context.Context, object P, edit func() bool) error {
	patch := client.MergeFromWithOptions(copyOf(object), client.MergeFromWithOptimisticLock{})
	if !edit() {
		return nil
	}
	if err := r.client.Patch(ctx, object, patch); err != nil {
		return err
	}
	r.remember(object)
	return nil
}

// resultOf asks for another pass at the given time, or at once if the cache was behind.
func resultOf(again time.Time, err error) (reconcile.Result, error) {
	switch {
	case apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err):
		return reconcile.Result{RequeueAfter: 20 * time.Millisecond}, nil
	case client.IgnoreNotFound(err) != nil:
		return reconcile.Result{}, err
	case again.IsZero():
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(time.Until(again), time.Millisecond)}, nil
}

// recordEvent creates an Event itself: client-go's recorders merge or drop
// events that differ only in their message, and here each one counts.
func recordEvent(ctx context.Context, c client.Client, kind string, about client.Object, eventType, reason, message string) {
	namespace, now := about.GetNamespace(), metav1.Now()
	if namespace == "" {
		namespace = metav1.NamespaceDefault
	}
	err := c.Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: about.GetName() + "-"},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: v1alpha1.GroupVersion().String(), Kind: kind,
			Namespace: about.GetNamespace(), Name: about.GetName(), UID: about.GetUID(),
		},
		Type: eventType, Reason: reason, Message: problem.Clip(message, 1000),
		Source: corev1.EventSource{Component: "mooring-hub"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if err != nil {
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot record an event", "reason", reason, "message", message)
	}
}
