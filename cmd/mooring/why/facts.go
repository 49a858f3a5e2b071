package why

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/status"
)

// Facts is what the management cluster knows about a profile and a cluster.
type Facts struct {
	Key     types.NamespacedName
	Cluster *v1alpha1.WorkloadCluster
	// Profile is nil if the user may not read it.
	Profile *v1alpha1.AnyProfile
	// Peers are the profiles of the same kind and namespace, which may depend on it.
	Peers []*v1alpha1.AnyProfile
	// Summaries are those of the cluster, for every profile.
	Summaries []*v1alpha1.ClusterSummary
}

// Gather reads the facts.
func Gather(ctx context.Context, hub find.Hub, profileName, clusterName string) (Facts, error) {
	profile, cluster, err := hub.Pair(ctx, profileName, hub.Locate(ctx, clusterName))
	if err != nil {
		return Facts{}, err
	}
	facts := Facts{Key: profile.Key, Profile: profile.Object, Cluster: cluster}
	options := hub.Glance(ctx, cluster.Namespace)
	options.LabelSelector = v1alpha1.ClusterLabel + "=" + cluster.Name
	if facts.Summaries, err = hub.ListSummaries(ctx, cluster.Namespace, options); err != nil {
		return Facts{}, err
	}
	if facts.Peers, err = hub.Profiles(ctx, profile.Key.Namespace); err != nil && !apierrors.IsForbidden(err) {
		return Facts{}, err
	}
	return facts, nil
}

func (f Facts) summaryOf(profile types.NamespacedName) *v1alpha1.ClusterSummary {
	for _, summary := range f.Summaries {
		if summary.ProfileKey() == profile {
			return summary
		}
	}
	return nil
}

func (f Facts) peer(name string) *v1alpha1.AnyProfile {
	for _, peer := range f.Peers {
		if peer.Name == name {
			return peer
		}
	}
	return nil
}

func (f Facts) clusterState() status.State {
	return status.StateOf(f.Cluster, f.Cluster.Status.Conditions)
}

func (f Facts) profileName() string { return find.Name(f.Key) }

func (f Facts) clusterName() string { return f.Cluster.Namespace + "/" + f.Cluster.Name }
