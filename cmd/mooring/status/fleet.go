package status

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// Scope narrows what is read. The zero Scope is the whole fleet.
type Scope struct {
	// Namespace keeps only that namespace's clusters.
	Namespace string
	// Profile keeps only that profile.
	Profile string
}

// Fleet is what the hub has recorded, each list in the API server's order: by namespace and name.
type Fleet struct {
	scope     Scope
	clusters  []v1alpha1.WorkloadCluster
	profiles  []v1alpha1.ClusterProfile
	summaries []v1alpha1.ClusterSummary
}

// Read reads the part of the fleet that is in scope.
func Read(ctx context.Context, c client.Reader, scope Scope) (*Fleet, error) {
	f := &Fleet{scope: scope}
	options := []client.ListOption{client.InNamespace(scope.Namespace)}
	if scope.Profile == "" {
		if err := f.readOverview(ctx, c); err != nil {
			return nil, err
		}
	} else {
		if err := f.readProfile(ctx, c); err != nil {
			return nil, err
		}
		options = append(options, client.MatchingLabels{v1alpha1.ProfileLabel: scope.Profile})
	}

	var summaries v1alpha1.ClusterSummaryList
	if err := c.List(ctx, &summaries, options...); err != nil {
		return nil, fmt.Errorf("cannot list ClusterSummaries: %w", err)
	}
	f.summaries = summaries.Items
	return f, nil
}

func (f *Fleet) readOverview(ctx context.Context, c client.Reader) error {
	var clusters v1alpha1.WorkloadClusterList
	if err := c.List(ctx, &clusters, client.InNamespace(f.scope.Namespace)); err != nil {
		return fmt.Errorf("cannot list WorkloadClusters: %w", err)
	}
	var profiles v1alpha1.ClusterProfileList
	if err := c.List(ctx, &profiles); err != nil {
		return fmt.Errorf("cannot list ClusterProfiles: %w", err)
	}
	f.clusters, f.profiles = clusters.Items, profiles.Items
	return nil
}

func (f *Fleet) readProfile(ctx context.Context, c client.Reader) error {
	var profile v1alpha1.ClusterProfile
	switch err := c.Get(ctx, client.ObjectKey{Name: f.scope.Profile}, &profile); {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("there is no ClusterProfile %q; `mooring status` lists them", f.scope.Profile)
	case err != nil:
		return fmt.Errorf("cannot read ClusterProfile %q: %w", f.scope.Profile, err)
	}
	f.profiles = []v1alpha1.ClusterProfile{profile}
	return nil
}

// Profile returns the profile that the scope names, with its summaries.
func (f *Fleet) Profile() (*v1alpha1.ClusterProfile, []v1alpha1.ClusterSummary) {
	return &f.profiles[0], f.summaries
}
