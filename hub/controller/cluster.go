package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/credential"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/source"
)

// departurePatience is how long a deleted cluster may be out of reach before its agent is left behind.
const departurePatience = 30 * time.Second

// clusterReconciler connects to each WorkloadCluster and shows how that goes.
type clusterReconciler struct {
	client  client.Client
	records records[v1alpha1.WorkloadCluster, *v1alpha1.WorkloadCluster]
	sources *source.Store
	fleet   *fleet.Fleet
	waker   waker
	cares   sync.Map // of client.ObjectKey to *care
	// refused holds the keys of clusters that have answered 401 since their last pass.
	refused sync.Map
}

func (r *clusterReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	cluster, err := r.records.get(ctx, key)
	if err != nil {
		return reconcile.Result{}, err
	}
	if cluster == nil || deregistered(cluster) {
		r.fleet.Drop(key)
		r.cares.Delete(key)
		r.refused.Delete(key)
		r.sources.Release(source.User{Kind: kindCluster, ObjectKey: key})
		return reconcile.Result{}, nil
	}
	care := r.careOf(cluster)
	registration, err := r.registration(ctx, cluster, care)
	if err != nil {
		return reconcile.Result{}, err
	}
	if cluster.DeletionTimestamp != nil {
		registration.Kubeconfig = care.keeper.Latest()
		return resultOf(r.deregister(ctx, cluster, registration))
	}
	if err := r.records.setFinalizer(ctx, cluster, true); err != nil {
		return resultOf(time.Time{}, err)
	}
	care.monitor.Configure(cluster)
	r.fleet.Ensure(key, registration)
	status, token := r.fleet.Status(key), care.renew(ctx)
	again := status.Agent.Deadline
	if token != nil && !token.Again.IsZero() && (again.IsZero() || token.Again.Before(again)) {
		again = token.Again
	}
	return resultOf(again, r.records.updateStatus(ctx, cluster, func() {
		showToken(conditions{&cluster.Status.Conditions, cluster.Generation}, token)
		showVitals(cluster, status, care.monitor.Verdict())
		showCluster(cluster, status)
	}))
}

func deregistered(cluster *v1alpha1.WorkloadCluster) bool {
	return cluster.DeletionTimestamp != nil && !controllerutil.ContainsFinalizer(cluster, v1alpha1.Finalizer)
}

func (r *clusterReconciler) occupants(ctx context.Context, id types.UID, namespace string) []fleet.Key {
	var clusters v1alpha1.WorkloadClusterList
	// A list from the cache fails only at shutdown.
	_ = r.client.List(ctx, &clusters, client.MatchingFields{bySeat: seatOf(string(id), namespace)}, client.UnsafeDisableDeepCopy)
	return occupantsAmong(clusters.Items, id, namespace)
}

func seatOf(clusterID, agentNamespace string) string { return clusterID + "/" + agentNamespace }

func occupantsAmong(clusters []v1alpha1.WorkloadCluster, id types.UID, namespace string) []fleet.Key {
	var keys []fleet.Key
	for i := range clusters {
		if c := &clusters[i]; c.Status.ClusterID == string(id) && c.Spec.Agent.Namespace == namespace && !deregistered(c) {
			keys = append(keys, client.ObjectKeyFromObject(c))
		}
	}
	return keys
}

func paused() *problem.Problem {
	return problem.Wait(v1alpha1.ReasonPaused, "the cluster is paused; unset spec.paused to resume")
}

func (r *clusterReconciler) registration(ctx context.Context, cluster *v1alpha1.WorkloadCluster, care *care) (fleet.Registration, error) {
	registration := fleet.Registration{UID: cluster.UID, Agent: cluster.Spec.Agent, Hooks: connect.Hooks{Credentials: care.keeper, Vitals: care.monitor}}
	ref := source.Ref{Kind: v1alpha1.KindSecret, Namespace: cluster.Namespace, Name: cluster.Spec.KubeconfigRef.Name}
	reading := r.sources.Begin(source.User{Kind: kindCluster, ObjectKey: client.ObjectKeyFromObject(cluster)})
	defer reading.End()
	r.doubtKubeconfig(client.ObjectKeyFromObject(cluster), ref)
	secret, err := reading.Get(ctx, ref)
	care.secret = credential.Secret{}
	switch key := cluster.Spec.KubeconfigRef.Key; {
	case errors.Is(err, source.ErrMissing):
		registration.Suspended = *problem.Stall(v1alpha1.ReasonInvalidKubeconfig, "%v; create it, with the kubeconfig under the key %s", err, key)
	case err != nil:
		return registration, err
	case len(secret.Files[key]) == 0:
		registration.Suspended = *problem.Stall(v1alpha1.ReasonInvalidKubeconfig, "%s has no key %s; set kubeconfigRef.key to one of %v", ref, key, secret.Names())
	default:
		care.secret = credential.Secret{
			ObjectKey: client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name},
			Ref:       cluster.Spec.KubeconfigRef, Renewal: cluster.Spec.TokenRequestRenewalOption, Data: secret.Files,
		}
		registration.Kubeconfig = care.keeper.Follow(care.secret.Kubeconfig(time.Now()))
	}
	switch mirror := v1alpha1.MirrorOf(cluster); {
	case mirror != nil && mirror.Paused:
		registration.Suspended = *problem.Wait(v1alpha1.ReasonPaused, "its Cluster API Cluster is paused; resume that")
	case cluster.Spec.Paused:
		registration.Suspended = *paused()
	case mirror != nil && !mirror.Initialized:
		registration.Suspended = *problem.Wait(v1alpha1.ReasonWaitingForControlPlane, "Cluster API has not yet initialized the control plane")
	}
	return registration, nil
}

func (r *clusterReconciler) deregister(ctx context.Context, cluster *v1alpha1.WorkloadCluster, registration fleet.Registration) (time.Time, error) {
	// That is how clusterctl move ends, and by then the agent may be another hub's.
	if mirror := v1alpha1.MirrorOf(cluster); mirror != nil && mirror.Paused {
		return time.Time{}, r.records.setFinalizer(ctx, cluster, false)
	}
	departure := r.fleet.Deregister(client.ObjectKeyFromObject(cluster), registration)
	deadline := cluster.DeletionTimestamp.Add(departurePatience)
	neverReached := cluster.Status.ClusterID == ""
	giveUp := match.Abandoned(cluster) || departure.Err != nil && (neverReached || time.Now().After(deadline))
	if !departure.Done && !giveUp {
		if departure.Err == nil {
			return time.Time{}, nil
		}
		return deadline, r.records.updateStatus(ctx, cluster, func() {
			cluster.Status.ObservedGeneration = cluster.Generation
			conditions{&cluster.Status.Conditions, cluster.Generation}.notReady(problem.Again(v1alpha1.ReasonDeregistering,
				"cannot remove the agent: %s; it is left behind after %s, or at once if you annotate this cluster %s=true",
				problem.Clip(departure.Err.Error(), 500), departurePatience, v1alpha1.AbandonAnnotation))
		})
	}
	if (!departure.Done || departure.Err != nil) && !neverReached {
		recordEvent(ctx, r.client, kindCluster, cluster, corev1.EventTypeWarning, v1alpha1.ReasonAbandoned, fmt.Sprintf(
			"The agent's Deployment, account and RBAC may remain in the namespace %s: %v",
			cluster.Spec.Agent.Namespace, cmp.Or(departure.Err, errors.New("the cluster was abandoned"))))
	}
	return time.Time{}, r.records.setFinalizer(ctx, cluster, false)
}

func showCluster(cluster *v1alpha1.WorkloadCluster, status fleet.Status) {
	c := conditions{&cluster.Status.Conditions, cluster.Generation}
	switch {
	case status.Site == nil && status.Problem == nil:
		// The first attempt is under way. After a restart of the hub it mostly confirms what status says.
		if cluster.Status.ObservedGeneration != cluster.Generation {
			c.notReady(problem.Wait(v1alpha1.ReasonConnecting, "connecting"))
		}
	case status.Site == nil:
		if status.Problem.Reason == v1alpha1.ReasonConflict {
			cluster.Status.ClusterID = "" // Its kubeconfig now leads elsewhere, so another may have its old cluster.
		}
		c.notReady(status.Problem)
		c.set(v1alpha1.AgentReportingCondition, metav1.ConditionUnknown, v1alpha1.ReasonClusterNotReady, "the cluster is not connected")
	default:
		cluster.Status.Version, cluster.Status.ClusterID = status.Identity.Version, string(status.Identity.UID)
		c.ready(v1alpha1.ReasonConnected, describeConnection(cluster))
		showAgent(c, status)
	}
	cluster.Status.ObservedGeneration = cluster.Generation
}

func showAgent(c conditions, status fleet.Status) {
	switch silence := cmp.Or(status.Provision.Unavailable, status.Agent.Silence); {
	case status.Provision.Failure != "":
		c.set(v1alpha1.AgentReportingCondition, metav1.ConditionFalse, v1alpha1.ReasonProvisionFailed, status.Provision.Failure)
	case silence != "":
		c.set(v1alpha1.AgentReportingCondition, metav1.ConditionFalse, v1alpha1.ReasonAgentNotReporting, silence)
	case status.AgentTested:
		c.set(v1alpha1.AgentReportingCondition, metav1.ConditionTrue, v1alpha1.ReasonAgentReporting, "the agent keeps up with the inventories")
	default:
		c.set(v1alpha1.AgentReportingCondition, metav1.ConditionUnknown, v1alpha1.ReasonNoInventory, "the agent has had nothing to report on yet")
	}
}
