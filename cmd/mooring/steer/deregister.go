package steer

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/status"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

// Deregister deletes a WorkloadCluster and, unless timeout is zero, waits until the hub has let it go.
func Deregister(ctx context.Context, hub find.Hub, name string, timeout time.Duration, out io.Writer) error {
	cluster, err := hub.Cluster(ctx, name)
	if err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(cluster)
	if v1alpha1.MirrorOf(cluster) != nil && cluster.DeletionTimestamp == nil {
		return fmt.Errorf("cluster %s mirrors a Cluster API Cluster, so the hub would register it again; it goes with that Cluster, "+
			"and `mooring pause cluster %[1]s` stops every write until then", key)
	}
	if err := hub.Delete(ctx, cluster, client.Preconditions{UID: &cluster.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot delete cluster %s: %w", key, err)
	}
	if timeout == 0 {
		fmt.Fprintf(out, "Cluster %s is being deregistered. Its add-ons stay, and so does the Secret %s.\n", key, terminal.Safe(cluster.Spec.KubeconfigRef.Name))
		return nil
	}
	switch err := awaitGone(ctx, hub, cluster, timeout, out); {
	case wait.Interrupted(err):
		return fmt.Errorf("the hub has not let go of cluster %s yet; is it running? `mooring abandon cluster %[1]s` has it leave the agent behind", key)
	case err != nil:
		return fmt.Errorf("cannot read cluster %s: %w", key, err)
	}
	fmt.Fprintf(out, "Cluster %s deregistered. Its add-ons stay.\n", key)

	// Only an event says what was left behind, and not every user may read those.
	var events corev1.EventList
	about := client.MatchingFields{"involvedObject.uid": string(cluster.UID), "reason": v1alpha1.ReasonAbandoned}
	if hub.List(ctx, &events, client.InNamespace(key.Namespace), about) == nil && len(events.Items) > 0 {
		fmt.Fprintln(out, terminal.Safe(events.Items[0].Message))
	}
	return dropKubeconfig(ctx, hub, cluster, out)
}

// dropKubeconfig deletes the Secret that `mooring register` made, unless another registration has come to use it.
func dropKubeconfig(ctx context.Context, hub find.Hub, cluster *v1alpha1.WorkloadCluster, out io.Writer) error {
	key := client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Spec.KubeconfigRef.Name}
	secret := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
	var others v1alpha1.WorkloadClusterList
	err := hub.Get(ctx, key, secret)
	if err == nil {
		err = hub.List(ctx, &others, client.InNamespace(key.Namespace))
	}
	fate := "stays"
	if err == nil && secret.Labels[v1alpha1.ClusterLabel] == cluster.Name &&
		!slices.ContainsFunc(others.Items, func(other v1alpha1.WorkloadCluster) bool { return other.Spec.KubeconfigRef.Name == key.Name }) {
		fate, err = "is deleted", hub.Delete(ctx, secret, client.Preconditions{UID: &secret.UID})
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case apierrors.IsForbidden(err):
		fate = "stays, as you may not remove it"
	case err != nil:
		return fmt.Errorf("cannot remove the Secret %s: %w", key, err)
	}
	fmt.Fprintf(out, "The Secret %s with its kubeconfig %s.\n", terminal.Safe(key.String()), fate)
	return nil
}

func awaitGone(ctx context.Context, hub find.Hub, cluster *v1alpha1.WorkloadCluster, timeout time.Duration, out io.Writer) error {
	var obstacle string
	return wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(context.Context) (bool, error) {
		var current v1alpha1.WorkloadCluster
		switch err := hub.Get(ctx, client.ObjectKeyFromObject(cluster), &current); {
		case apierrors.IsNotFound(err):
			return true, nil
		case err != nil:
			return false, err
		}
		if state := status.StateOf(&current, current.Status.Conditions); state.Reason == v1alpha1.ReasonDeregistering && state.Message != obstacle {
			obstacle = state.Message
			fmt.Fprintln(out, "Waiting: "+terminal.Safe(obstacle))
		}
		return current.UID != cluster.UID, nil
	})
}
