package preview

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
)

// fleetState is the profiles and clusters of a hub.
type fleetState struct {
	profiles map[key]*v1alpha1.AnyProfile
	clusters map[key]*v1alpha1.WorkloadCluster
	// peers holds the profiles that have dependencies, by namespace, which is all that package match needs of the others.
	peers map[string][]*v1alpha1.AnyProfile
	// candidates holds the clusters that the profiles of a namespace can reach. Those of ClusterProfiles are under "".
	candidates map[string][]v1alpha1.WorkloadCluster
}

func newFleetState(profiles map[key]*v1alpha1.AnyProfile, clusters map[key]*v1alpha1.WorkloadCluster) fleetState {
	f := fleetState{profiles, clusters, map[string][]*v1alpha1.AnyProfile{}, map[string][]v1alpha1.WorkloadCluster{}}
	for _, name := range sortedKeys(profiles) {
		if profile := profiles[name]; len(profile.Spec.DependsOn) > 0 {
			f.peers[name.Namespace] = append(f.peers[name.Namespace], profile)
		}
	}
	for name, cluster := range clusters {
		f.candidates[""] = append(f.candidates[""], *cluster)
		f.candidates[name.Namespace] = append(f.candidates[name.Namespace], *cluster)
	}
	return f
}

func sortedKeys[V any](all map[key]V) []key {
	return slices.SortedFunc(maps.Keys(all), func(a, b key) int { return strings.Compare(a.String(), b.String()) })
}

// reach returns the clusters that a profile is meant for, if only because others depend on it. There may be no such profile.
func (f fleetState) reach(name key) map[key]bool {
	reached, profile := map[key]bool{}, f.profiles[name]
	if profile == nil || profile.DeletionTimestamp != nil {
		return reached
	}
	targeting, _ := match.Reach(profile, f.peers[name.Namespace]) // A broken selector selects nothing.
	for i := range f.candidates[name.Namespace] {
		if cluster := &f.candidates[name.Namespace][i]; cluster.DeletionTimestamp == nil && targeting.Matches(cluster) {
			reached[key{Namespace: cluster.Namespace, Name: cluster.Name}] = true
		}
	}
	return reached
}

// findCluster takes NAMESPACE/NAME, or a name that is in the given namespace or in only one.
func (f fleetState) findCluster(name, namespace string) (key, error) {
	var found []string
	var only key
	for _, candidate := range sortedKeys(f.clusters) {
		if candidate.String() == name || candidate == (key{Namespace: namespace, Name: name}) {
			return candidate, nil
		} else if candidate.Name == name || name == "" {
			found, only = append(found, candidate.String()), candidate
		}
	}
	switch {
	case len(found) == 1:
		return only, nil
	case len(found) > 1:
		return only, fmt.Errorf("name one of the %d clusters in full, such as %s", len(found), strings.Join(found[:min(len(found), 3)], " or "))
	case name == "":
		return only, errors.New("there is no WorkloadCluster; give one in a file, with the labels that the profiles select")
	}
	return only, fmt.Errorf("there is no WorkloadCluster %s", name)
}
