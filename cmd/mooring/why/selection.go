package why

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/hub/match"
)

// selection returns why the profile is not meant for the cluster. It returns nil if
// it is, and also while a summary has more to say, such as how a withdrawal stands.
func (f Facts) selection(summary *v1alpha1.ClusterSummary) *Finding {
	notSelected := func(message, next string) *Finding {
		return &Finding{Reason: ReasonNotSelected, Message: message, Next: next}
	}
	if f.Cluster.DeletionTimestamp != nil {
		return &Finding{Reason: v1alpha1.ReasonDeregistering, Message: "the cluster is being deregistered; its add-ons stay, and are no longer managed",
			Next: "If that hangs, run `mooring abandon cluster " + f.clusterName() + "`."}
	}
	if f.Profile == nil {
		if summary != nil {
			return nil
		}
		return notSelected("the profile is not on the cluster, and you may not read its selector", "Ask whoever administers the ClusterProfile.")
	}
	targeting, err := match.Reach(f.Profile, f.Peers)
	switch {
	case err != nil && f.Profile.DeletionTimestamp == nil:
		return &Finding{Reason: v1alpha1.ReasonInvalidSelector, Stalled: true, Message: "clusterSelector: " + err.Error(),
			Next: "Correct the selector. Until then every cluster keeps what it has."}
	case summary != nil:
		return nil
	case f.Profile.DeletionTimestamp != nil:
		return notSelected("the profile is being deleted, and has left this cluster", "Run `mooring status "+f.profileName()+"` to see the clusters that it has not left.")
	case targeting.Matches(f.Cluster):
		return nil
	case f.Key.Namespace != "" && f.Key.Namespace != f.Cluster.Namespace:
		return notSelected("a Profile reaches only the clusters of its own namespace, "+f.Key.Namespace, "Create a Profile in "+f.Cluster.Namespace+", or a ClusterProfile.")
	}
	unmet := unmetRequirements(&f.Profile.Spec.ClusterSelector, f.Cluster.Labels)
	if len(unmet) == 0 {
		return notSelected("clusterRefs does not name the cluster, and an empty clusterSelector matches nothing", "Add a clusterSelector, or add the cluster to clusterRefs.")
	}
	finding := notSelected("the cluster's labels do not satisfy clusterSelector", f.relabel(unmet))
	for _, requirement := range unmet {
		has := "has no such label"
		if value, set := f.Cluster.Labels[requirement.Key()]; set {
			has = "has " + requirement.Key() + "=" + value
		}
		finding.Details = append(finding.Details, fmt.Sprintf("it wants %s, and the cluster %s", requirement.String(), has))
	}
	return finding
}

func unmetRequirements(selector *metav1.LabelSelector, has labels.Set) (unmet []labels.Requirement) {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil
	}
	requirements, _ := compiled.Requirements()
	for _, requirement := range requirements {
		if !requirement.Matches(has) {
			unmet = append(unmet, requirement)
		}
	}
	return unmet
}

func (f Facts) relabel(unmet []labels.Requirement) string {
	command := "kubectl label --overwrite -n " + f.Cluster.Namespace + " workloadcluster " + f.Cluster.Name
	if v1alpha1.MirrorOf(f.Cluster) != nil {
		command = "kubectl label --overwrite -n " + f.Cluster.Namespace + " clusters.cluster.x-k8s.io " + f.Cluster.Name
	}
	for _, requirement := range unmet {
		switch values := requirement.ValuesUnsorted(); {
		case requirement.Matches(labels.Set{}):
			command += " " + requirement.Key() + "-"
		case len(values) > 0:
			command += " " + requirement.Key() + "=" + values[0]
		default:
			command += " " + requirement.Key() + "=true"
		}
	}
	return "Change the selector, add the cluster to clusterRefs, or run `" + command + "`, which may change what other profiles select."
}

// dependants returns the profiles that bring this one to the cluster, unless it selects the cluster itself.
func (f Facts) dependants() (names []string) {
	selects := func(profile *v1alpha1.AnyProfile) bool {
		targeting, err := match.TargetingOf(profile)
		return err == nil && profile.DeletionTimestamp == nil && targeting.Matches(f.Cluster)
	}
	if f.Profile == nil || selects(f.Profile) {
		return nil
	}
	for _, dependant := range match.AllDependants(f.Profile.Name, f.Peers) {
		if selects(dependant) {
			names = append(names, find.NameOf(dependant))
		}
	}
	return names
}
