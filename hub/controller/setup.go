package controller

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/metrics"
	"mooring.dev/mooring/hub/source"
)

const (
	byProfile = "spec.profile"
	byCluster = "spec.cluster"
	byLocalID = "localID"

	kindCluster = "WorkloadCluster"
	kindProfile = "ClusterProfile"
	kindSummary = "ClusterSummary"

	// A worker is a goroutine that mostly waits for a cluster, so there can be many.
	summaryWorkers = 256
	// tallyDelay folds a burst of changes to summaries into one write of their profile's status.
	tallyDelay = 25 * time.Millisecond
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// waker lets other goroutines add to a controller's queue. What comes before
// the controller starts can be dropped, as it then looks at everything anyway.
type waker struct{ queue atomic.Pointer[queue] }

func (w *waker) Start(_ context.Context, q queue) error {
	w.queue.Store(&q)
	return nil
}

func (w *waker) wake(key client.ObjectKey) {
	if q := w.queue.Load(); q != nil {
		(*q).Add(reconcile.Request{NamespacedName: key})
	}
}

// Setup adds the hub's controllers to a manager. Their connections end with ctx.
func Setup(ctx context.Context, mgr manager.Manager, live dynamic.Interface, config fleet.Config, meters *metrics.Meters) error {
	c := mgr.GetClient()
	clusters := &clusterReconciler{client: c}
	profiles := &profileReconciler{client: c, live: mgr.GetAPIReader()}
	summaries := &summaryReconciler{client: c, meters: meters}
	wakers := map[string]*waker{kindCluster: &clusters.waker, kindSummary: &summaries.waker}
	wakeUser := func(user source.User) { wakers[user.Kind].wake(user.ObjectKey) }
	sources := source.NewStore(ctx, source.Config{Live: mgr.GetAPIReader(), Dynamic: live, Mapper: mgr.GetRESTMapper(), Wake: wakeUser})
	clusters.sources, summaries.sources = sources, sources
	clusters.records.client, profiles.records.client, summaries.records.client = c, c, c

	config.ClusterChanged = clusters.waker.wake
	config.Occupants = func(id types.UID, namespace string) []fleet.Key { return clusters.occupants(ctx, id, namespace) }
	config.Wake = func(cluster fleet.Key, profile string) { summaries.wake(ctx, cluster, profile) }
	config.WakeAll = func(cluster fleet.Key) { summaries.wake(ctx, cluster, "") }
	config.Rank = func(cluster fleet.Key, profile string) (int32, bool) { return summaries.rank(ctx, cluster, profile) }
	clusters.fleet = fleet.New(ctx, config)
	summaries.fleet = clusters.fleet

	return errors.Join(
		indexSummaries(ctx, mgr),
		watchSources(ctx, mgr, sources, wakeUser),
		builder.ControllerManagedBy(mgr).For(&v1alpha1.WorkloadCluster{}).WatchesRawSource(&clusters.waker).
			WithOptions(workers(8)).Complete(clusters),
		setupProfiles(mgr, profiles),
		setupSummaries(mgr, summaries),
	)
}

// workers caps the back-off after errors, which by default grows to a quarter
// of an hour: a pass that fails also loses the timer that it would have set.
func workers(count int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: count,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, 15*time.Second),
	}
}

func summaryKey(cluster fleet.Key, profile string) client.ObjectKey {
	return client.ObjectKey{Namespace: cluster.Namespace, Name: match.SummaryName(profile, cluster.Name)}
}

func clusterKey(summary *v1alpha1.ClusterSummary) fleet.Key {
	return fleet.Key{Namespace: summary.Namespace, Name: summary.Spec.Cluster}
}

func indexSummaries(ctx context.Context, mgr manager.Manager) error {
	index := func(name string, value func(*v1alpha1.ClusterSummary) string) error {
		return mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ClusterSummary{}, name, func(object client.Object) []string {
			summary, _ := object.(*v1alpha1.ClusterSummary)
			return []string{value(summary)}
		})
	}
	return errors.Join(
		index(byProfile, func(summary *v1alpha1.ClusterSummary) string { return summary.Spec.Profile }),
		index(byLocalID, localID),
		index(byCluster, func(summary *v1alpha1.ClusterSummary) string { return clusterKey(summary).String() }),
	)
}

func summariesOf(ctx context.Context, cache client.Reader, index, value string) []reconcile.Request {
	var list v1alpha1.ClusterSummaryList
	// A list from the cache fails only at shutdown.
	_ = cache.List(ctx, &list, client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy)
	requests := make([]reconcile.Request, len(list.Items))
	for i := range list.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&list.Items[i])
	}
	return requests
}

// steered passes the changes that people make, and not those to status.
func steered() builder.Predicates {
	return builder.WithPredicates(predicate.Or[client.Object](
		predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
}

func setupProfiles(mgr manager.Manager, r *profileReconciler) error {
	tally := func(object client.Object, q queue) {
		if summary, ok := object.(*v1alpha1.ClusterSummary); ok {
			q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: summary.Spec.Profile}}, tallyDelay)
		}
	}
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.ClusterProfile{}, steered()).
		Watches(&v1alpha1.WorkloadCluster{}, handler.EnqueueRequestsFromMapFunc(r.allProfiles), steered()).
		Watches(&v1alpha1.ClusterSummary{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { tally(e.Object, q) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { tally(e.ObjectNew, q) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { tally(e.Object, q) },
		}).
		WithOptions(workers(8)).Complete(r)
}

func setupSummaries(mgr manager.Manager, r *summaryReconciler) error {
	related := func(index string, value func(client.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
			return summariesOf(ctx, r.client, index, value(object))
		})
	}
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.ClusterSummary{}, steered()).WatchesRawSource(&r.waker).
		Watches(&v1alpha1.ClusterProfile{}, related(byProfile, client.Object.GetName), steered()).
		Watches(&v1alpha1.WorkloadCluster{}, related(byCluster, func(cluster client.Object) string {
			return client.ObjectKeyFromObject(cluster).String()
		}), steered()).
		WithOptions(workers(summaryWorkers)).Complete(r)
}

// watchSources tells the users of a ConfigMap or Secret that it has changed.
func watchSources(ctx context.Context, mgr manager.Manager, sources *source.Store, wake func(source.User)) error {
	for _, kind := range []string{v1alpha1.KindConfigMap, v1alpha1.KindSecret} {
		names := &metav1.PartialObjectMetadata{}
		names.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
		informer, err := mgr.GetCache().GetInformer(ctx, names)
		if err != nil {
			return err
		}
		_, err = informer.AddEventHandler(source.OnChange(func(namespace, name string) {
			for _, user := range sources.Changed(source.Ref{Kind: kind, Namespace: namespace, Name: name}) {
				wake(user)
			}
		}))
		if err != nil {
			return err
		}
	}
	return nil
}
