package capi

import (
	"context"
	"flag"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
)

// Options are the mirror's settings.
type Options struct {
	// OnboardAnnotation, if set, limits the mirror to Clusters that have it, with any value.
	OnboardAnnotation string
}

// Bind defines a flag for each option.
func (o *Options) Bind(flags *flag.FlagSet) {
	flags.StringVar(&o.OnboardAnnotation, "capi-onboard-annotation", "", "Mirror only the Cluster API Clusters that have this annotation, with any value.")
}

// Setup adds the mirror to a manager whose cache holds every WorkloadCluster.
func Setup(_ context.Context, mgr manager.Manager, live dynamic.Interface, options Options) error {
	r := &reconciler{client: mgr.GetClient(), originals: &originals{live: live, options: options}, warned: map[types.NamespacedName]types.UID{}}
	return builder.ControllerManagedBy(mgr).Named("capi-mirror").For(&v1alpha1.WorkloadCluster{}).WatchesRawSource(source.Func(r.start)).
		WithOptions(controller.Options{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, 15*time.Second),
		}).Complete(r)
}

// reconciler has one worker.
type reconciler struct {
	client    client.Client
	originals *originals
	// warned holds the Clusters that have been told why they have no mirror.
	warned map[types.NamespacedName]types.UID
}

func (r *reconciler) start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	wake := func(key types.NamespacedName) { queue.Add(reconcile.Request{NamespacedName: key}) }
	// A list does not name the Clusters that went before it.
	go r.originals.run(ctx, wake, func() {
		var mirrors v1alpha1.WorkloadClusterList
		_ = r.client.List(ctx, &mirrors, client.UnsafeDisableDeepCopy) // A list from the cache fails only at shutdown.
		for i := range mirrors.Items {
			wake(client.ObjectKeyFromObject(&mirrors.Items[i]))
		}
	})
	return nil
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster, listed := r.originals.get(request.NamespacedName)
	if !listed || cluster.handsOff {
		return reconcile.Result{}, nil
	}
	if !cluster.wanted {
		delete(r.warned, request.NamespacedName)
	}
	err := r.sync(ctx, request.NamespacedName, cluster)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return reconcile.Result{}, nil // The cache was behind, and its event brings the next pass.
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

func (r *reconciler) sync(ctx context.Context, key types.NamespacedName, cluster original) error {
	mirror := &v1alpha1.WorkloadCluster{}
	err := r.client.Get(ctx, key, mirror)
	switch last := v1alpha1.MirrorOf(mirror); {
	case apierrors.IsNotFound(err) && cluster.wanted:
		return r.create(ctx, cluster)
	case err != nil || mirror.DeletionTimestamp != nil:
		return err
	case last == nil && cluster.wanted:
		return r.warn(ctx, cluster, "a WorkloadCluster of this name exists and is left as it is; delete it to have this Cluster mirrored")
	case last == nil:
		return nil
	case last.Owner != cluster.uid || !cluster.wanted:
		return r.remove(ctx, mirror, last.Owner)
	default:
		before := mirror.DeepCopy()
		if cluster.reflectIn(mirror, *last); equality.Semantic.DeepEqual(before, mirror) {
			return nil
		}
		return r.client.Patch(ctx, mirror, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
}

func (r *reconciler) create(ctx context.Context, cluster original) error {
	err := r.client.Create(ctx, cluster.newMirror())
	if apierrors.IsInvalid(err) {
		return r.warn(ctx, cluster, err.Error())
	}
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return nil
	}
	return err
}

// remove asks the API server first, since a user's edits go with the mirror.
func (r *reconciler) remove(ctx context.Context, mirror *v1alpha1.WorkloadCluster, owner types.UID) error {
	object, err := r.originals.live.Resource(clusterResource()).Namespace(mirror.Namespace).Get(ctx, mirror.Name, metav1.GetOptions{})
	switch {
	case err == nil:
		if cluster := r.originals.reduce(ctx, object); cluster.uid == owner && (cluster.wanted || cluster.handsOff) {
			return nil
		}
	case !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err): // The latter means that the version is not served.
		return err
	}
	logr.FromContextOrDiscard(ctx).Info("Deleting the mirror of a Cluster that is gone or no longer onboarded; its add-ons stay")
	return r.client.Delete(ctx, mirror, client.Preconditions{UID: &mirror.UID, ResourceVersion: &mirror.ResourceVersion})
}

// warn records, once, why a Cluster has no mirror.
func (r *reconciler) warn(ctx context.Context, cluster original, reason string) error {
	if r.warned[cluster.NamespacedName] == cluster.uid {
		return nil
	}
	now := metav1.Now()
	err := r.client.Create(ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "not-mirrored-" + string(cluster.uid)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Namespace: cluster.Namespace, Name: cluster.Name, UID: cluster.uid,
		},
		Type: corev1.EventTypeWarning, Reason: "NotMirrored", Message: problem.Clip("Mooring does not mirror this Cluster: "+reason, 1000),
		Source: corev1.EventSource{Component: "mooring-hub"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	logr.FromContextOrDiscard(ctx).Info("Not mirroring a Cluster", "reason", reason)
	r.warned[cluster.NamespacedName] = cluster.uid
	return nil
}
