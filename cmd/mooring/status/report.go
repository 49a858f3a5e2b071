package status

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
)

// Report is the fleet at a glance. Clusters are named NAMESPACE/NAME, and so are tenants' profiles.
type Report struct {
	// Namespace is set if the report covers only one.
	Namespace string `json:"namespace,omitempty"`
	// Hidden names the kinds that the user may not list.
	Hidden []string `json:"hidden,omitempty"`
	// Ready is set if everything in scope is.
	Ready      bool       `json:"ready"`
	Clusters   []Cluster  `json:"clusters"`
	Profiles   []Profile  `json:"profiles"`
	Deliveries []Delivery `json:"deliveries"`
	Causes     []Cause    `json:"causes"`
	Holds      []Hold     `json:"holds"`
}

// Cluster is how one cluster stands.
type Cluster struct {
	Name string `json:"name"`
	State
	Paused    bool                    `json:"paused,omitempty"`
	Version   string                  `json:"version,omitempty"`
	Placement v1alpha1.AgentPlacement `json:"placement"`
	// Agent is the reason of the condition AgentReporting.
	Agent  string            `json:"agent,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`

	agentSilent bool
}

// Profile is how one profile stands on all of its clusters.
type Profile struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	State
	Paused   bool                   `json:"paused,omitempty"`
	SyncMode v1alpha1.SyncMode      `json:"syncMode"`
	Tier     int32                  `json:"tier"`
	Clusters v1alpha1.ClusterCounts `json:"clusters"`
	Rollout  v1alpha1.RolloutStatus `json:"rollout,omitzero"`
}

// Delivery is how one profile stands on one cluster.
type Delivery struct {
	Profile string `json:"profile"`
	Cluster string `json:"cluster"`
	State
	Revision string                `json:"revision,omitempty"`
	Phase    v1alpha1.Phase        `json:"phase,omitempty"`
	Objects  v1alpha1.ObjectCounts `json:"objects"`
	// Drifted is the status of that condition, if the sync mode has it.
	Drifted metav1.ConditionStatus   `json:"drifted,omitempty"`
	Pending []v1alpha1.ObjectProblem `json:"pending,omitempty"`
}

// Report sums the fleet up.
func (f *Fleet) Report() Report {
	r := Report{Namespace: f.Scope.Namespace, Hidden: f.Hidden, Clusters: []Cluster{}, Profiles: []Profile{}, Deliveries: f.deliveries(), Holds: f.Holds()}
	r.Causes = Causes(r.Deliveries)
	for _, c := range f.Clusters {
		agent := Condition(c.Status.Conditions, v1alpha1.AgentReportingCondition)
		r.Clusters = append(r.Clusters, Cluster{
			Name: c.Namespace + "/" + c.Name, State: StateOf(c, c.Status.Conditions), Paused: c.Spec.Paused, Version: c.Status.Version,
			Placement: c.Spec.Agent.Placement, Agent: agent.Reason, Labels: c.Labels, agentSilent: agent.Status == metav1.ConditionFalse,
		})
	}
	for _, p := range f.Profiles {
		key := client.ObjectKeyFromObject(p)
		r.Profiles = append(r.Profiles, Profile{
			Name: find.Name(key), Kind: v1alpha1.ProfileKind(key), State: StateOf(p, p.Status.Conditions), Paused: p.Spec.Paused,
			SyncMode: p.Spec.SyncMode, Tier: p.Spec.Tier, Clusters: p.Status.Clusters, Rollout: p.Status.Rollout,
		})
	}
	r.Ready = len(r.Causes) == 0 && !slices.ContainsFunc(r.Clusters, func(c Cluster) bool { return !c.IsReady() }) &&
		!slices.ContainsFunc(r.Profiles, func(p Profile) bool {
			// A ClusterProfile may be failing in other namespaces only.
			elsewhere := r.Namespace != "" && p.Kind == v1alpha1.KindClusterProfile && p.Ready == metav1.ConditionFalse
			return !p.IsReady() && !elsewhere
		})
	return r
}

func (f *Fleet) deliveries() []Delivery {
	profiles := make(map[types.NamespacedName]*v1alpha1.AnyProfile, len(f.Profiles))
	for _, p := range f.Profiles {
		profiles[client.ObjectKeyFromObject(p)] = p
	}
	deliveries := make([]Delivery, len(f.Summaries))
	for i, s := range f.Summaries {
		deliveries[i] = Delivery{
			Profile: find.Name(s.ProfileKey()), Cluster: s.ClusterKey().String(), State: DeliveryState(s, profiles[s.ProfileKey()]),
			Revision: s.Status.Revision, Phase: s.Status.Progress.Phase, Objects: s.Status.Objects,
			Drifted: Condition(s.Status.Conditions, v1alpha1.DriftedCondition).Status, Pending: s.Status.Pending,
		}
	}
	return deliveries
}
