package status

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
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
		summaries, err = listSummaries(ctx, hub, scope, glance)
		return err
	})
	err := f.readKinds(ctx, hub, glance)
	if listErr := listing.Wait(); err == nil && listErr != nil {
		err = fmt.Errorf("cannot list ClusterSummaries: %w", listErr)
	}
	if err != nil {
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

// listSummaries decodes each summary as it arrives, while the server still encodes the
// next. The usual client waits for the last byte, and then parses everything twice.
func listSummaries(ctx context.Context, hub find.Hub, scope Scope, options metav1.ListOptions) ([]*v1alpha1.ClusterSummary, error) {
	options.LabelSelector = scope.summaryLabels()
	config := rest.CopyConfig(hub.Config)
	config.APIPath, config.GroupVersion = "/apis", new(v1alpha1.GroupVersion())
	config.NegotiatedSerializer = serializer.NewCodecFactory(hub.Scheme()).WithoutConversion()
	api, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	body, err := api.Get().NamespaceIfScoped(scope.Namespace, scope.Namespace != "").Resource("clustersummaries").
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).SetHeader("Accept", "application/json").Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return decodeSummaries(body)
}

func decodeSummaries(list io.Reader) (summaries []*v1alpha1.ClusterSummary, err error) {
	decoder := json.NewDecoder(list)
	skip := func() {
		if err == nil {
			_, err = decoder.Token()
		}
	}
	for skip(); err == nil && decoder.More(); {
		var field json.Token
		if field, err = decoder.Token(); err != nil {
			break
		}
		if field != "items" {
			err = decoder.Decode(&json.RawMessage{})
			continue
		}
		for skip(); err == nil && decoder.More(); {
			summary := &v1alpha1.ClusterSummary{}
			err = decoder.Decode(summary)
			summary.ManagedFields = nil
			summaries = append(summaries, summary)
		}
		skip()
	}
	skip() // Without its closing brace, the list was cut short.
	if err != nil {
		return nil, err
	}
	return summaries, nil
}
