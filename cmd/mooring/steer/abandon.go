package steer

import (
	"context"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

// Only what is going away is annotated. Anything else would keep the annotation, and one day skip its clean-up unasked.

const leftInPlace = "What is not yet deleted stays there, and is no longer managed.\n"

// AbandonProfile gives up a profile's withdrawal from every cluster that it is leaving.
func AbandonProfile(ctx context.Context, hub find.Hub, name string, out io.Writer) error {
	profile, err := hub.ProfileToChange(ctx, name)
	if err != nil {
		return err
	}
	if profile.DeletionTimestamp != nil {
		if err := abandon(ctx, hub, find.Typed(profile)); err != nil {
			return err
		}
		fmt.Fprintf(out, "Abandoned the withdrawal of profile %s from all its clusters. %s", find.NameOf(profile), leftInPlace)
		return nil
	}
	summaries, err := hub.Summaries(ctx, client.ObjectKeyFromObject(profile))
	if err != nil {
		return err
	}
	if found, err := abandonSummaries(ctx, hub, summaries, out); found || err != nil {
		return err
	}
	return fmt.Errorf("profile %s is not being withdrawn from any cluster, so there is nothing to abandon", find.NameOf(profile))
}

// AbandonDelivery gives up a profile's withdrawal from one cluster.
func AbandonDelivery(ctx context.Context, hub find.Hub, profileName, clusterName string, out io.Writer) error {
	profile, cluster, err := hub.Pair(ctx, profileName, clusterName)
	if err != nil {
		return err
	}
	summary, err := hub.Summary(ctx, profile.Key, cluster)
	if err != nil {
		return err
	}
	if summary != nil {
		if found, err := abandonSummaries(ctx, hub, []*v1alpha1.ClusterSummary{summary}, out); found || err != nil {
			return err
		}
	}
	return fmt.Errorf("profile %s is not being withdrawn from cluster %s, so there is nothing to abandon; `mooring why %[1]s %[2]s` says how it stands",
		find.Name(profile.Key), client.ObjectKeyFromObject(cluster))
}

// AbandonCluster gives up the removal of a deregistered cluster's agent.
func AbandonCluster(ctx context.Context, hub find.Hub, name string, out io.Writer) error {
	cluster, err := hub.Cluster(ctx, name)
	if err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(cluster)
	if cluster.DeletionTimestamp == nil {
		return fmt.Errorf("cluster %s is not being deregistered, so there is nothing to abandon; run `mooring deregister %[1]s` first", key)
	}
	if err := abandon(ctx, hub, cluster); err != nil {
		return err
	}
	fmt.Fprintf(out, "Abandoned cluster %s. Its agent may remain in the namespace %s.\n", key, cluster.Spec.Agent.Namespace)
	return nil
}

// abandonSummaries annotates those that are being withdrawn, and reports whether there were any.
func abandonSummaries(ctx context.Context, hub find.Hub, summaries []*v1alpha1.ClusterSummary, out io.Writer) (found bool, err error) {
	for _, s := range summaries {
		switch leaving, err := abandonIfLeaving(ctx, hub, s); {
		case err != nil:
			return found, fmt.Errorf("cannot annotate %s: %w", s.Name, err)
		case leaving:
			found = true
			fmt.Fprintf(out, "Abandoned the withdrawal of profile %s from cluster %s.\n", terminal.Safe(find.Name(s.ProfileKey())), terminal.Safe(s.ClusterKey().String()))
		}
	}
	if found {
		fmt.Fprint(out, leftInPlace)
	}
	return found, nil
}

// abandonIfLeaving writes only to the version that it has judged, as the hub calls a withdrawal off if the cluster matches again.
func abandonIfLeaving(ctx context.Context, hub find.Hub, summary *v1alpha1.ClusterSummary) (leaving bool, err error) {
	key := client.ObjectKeyFromObject(summary)
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if summary == nil {
			summary = &v1alpha1.ClusterSummary{}
			if err := hub.Get(ctx, key, summary); err != nil {
				return err
			}
		}
		if leaving = summary.Spec.Withdrawal != nil && summary.Spec.Withdrawal.Ordered; !leaving {
			return nil
		}
		marked, patch := summary.DeepCopy(), client.MergeFromWithOptions(summary, client.MergeFromWithOptimisticLock{})
		metav1.SetMetaDataAnnotation(&marked.ObjectMeta, v1alpha1.AbandonAnnotation, "true")
		summary = nil // A further attempt reads it again.
		return hub.Patch(ctx, marked, patch)
	})
	return leaving, client.IgnoreNotFound(err)
}

func abandon(ctx context.Context, hub find.Hub, object client.Object) error {
	if err := annotate(ctx, hub, object, v1alpha1.AbandonAnnotation, new("true")); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot annotate %s: %w", object.GetName(), err)
	}
	return nil
}
