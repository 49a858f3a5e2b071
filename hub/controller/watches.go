package controller

import (
	"context"
	"errors"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/match"
)

const (
	byProfile = "spec.profile"
	byCluster = "spec.cluster"
	byLocalID = "localID"
	bySeat    = "seat"
	// byDependence is "true" for a profile that has dependsOn.
	byDependence = "dependent"

	// A worker is a goroutine that mostly waits for a cluster, so there can be many.
	summaryWorkers = 256
)

func summaryKey(cluster fleet.Key, profile string) client.ObjectKey {
	return client.ObjectKey{Namespace: cluster.Namespace, Name: match.SummaryName(profile, cluster.Name)}
}

func index(ctx context.Context, mgr manager.Manager) error {
	add := func(name string, value func(*v1alpha1.ClusterSummary) string) error {
		return mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ClusterSummary{}, name, func(object client.Object) []string {
			summary, _ := object.(*v1alpha1.ClusterSummary)
			return []string{value(summary)}
		})
	}
	dependence := func(object client.Object) []string {
		return []string{strconv.FormatBool(len(untyped(object).Spec.DependsOn) > 0)}
	}
	seat := func(object client.Object) []string {
		cluster, _ := object.(*v1alpha1.WorkloadCluster)
		return []string{seatOf(cluster.Status.ClusterID, cluster.Spec.Agent.Namespace)}
	}
	return errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.WorkloadCluster{}, bySeat, seat),
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.ClusterProfile{}, byDependence, dependence),
		mgr.GetFieldIndexer().IndexField(ctx, &v1alpha1.Profile{}, byDependence, dependence),
		add(byProfile, func(summary *v1alpha1.ClusterSummary) string { return summary.ProfileKey().String() }),
		add(byLocalID, localID),
		add(byCluster, func(summary *v1alpha1.ClusterSummary) string { return summary.ClusterKey().String() }),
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

func setupProfiles(mgr manager.Manager) error {
	r := &profileReconciler{client: mgr.GetClient(), live: mgr.GetAPIReader(), records: newProfileRecords(mgr.GetClient())}
	r.turns.client, r.turns.records = r.client, r.records
	relatives := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, profile client.Object) (requests []reconcile.Request) {
		for _, key := range relativesOf(ctx, r.client, profile) {
			requests = append(requests, reconcile.Request{NamespacedName: key})
		}
		return requests
	})
	tally := func(object client.Object, q queue) {
		if summary, ok := object.(*v1alpha1.ClusterSummary); ok {
			q.AddAfter(reconcile.Request{NamespacedName: summary.ProfileKey()}, r.tallyDelay(summary.ProfileKey()))
		}
	}
	return builder.ControllerManagedBy(mgr).Named("clusterprofile").
		Watches(&v1alpha1.ClusterProfile{}, relatives, steered()).Watches(&v1alpha1.Profile{}, relatives, steered()).
		Watches(&v1alpha1.WorkloadCluster{}, handler.EnqueueRequestsFromMapFunc(r.profilesFor), steered()).
		Watches(&v1alpha1.ClusterSummary{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { tally(e.Object, q) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { tally(e.ObjectNew, q) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { tally(e.Object, q) },
		}).
		WithOptions(workers(8)).Complete(r)
}

func setupSummaries(mgr manager.Manager, r *summaryReconciler, pass reconcile.Reconciler) error {
	ofRelatives := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, profile client.Object) (requests []reconcile.Request) {
		for _, key := range relativesOf(ctx, r.client, profile) {
			requests = append(requests, summariesOf(ctx, r.client, byProfile, key.String())...)
		}
		return requests
	})
	ofCluster := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, cluster client.Object) []reconcile.Request {
		return summariesOf(ctx, r.client, byCluster, client.ObjectKeyFromObject(cluster).String())
	})
	return builder.ControllerManagedBy(mgr).For(&v1alpha1.ClusterSummary{}, steered()).WatchesRawSource(&r.waker).
		Watches(&v1alpha1.ClusterProfile{}, ofRelatives, steered()).
		Watches(&v1alpha1.Profile{}, ofRelatives, steered()).
		Watches(&v1alpha1.WorkloadCluster{}, ofCluster, steered()).
		WithOptions(workers(summaryWorkers)).Complete(pass)
}
