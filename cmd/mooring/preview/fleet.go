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
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/preview/proposal"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/rollout"
)

func (s *session) readFleet(ctx context.Context) error {
	var (
		shared   v1alpha1.ClusterProfileList
		tenants  v1alpha1.ProfileList
		clusters v1alpha1.WorkloadClusterList
		lists    errgroup.Group
	)
	if !s.Offline {
		lists.Go(func() error {
			err := s.hub.List(ctx, &shared)
			if apierrors.IsForbidden(err) {
				s.note("You may not list ClusterProfiles, so those on the hub are left out.")
				return nil
			}
			return err
		})
		for _, list := range []client.ObjectList{&tenants, &clusters} {
			lists.Go(func() error {
				return s.wherePermitted(func(namespace string) error { return s.hub.List(ctx, list, client.InNamespace(namespace)) })
			})
		}
	}
	if err := lists.Wait(); err != nil {
		return err
	}
	profiles, registered := map[key]*v1alpha1.AnyProfile{}, map[key]*v1alpha1.WorkloadCluster{}
	for i := range shared.Items {
		profiles[client.ObjectKeyFromObject(&shared.Items[i])] = &shared.Items[i]
	}
	for i := range tenants.Items {
		profiles[client.ObjectKeyFromObject(&tenants.Items[i])] = tenants.Items[i].Any()
	}
	for i := range clusters.Items {
		registered[client.ObjectKeyFromObject(&clusters.Items[i])] = &clusters.Items[i]
	}
	s.before = newFleetState(profiles, registered)
	return nil
}

// readSummaries returns the ClusterSummaries by profile.
func (s *session) readSummaries(ctx context.Context) (map[key][]v1alpha1.ClusterSummary, error) {
	byProfile := map[key][]v1alpha1.ClusterSummary{}
	return byProfile, s.wherePermitted(func(namespace string) error {
		summaries, err := s.hub.ListSummaries(ctx, namespace, s.hub.Glance(ctx, namespace))
		for _, summary := range summaries {
			byProfile[summary.ProfileKey()] = append(byProfile[summary.ProfileKey()], *summary)
		}
		return err
	})
}

// wherePermitted lists every namespace, or settles for the one that a tenant may see.
func (s *session) wherePermitted(list func(namespace string) error) error {
	if err := list(""); !apierrors.IsForbidden(err) {
		return err
	}
	s.note(fmt.Sprintf("You may not list every namespace, so the preview covers only %s.", s.Namespace))
	return list(s.Namespace)
}

// propose works out the fleet as it would be with the files' profiles and clusters.
func (s *session) propose(ctx context.Context) error {
	own := slices.DeleteFunc(slices.Clone(s.objects), func(o *proposal.Object) bool { return !o.IsOwn() })
	if err := s.admit(ctx, own); err != nil {
		return err
	}
	profiles, clusters := maps.Clone(s.before.profiles), maps.Clone(s.before.clusters)
	var faults []error
	for _, object := range own {
		name := client.ObjectKeyFromObject(object)
		if object.GetKind() == proposal.KindCluster {
			clusters[name] = &v1alpha1.WorkloadCluster{}
			faults = append(faults, object.Into(clusters[name]))
		} else {
			profiles[name] = &v1alpha1.AnyProfile{}
			faults = append(faults, object.Into(profiles[name]))
		}
	}
	s.after = newFleetState(profiles, clusters)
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
	if path := match.Cycle(profile, s.after.peers[profile.Namespace]); path != nil {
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
