package preview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/preview/proposal"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/rollout"
)

// fleetState is the profiles and clusters of a hub.
type fleetState struct {
	profiles map[key]*v1alpha1.AnyProfile
	clusters map[key]*v1alpha1.WorkloadCluster
}

func sortedKeys[V any](all map[key]V) []key {
	return slices.SortedFunc(maps.Keys(all), func(a, b key) int { return strings.Compare(a.String(), b.String()) })
}

// peersOf returns the profiles of the same kind and namespace.
func (f fleetState) peersOf(profile *v1alpha1.AnyProfile) (peers []*v1alpha1.AnyProfile) {
	for name, peer := range f.profiles {
		if name.Namespace == profile.Namespace {
			peers = append(peers, peer)
		}
	}
	slices.SortFunc(peers, func(a, b *v1alpha1.AnyProfile) int { return strings.Compare(a.Name, b.Name) })
	return peers
}

// reach returns the clusters that a profile is meant for, if only because others depend on it. There may be no such profile.
func (f fleetState) reach(name key) map[key]bool {
	reached, profile := map[key]bool{}, f.profiles[name]
	if profile == nil || profile.DeletionTimestamp != nil {
		return reached
	}
	targeting, _ := match.Reach(profile, f.peersOf(profile)) // A broken selector selects nothing.
	for name, cluster := range f.clusters {
		if cluster.DeletionTimestamp == nil && targeting.Matches(cluster) {
			reached[name] = true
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

func (s *session) readFleet(ctx context.Context) error {
	var (
		shared    v1alpha1.ClusterProfileList
		tenants   v1alpha1.ProfileList
		clusters  v1alpha1.WorkloadClusterList
		summaries v1alpha1.ClusterSummaryList
		lists     errgroup.Group
	)
	if !s.Offline {
		for _, list := range []client.ObjectList{&shared, &tenants, &clusters, &summaries} {
			lists.Go(func() error { return s.list(ctx, list) })
		}
	}
	if err := lists.Wait(); err != nil {
		return err
	}
	s.before = fleetState{map[key]*v1alpha1.AnyProfile{}, map[key]*v1alpha1.WorkloadCluster{}}
	for i := range shared.Items {
		s.before.profiles[client.ObjectKeyFromObject(&shared.Items[i])] = &shared.Items[i]
	}
	for i := range tenants.Items {
		s.before.profiles[client.ObjectKeyFromObject(&tenants.Items[i])] = tenants.Items[i].Any()
	}
	for i := range clusters.Items {
		s.before.clusters[client.ObjectKeyFromObject(&clusters.Items[i])] = &clusters.Items[i]
	}
	s.summaries = map[key][]v1alpha1.ClusterSummary{}
	for _, summary := range summaries.Items {
		s.summaries[summary.ProfileKey()] = append(s.summaries[summary.ProfileKey()], summary)
	}
	return nil
}

// list settles for what a tenant may see.
func (s *session) list(ctx context.Context, list client.ObjectList) error {
	err := s.hub.List(ctx, list)
	_, isShared := list.(*v1alpha1.ClusterProfileList)
	_, isTenants := list.(*v1alpha1.ProfileList)
	switch {
	case meta.IsNoMatchError(err) && isTenants:
		return nil // The hub is older than that kind.
	case !apierrors.IsForbidden(err):
		return err
	case isShared:
		s.note("You may not list ClusterProfiles, so those on the hub are left out.")
		return nil
	}
	s.note(fmt.Sprintf("You may not list every namespace, so the preview covers only %s.", s.Namespace))
	return s.hub.List(ctx, list, client.InNamespace(s.Namespace))
}

// propose works out the fleet as it would be with the files' profiles and clusters.
func (s *session) propose(ctx context.Context) error {
	own := slices.DeleteFunc(slices.Clone(s.objects), func(o *proposal.Object) bool { return !o.IsOwn() })
	if err := s.admit(ctx, own); err != nil {
		return err
	}
	s.after = fleetState{maps.Clone(s.before.profiles), maps.Clone(s.before.clusters)}
	var faults []error
	for _, object := range own {
		name := client.ObjectKeyFromObject(object)
		if object.GetKind() == proposal.KindCluster {
			s.after.clusters[name] = &v1alpha1.WorkloadCluster{}
			faults = append(faults, object.Into(s.after.clusters[name]))
		} else {
			s.after.profiles[name] = &v1alpha1.AnyProfile{}
			faults = append(faults, object.Into(s.after.profiles[name]))
		}
	}
	for _, object := range own {
		if object.GetKind() != proposal.KindCluster {
			if err := s.checkProfile(s.after.profiles[client.ObjectKeyFromObject(object)]); err != nil {
				faults = append(faults, fmt.Errorf("%s: %s: %w", object.Origin, object.Key(), err))
			}
		}
	}
	return errors.Join(faults...)
}

// checkProfile finds what the API server lets through and the hub then stalls on.
func (s *session) checkProfile(profile *v1alpha1.AnyProfile) error {
	if _, err := match.TargetingOf(profile); err != nil {
		return fmt.Errorf("clusterSelector: %w", err)
	}
	if _, err := rollout.PolicyOf(&profile.Spec); err != nil {
		return err
	}
	if path := match.Cycle(profile, s.after.peersOf(profile)); path != nil {
		return fmt.Errorf("dependsOn goes in a circle: %s", strings.Join(path, " -> "))
	}
	for _, name := range profile.Spec.DependsOn {
		if s.after.profiles[key{Namespace: profile.Namespace, Name: name}] == nil && !s.Offline {
			s.note(fmt.Sprintf("The profile %s would wait for %s, which does not exist.", profile.Name, name))
		}
	}
	return nil
}

func (s *session) admit(ctx context.Context, objects []*proposal.Object) error {
	if s.Offline {
		return nil
	}
	var running errgroup.Group
	running.SetLimit(8)
	faults := make([]error, len(objects))
	for i, object := range objects {
		running.Go(func() error {
			notes, err := object.Admit(ctx, s.hub)
			s.note(notes...)
			faults[i] = err
			return nil
		})
	}
	_ = running.Wait() // Failures are in faults.
	return errors.Join(faults...)
}

// resolveRoutes gives each route its cluster's full name.
func (s *session) resolveRoutes() error {
	routes := map[string]*rest.Config{}
	for name, config := range s.Routes {
		cluster, err := s.after.findCluster(name, s.Namespace)
		if err != nil {
			return fmt.Errorf("--via: %w", err)
		}
		routes[cluster.String()] = config
	}
	s.Routes = routes
	return nil
}
