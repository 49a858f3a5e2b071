package ui

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/status"
)

type clusterRow struct {
	verdict
	Labels     map[string]string       `json:"labels,omitempty"`
	Version    string                  `json:"version,omitempty"`
	Placement  v1alpha1.AgentPlacement `json:"placement"`
	Conditions []metav1.Condition      `json:"conditions,omitempty"`
}

func newClusterRow(cluster *v1alpha1.WorkloadCluster) clusterRow {
	return clusterRow{
		verdict: judge(status.StateOf(cluster, cluster.Status.Conditions), nil, ""),
		Labels:  cluster.Labels, Version: cluster.Status.Version,
		Placement: cluster.Spec.Agent.Placement, Conditions: cluster.Status.Conditions,
	}
}

type profileRow struct {
	verdict
	// Key tells the profile from all others. Its ID is shared by the Profiles of its name.
	Key              string                    `json:"key"`
	ID               string                    `json:"id"`
	Name             string                    `json:"name"`
	Namespace        string                    `json:"namespace,omitempty"`
	SyncMode         v1alpha1.SyncMode         `json:"syncMode"`
	Selector         string                    `json:"selector,omitempty"`
	DependsOn        []string                  `json:"dependsOn,omitempty"`
	Rollout          v1alpha1.RolloutStatus    `json:"rollout"`
	AwaitingApproval []string                  `json:"awaitingApproval,omitempty"`
	NotReady         []v1alpha1.ClusterProblem `json:"notReady,omitempty"`
	Conditions       []metav1.Condition        `json:"conditions,omitempty"`
}

func newProfileRow(profile *v1alpha1.AnyProfile) profileRow {
	reported := &profile.Status
	row := profileRow{
		verdict: judge(status.StateOf(profile, reported.Conditions), reported.Conditions, ""),
		Key:     keyOf(profile), ID: v1alpha1.ProfileID(client.ObjectKeyFromObject(profile)), Name: profile.Name, Namespace: profile.Namespace,
		SyncMode: profile.Spec.SyncMode, DependsOn: profile.Spec.DependsOn,
		Rollout: reported.Rollout, AwaitingApproval: reported.AwaitingApproval, NotReady: reported.NotReady, Conditions: reported.Conditions,
	}
	if selector, err := metav1.LabelSelectorAsSelector(&profile.Spec.ClusterSelector); err == nil {
		row.Selector = selector.String()
	}
	return row
}

// deliveryRow is a cell of the matrix. There are many, so the rest of a summary is sent when asked for.
type deliveryRow struct {
	verdict
	Key        string `json:"key"`
	Cluster    string `json:"cluster"`
	Profile    string `json:"profile"`
	ProfileKey string `json:"profileKey"`
	// Version tells an open detail panel to ask again.
	Version string `json:"version"`
}

// newDeliveryRow takes a nil profile if the user cannot read it.
func newDeliveryRow(summary *v1alpha1.ClusterSummary, profile *v1alpha1.AnyProfile) deliveryRow {
	row := deliveryRow{
		verdict: judge(status.DeliveryState(summary, profile), summary.Status.Conditions, summary.Status.Progress.Phase),
		Key:     keyOf(summary), Cluster: summary.ClusterKey().String(),
		Profile: v1alpha1.ProfileID(summary.ProfileKey()), ProfileKey: find.Name(summary.ProfileKey()),
		Version: summary.ResourceVersion,
	}
	if row.State == stateReady {
		row.Message = ""
	}
	return row
}
