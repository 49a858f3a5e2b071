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
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/metrics"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/hub/source"
)

const (
	kindCluster = "WorkloadCluster"
	kindSummary = "ClusterSummary"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// waker lets other goroutines add to a controller's queue. What comes before
// the controller starts can be dropped, as it then looks at everything anyway.
type waker struct {
	started atomic.Pointer[startedController]
}

type startedController struct {
	ctx   context.Context //nolint:containedctx // It is the controller's lifetime.
	queue queue
}

func (w *waker) Start(ctx context.Context, q queue) error {
	w.started.Store(&startedController{ctx, q})
	return nil
}

func (w *waker) wake(key client.ObjectKey) {
	if started := w.started.Load(); started != nil {
		started.queue.Add(reconcile.Request{NamespacedName: key})
	}
}

// Config is what the controllers need besides their manager.
type Config struct {
	Role shard.Role
	// Namespace holds the Leases.
	Namespace string
	Live      dynamic.Interface
	Fleet     fleet.Config
	Tenancy   source.Tenancy
	Meters    *metrics.Meters
}

// Setup adds the controllers of one role to a manager. Their connections end with ctx.
func Setup(ctx context.Context, mgr manager.Manager, config Config) error {
	err := errors.Join(index(ctx, mgr), warm(ctx, mgr))
	if config.Role.Coordinates() {
		err = errors.Join(err, setupProfiles(mgr), setupPlacement(mgr, config.Role.Count, config.Namespace))
	}
	if config.Role.Serves() {
		err = errors.Join(err, setupDelivery(ctx, mgr, config))
	}
	return err
}

// warm has the caches filled before the election. The controllers would start them only after it.
func warm(ctx context.Context, mgr manager.Manager) error {
	for _, kind := range []client.Object{&v1alpha1.WorkloadCluster{}, &v1alpha1.ClusterSummary{}, &v1alpha1.ClusterProfile{}, &v1alpha1.Profile{}} {
		if _, err := mgr.GetCache().GetInformer(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}

func setupDelivery(ctx context.Context, mgr manager.Manager, all Config) error {
	c, config := mgr.GetClient(), all.Fleet
	clusters := &clusterReconciler{client: c}
	summaries := &summaryReconciler{client: c, meters: all.Meters}
	wakers := map[string]func(client.ObjectKey){kindCluster: clusters.waker.wake, kindSummary: summaries.inputChanged}
	wakeUser := func(user source.User) { wakers[user.Kind](user.ObjectKey) }
	sources := source.NewStore(ctx, source.Config{Live: mgr.GetAPIReader(), Dynamic: all.Live, Mapper: mgr.GetRESTMapper(), Wake: wakeUser, Tenancy: all.Tenancy})
	clusters.sources, summaries.sources = sources, sources
	view := shardView{role: all.Role, cache: c, live: mgr.GetAPIReader()}
	held := &custody{shardView: view, clusters: clusters, summaries: summaries, holds: map[fleet.Key]*hold{}}
	clusters.records.client, summaries.records.client = heldClusters{c, held}, c

	passes := newDispatcher(summaries, reconcile.Func(held.reconcileSummary))

	config.ClusterChanged = clusters.waker.wake
	config.Occupants = func(id types.UID, namespace string) []fleet.Key { return clusters.occupants(ctx, id, namespace) }
	config.Wake = func(cluster fleet.Key, profile string) {
		if site, _ := summaries.fleet.Site(cluster); site != nil && !site.Local && site.Book.ReportsDrift(profile) {
			passes.repair(cluster, reconcile.Request{NamespacedName: summaryKey(cluster, profile)})
			return
		}
		summaries.wake(ctx, cluster, profile)
	}
	config.WakeAll = func(cluster fleet.Key) { summaries.wake(ctx, cluster, "") }
	config.Rank = func(cluster fleet.Key, profile string) (int32, bool) { return summaries.rank(ctx, cluster, profile) }
	config.AwaitLocal = view.awaitLocal
	if !all.Role.Whole() {
		config.Registry = view
		if all.Role.Shard != shard.Local {
			config.NoLocal = problem.Wait(v1alpha1.ReasonConnecting,
				"only a ClusterProfile can have local content, and that waits for its cluster to move to shard %s", shard.Local)
		}
	}
	clusters.fleet = fleet.New(ctx, config)
	summaries.fleet = clusters.fleet

	return errors.Join(
		watchSources(ctx, mgr, sources, wakeUser),
		builder.ControllerManagedBy(mgr).For(&v1alpha1.WorkloadCluster{}).WatchesRawSource(&clusters.waker).
			WithOptions(workers(8)).Complete(reconcile.Func(held.reconcileCluster)),
		setupSummaries(mgr, summaries, passes), mgr.Add(passes),
	)
}

func newDispatcher(summaries *summaryReconciler, pass reconcile.Reconciler) *dispatcher {
	return &dispatcher{
		pass: pass, waker: &summaries.waker, again: map[reconcile.Request]bool{}, lanes: map[fleet.Key]*lane{},
		clusterOf: func(ctx context.Context, request reconcile.Request) fleet.Key {
			var summary v1alpha1.ClusterSummary
			_ = summaries.client.Get(ctx, request.NamespacedName, &summary, client.UnsafeDisableDeepCopy) // The pass reports it.
			return summary.ClusterKey()
		},
		silent: func(cluster fleet.Key) bool {
			site, _ := summaries.fleet.Site(cluster)
			return site != nil && site.Cluster.Silent()
		},
	}
}

// workers caps the back-off after errors, which by default grows to a quarter
// of an hour: a pass that fails also loses the timer that it would have set.
func workers(count int) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: count,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, 15*time.Second),
	}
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
