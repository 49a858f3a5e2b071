package controller

import (
	"context"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/compose"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/shard"
)

// placementReconciler gives each cluster, with its summaries, to one shard at a time.
// In a hub without shards, it takes back those that shards once had.
type placementReconciler struct {
	client  client.Client
	records records[v1alpha1.WorkloadCluster, *v1alpha1.WorkloadCluster]
	leases  *shard.Leases
	count   int
}

func setupPlacement(mgr manager.Manager, count int, namespace string) error {
	r := &placementReconciler{client: mgr.GetClient(), count: count, leases: &shard.Leases{Live: mgr.GetAPIReader(), Namespace: namespace}}
	r.records.client = r.client
	b := builder.ControllerManagedBy(mgr).Named("placement").For(&v1alpha1.WorkloadCluster{}, steered()).
		Watches(&v1alpha1.ClusterSummary{}, handler.EnqueueRequestsFromMapFunc(clusterOfSummary),
			builder.WithPredicates(predicate.Funcs{UpdateFunc: bearsOnPlacement}))
	if count > 1 {
		b = b.Watches(&v1alpha1.ClusterProfile{}, handler.EnqueueRequestsFromMapFunc(r.clustersOf), steered())
	}
	return b.WithOptions(workers(8)).Complete(r)
}

func clusterOfSummary(_ context.Context, object client.Object) []reconcile.Request {
	summary, _ := object.(*v1alpha1.ClusterSummary)
	return []reconcile.Request{{NamespacedName: summary.ClusterKey()}}
}

func bearsOnPlacement(e event.UpdateEvent) bool {
	before, _ := e.ObjectOld.(*v1alpha1.ClusterSummary)
	after, _ := e.ObjectNew.(*v1alpha1.ClusterSummary)
	return shard.ServedBy(before) != shard.ServedBy(after) || before.Status.LocalRevision != after.Status.LocalRevision
}

func (r *placementReconciler) clustersOf(ctx context.Context, profile client.Object) (requests []reconcile.Request) {
	summaries := r.summaries(ctx, byProfile, client.ObjectKeyFromObject(profile))
	for i := range summaries {
		requests = append(requests, clusterOfSummary(ctx, &summaries[i])...)
	}
	return requests
}

func (r *placementReconciler) summaries(ctx context.Context, index string, key client.ObjectKey) []v1alpha1.ClusterSummary {
	var list v1alpha1.ClusterSummaryList
	// A list from the cache fails only at shutdown.
	_ = r.client.List(ctx, &list, client.MatchingFields{index: key.String()}, client.UnsafeDisableDeepCopy)
	return list.Items
}

func (r *placementReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cluster, err := r.records.get(ctx, request.NamespacedName)
	if cluster == nil {
		return reconcile.Result{}, err
	}
	summaries := r.summaries(ctx, byCluster, request.NamespacedName)
	choice := shard.Choose(cluster, r.count, r.deliversLocally(ctx, cluster, summaries))
	down, err := r.awaitsShard(ctx, cluster, choice.Shard)
	if err != nil {
		return reconcile.Result{}, err
	}
	target := choice.Shard
	if down {
		if holder := shard.ServedBy(cluster); shard.Exists(holder, r.count) {
			target = holder
		}
		choice.Reason, choice.Message = shard.ReasonShardDown, describeDown(choice.Shard, target)
	}
	if err := r.handOver(ctx, cluster, summaries, choice, target); err != nil {
		return resultOf(time.Time{}, err)
	}
	var again time.Time
	if down || shard.Moving(cluster) {
		again = time.Now().Add(shard.LookInterval)
	}
	return resultOf(again, r.records.updateStatus(ctx, cluster, func() { showPlacement(cluster, choice) }))
}

func (r *placementReconciler) deliversLocally(ctx context.Context, cluster *v1alpha1.WorkloadCluster, summaries []v1alpha1.ClusterSummary) bool {
	for i := range summaries {
		key := summaries[i].ProfileKey()
		if key.Namespace != "" {
			continue // A tenant may have no local content, and must not move a cluster by asking for some.
		}
		profile, err := readProfile(ctx, r.client, key)
		if summaries[i].Status.LocalRevision != "" || err == nil && compose.HasLocal(&profile.Spec) {
			return true
		}
	}
	// Such a registration would compete with local content for its records.
	return cluster.Spec.Agent.Namespace == fleet.LocalNamespace
}

// awaitsShard reports whether a cluster is bound for a shard that does not run.
func (r *placementReconciler) awaitsShard(ctx context.Context, cluster *v1alpha1.WorkloadCluster, wanted string) (bool, error) {
	shown := meta.FindStatusCondition(cluster.Status.Conditions, shard.Condition)
	waiting := shown != nil && shown.Reason == shard.ReasonShardDown
	if wanted == "" || wanted == shard.ServedBy(cluster) && !waiting {
		return false, nil
	}
	running, err := r.leases.Running(ctx, wanted, waiting)
	return !running, err
}

func describeDown(wanted, holder string) string {
	meanwhile := "nothing serves this cluster"
	if holder != wanted {
		meanwhile = "shard " + holder + " keeps this cluster"
	}
	return fmt.Sprintf("shard %s does not run, and %s until it does; look at the Deployment %s", wanted, meanwhile, shard.Name(wanted))
}

// handOver brings a cluster as near to its target as its present shard allows.
func (r *placementReconciler) handOver(ctx context.Context, cluster *v1alpha1.WorkloadCluster, summaries []v1alpha1.ClusterSummary,
	choice shard.Choice, target string,
) error {
	mark := func(holder, next string) error {
		if err := r.labelSummaries(ctx, summaries, holder); err != nil {
			return err
		}
		return r.records.patch(ctx, cluster, func() bool {
			labels, annotations := maps.Clone(cluster.Labels), maps.Clone(cluster.Annotations)
			shard.Record(&cluster.ObjectMeta, choice)
			shard.Set(&cluster.Labels, shard.ServedByLabel, holder)
			shard.Set(&cluster.Annotations, shard.MovingAnnotation, next)
			return !maps.Equal(labels, cluster.Labels) || !maps.Equal(annotations, cluster.Annotations)
		})
	}
	holder := shard.ServedBy(cluster)
	if holder == "" || holder == target {
		return mark(target, "")
	}
	// The request comes before the look at the Lease, so a leader that is elected after the look finds it.
	if err := mark(holder, shard.Name(target)); err != nil {
		return err
	}
	if stopped, err := r.leases.Stopped(ctx, holder); !stopped {
		return err
	}
	// Taking it in a write of its own proves that the request still stood, before any summary follows.
	return r.records.patch(ctx, cluster, func() bool { return letGo(cluster) })
}

func letGo(cluster *v1alpha1.WorkloadCluster) bool {
	delete(cluster.Labels, shard.ServedByLabel)
	return true
}

func (r *placementReconciler) labelSummaries(ctx context.Context, summaries []v1alpha1.ClusterSummary, holder string) error {
	var stale []*v1alpha1.ClusterSummary
	for i := range summaries {
		if shard.ServedBy(&summaries[i]) != holder {
			stale = append(stale, summaries[i].DeepCopy())
		}
	}
	return writeEach(ctx, stale, func(ctx context.Context, summary *v1alpha1.ClusterSummary) error {
		shard.Set(&summary.Labels, shard.ServedByLabel, holder)
		return r.client.Update(ctx, summary)
	})
}

func showPlacement(cluster *v1alpha1.WorkloadCluster, choice shard.Choice) {
	c := conditions{&cluster.Status.Conditions, cluster.Generation}
	if choice.Reason == "" {
		c.remove(shard.Condition)
		return
	}
	c.set(shard.Condition, metav1.ConditionFalse, choice.Reason, choice.Message)
}
