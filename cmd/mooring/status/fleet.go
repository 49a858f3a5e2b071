package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
)

// Scope narrows what is read. The zero Scope is the whole fleet.
type Scope struct {
	// Namespace keeps only that namespace's clusters and Profiles.
	Namespace string
	// Profile, if it has a name, keeps only that profile.
	Profile types.NamespacedName
	// Cluster keeps only the ClusterSummaries of that cluster in Namespace.
	Cluster string
}

func (s Scope) oneProfile() bool { return s.Profile.Name != "" }

func (s Scope) holds(profile types.NamespacedName) bool {
	return !s.oneProfile() || profile == s.Profile
}

func (s Scope) summaryLabels() string {
	set := labels.Set{}
	if s.oneProfile() {
		set[v1alpha1.ProfileLabel] = s.Profile.Name
	}
	if s.Cluster != "" {
		set[v1alpha1.ClusterLabel] = s.Cluster
	}
	return set.String()
}

// Fleet is what the hub has recorded, each list by namespace and name.
type Fleet struct {
	Scope     Scope
	Clusters  []*v1alpha1.WorkloadCluster
	Profiles  []*v1alpha1.AnyProfile
	Summaries []*v1alpha1.ClusterSummary
	// Hidden names the kinds that the user may not list.
	Hidden []string
}

// kind is one of the lists that make up a Fleet, besides the summaries.
type kind struct {
	name      string
	namespace string
	empty     client.ObjectList
}

func (k kind) newList() client.ObjectList {
	list, _ := k.empty.DeepCopyObject().(client.ObjectList)
	return list
}

func (s Scope) kinds() []kind {
	clusters := kind{"WorkloadClusters", s.Namespace, &v1alpha1.WorkloadClusterList{}}
	global := kind{"ClusterProfiles", "", &v1alpha1.ClusterProfileList{}}
	tenants := kind{"Profiles", s.Namespace, &v1alpha1.ProfileList{}}
	switch {
	case !s.oneProfile():
		return []kind{clusters, global, tenants}
	case s.Profile.Namespace == "":
		return []kind{global}
	}
	return []kind{tenants}
}

func (f *Fleet) add(object client.Object) {
	switch object := object.(type) {
	case *v1alpha1.WorkloadCluster:
		f.Clusters = append(f.Clusters, object)
	case *v1alpha1.Profile:
		f.add(object.Any())
	case *v1alpha1.ClusterProfile:
		if f.Scope.holds(client.ObjectKeyFromObject(object)) {
			f.Profiles = append(f.Profiles, object)
		}
	case *v1alpha1.ClusterSummary:
		if f.Scope.holds(object.ProfileKey()) {
			f.Summaries = append(f.Summaries, object)
		}
	}
}

// Read reads the part of the fleet that is in scope. A user who may not look across
// namespaces gets the hub's Namespace instead, and the Fleet's Scope says so.
func Read(ctx context.Context, hub find.Hub, scope Scope) (*Fleet, error) {
	fleet, err := read(ctx, hub, scope)
	if apierrors.IsForbidden(err) && scope.Namespace == "" {
		scope.Namespace = hub.Namespace
		fleet, err = read(ctx, hub, scope)
	}
	if apierrors.IsForbidden(err) && !hub.Narrowed {
		err = fmt.Errorf("%w\nChoose your namespace with --namespace", err)
	}
	return fleet, err
}

func read(ctx context.Context, hub find.Hub, scope Scope) (*Fleet, error) {
	f, glance := &Fleet{Scope: scope}, hub.Glance(ctx, scope.Namespace)
	var summaries []*v1alpha1.ClusterSummary
	var listing errgroup.Group
	listing.Go(func() (err error) {
		options := glance
		options.LabelSelector = scope.summaryLabels()
		summaries, err = hub.ListSummaries(ctx, scope.Namespace, options)
		return err
	})
	if err := cmp.Or(f.readKinds(ctx, hub, glance), listing.Wait()); err != nil {
		return nil, err
	}
	for _, summary := range summaries {
		f.add(summary)
	}
	return f, nil
}

func (f *Fleet) readKinds(ctx context.Context, hub find.Hub, glance metav1.ListOptions) error {
	for _, k := range f.Scope.kinds() {
		list, options := k.newList(), &client.ListOptions{Namespace: k.namespace}
		// Profiles are read exactly, so that a summary from before an edit is known for one.
		if _, clusters := list.(*v1alpha1.WorkloadClusterList); clusters {
			options.Raw = &glance
		}
		switch err := hub.List(ctx, list, options); {
		case apierrors.IsForbidden(err):
			f.Hidden = append(f.Hidden, k.name)
		case err != nil:
			return fmt.Errorf("cannot list %s: %w", k.name, err)
		}
		items, err := meta.ExtractList(list)
		if err != nil {
			return err
		}
		for _, item := range items {
			object, _ := item.(client.Object)
			f.add(object)
		}
	}
	return nil
}

func (f *Fleet) hides(kind string) bool { return slices.Contains(f.Hidden, kind) }
