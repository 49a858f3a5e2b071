package controller

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/credential"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/source"
	"mooring.dev/mooring/hub/vitals"
)

// care is what the hub keeps of a registration across its connections.
type care struct {
	uid     types.UID
	keeper  *credential.Keeper
	monitor *vitals.Monitor
	// secret has no data unless the last pass found a kubeconfig.
	secret credential.Secret
}

func (r *clusterReconciler) careOf(cluster *v1alpha1.WorkloadCluster) *care {
	key := client.ObjectKeyFromObject(cluster)
	stored, _ := r.cares.Load(key)
	if known, _ := stored.(*care); known != nil && known.uid == cluster.UID {
		return known
	}
	wake := func() { r.waker.wake(key) }
	fresh := &care{uid: cluster.UID, monitor: vitals.NewMonitor(wake)}
	fresh.keeper = credential.NewKeeper(credential.Config{Hub: r.client, Renewed: wake, Refused: func() {
		r.refused.Store(key, true)
		wake()
	}})
	r.cares.Store(key, fresh)
	return fresh
}

// doubtKubeconfig has the Secret read again if the cluster has refused what it held, as the watch of Secrets may lag.
func (r *clusterReconciler) doubtKubeconfig(key client.ObjectKey, ref source.Ref) {
	if _, refused := r.refused.LoadAndDelete(key); refused {
		r.sources.Changed(ref)
	}
}

// renew renews the token if that is due. It returns how the token stands, or nil if there is none to renew.
func (c *care) renew(ctx context.Context) *credential.Standing {
	if c.secret.Renewal == nil {
		return nil
	}
	return new(c.keeper.Renew(ctx, c.secret, time.Now()))
}

func showToken(c conditions, token *credential.Standing) {
	if token == nil {
		c.remove(v1alpha1.TokenRenewedCondition)
		return
	}
	expiry := "the token is valid until " + token.Expires.UTC().Format(time.RFC3339)
	switch {
	case token.Pending:
	case token.Err == nil:
		c.set(v1alpha1.TokenRenewedCondition, metav1.ConditionTrue, v1alpha1.ReasonTokenCurrent, expiry)
	case token.Expires.IsZero():
		c.set(v1alpha1.TokenRenewedCondition, metav1.ConditionFalse, v1alpha1.ReasonRenewalFailed, fmt.Sprintf("cannot get a token: %v", token.Err))
	default:
		c.set(v1alpha1.TokenRenewedCondition, metav1.ConditionFalse, v1alpha1.ReasonRenewalFailed, fmt.Sprintf(
			"%s and cannot be renewed: %v; after that time, run `mooring register` again", expiry, token.Err))
	}
}

// showVitals leaves status as it is while the verdict is open, so that a restart of the hub writes nothing.
func showVitals(cluster *v1alpha1.WorkloadCluster, status fleet.Status, verdict vitals.Verdict) {
	c := conditions{&cluster.Status.Conditions, cluster.Generation}
	if verdict.Connection != "" {
		cluster.Status.ConnectionStatus = verdict.Connection
	}
	switch {
	case len(cluster.Spec.LivenessChecks) == 0:
		c.remove(v1alpha1.LiveCondition)
	case status.Problem != nil:
		c.set(v1alpha1.LiveCondition, metav1.ConditionUnknown, v1alpha1.ReasonClusterNotReady, "the cluster is not connected")
	case verdict.Failure != "":
		c.set(v1alpha1.LiveCondition, metav1.ConditionFalse, v1alpha1.ReasonCheckFailed, verdict.Failure)
	case verdict.Live:
		c.set(v1alpha1.LiveCondition, metav1.ConditionTrue, v1alpha1.ReasonChecksPassed, "every liveness check passes")
	}
}

// describeConnection is the message of a cluster that is Ready, which is all that its row in a table shows.
func describeConnection(cluster *v1alpha1.WorkloadCluster) string {
	for _, conditionType := range []string{v1alpha1.LiveCondition, v1alpha1.TokenRenewedCondition} {
		if found := meta.FindStatusCondition(cluster.Status.Conditions, conditionType); found != nil && found.Status == metav1.ConditionFalse {
			return "connected, but " + found.Message
		}
	}
	return "connected"
}
