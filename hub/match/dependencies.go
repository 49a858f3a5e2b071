package match

import (
	"slices"

	"mooring.dev/mooring/api/v1alpha1"
)

// The functions here take peers: the profiles of one kind and namespace. Those without dependsOn may be left out.

// Reach is TargetingOf, widened to the clusters of the profiles that depend on this one, directly or not.
func Reach(profile *v1alpha1.AnyProfile, peers []*v1alpha1.AnyProfile) (Targeting, error) {
	targeting, err := TargetingOf(profile)
	for _, holder := range Holders(profile.Name, peers) {
		targeting.holders = append(targeting.holders, holder.Name)
	}
	slices.Sort(targeting.holders)
	for _, dependant := range AllDependants(profile.Name, peers) {
		// One with a broken selector keeps its clusters, and so holds this profile there.
		if theirs, err := TargetingOf(dependant); err == nil && dependant.DeletionTimestamp == nil {
			targeting.dependants = append(targeting.dependants, theirs)
		}
	}
	return targeting, err
}

// Dependants returns the peers that depend on the named profile directly. A dry run depends on nothing.
func Dependants(name string, peers []*v1alpha1.AnyProfile) []*v1alpha1.AnyProfile {
	return slices.DeleteFunc(naming(name, peers), func(peer *v1alpha1.AnyProfile) bool { return peer.Spec.SyncMode == v1alpha1.SyncDryRun })
}

func naming(name string, peers []*v1alpha1.AnyProfile) (found []*v1alpha1.AnyProfile) {
	for _, peer := range peers {
		if slices.Contains(peer.Spec.DependsOn, name) {
			found = append(found, peer)
		}
	}
	return found
}

// AllDependants also returns those that depend on it through others.
func AllDependants(name string, peers []*v1alpha1.AnyProfile) []*v1alpha1.AnyProfile {
	return closure(name, peers, Dependants)
}

// Holders is AllDependants with the dry runs, as what those delivered earlier still needs the profile. The nearest come first.
func Holders(name string, peers []*v1alpha1.AnyProfile) []*v1alpha1.AnyProfile {
	return closure(name, peers, naming)
}

func closure(name string, peers []*v1alpha1.AnyProfile, direct func(string, []*v1alpha1.AnyProfile) []*v1alpha1.AnyProfile) []*v1alpha1.AnyProfile {
	found := direct(name, peers)
	for i := 0; i < len(found); i++ { // The list grows.
		for _, dependant := range direct(found[i].Name, peers) {
			if !slices.Contains(found, dependant) {
				found = append(found, dependant)
			}
		}
	}
	return found
}

// Dependencies maps each name that the profile depends on, directly or not, to the first profile found to ask for it.
func Dependencies(profile *v1alpha1.AnyProfile, peers []*v1alpha1.AnyProfile) map[string]string {
	askedBy := map[string]string{}
	for queue := []*v1alpha1.AnyProfile{profile}; len(queue) > 0; queue = queue[1:] {
		for _, name := range queue[0].Spec.DependsOn {
			if askedBy[name] != "" {
				continue
			}
			askedBy[name] = queue[0].Name
			if at := slices.IndexFunc(peers, func(peer *v1alpha1.AnyProfile) bool { return peer.Name == name }); at >= 0 {
				queue = append(queue, peers[at])
			}
		}
	}
	return askedBy
}

// Cycle returns a shortest path by which a profile depends on itself, or nil.
func Cycle(profile *v1alpha1.AnyProfile, peers []*v1alpha1.AnyProfile) []string {
	askedBy := Dependencies(profile, peers)
	if askedBy[profile.Name] == "" {
		return nil
	}
	path := []string{profile.Name}
	for name := askedBy[profile.Name]; name != profile.Name; name = askedBy[name] {
		path = append(path, name)
	}
	path = append(path, profile.Name)
	slices.Reverse(path)
	return path
}
