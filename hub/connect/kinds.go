package connect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
)

// Mapping says how a kind is served.
type Mapping struct {
	Resource   string
	Namespaced bool
}

// CRDs returns the resource of CustomResourceDefinitions.
func CRDs() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
}

// Kinds maps kinds to resources. It asks only about the group versions in
// use, so a cluster with hundreds of CRDs, or a broken aggregated API, costs nothing.
type Kinds struct {
	client rest.Interface
	// asking spares the profiles of a cluster that has just connected a request each.
	asking singleflight.Group

	mu    sync.Mutex
	known map[schema.GroupVersionKind]Mapping
}

func newKinds(client rest.Interface) *Kinds {
	return &Kinds{client: client, known: map[schema.GroupVersionKind]Mapping{}}
}

// Resolve returns the mappings of those kinds that the cluster serves.
func (k *Kinds) Resolve(ctx context.Context, kinds ...schema.GroupVersionKind) (map[schema.GroupVersionKind]Mapping, error) {
	found, missing := k.lookUp(kinds)
	if len(missing) == 0 {
		return found, nil
	}
	var fetches errgroup.Group
	fetches.SetLimit(16)
	for _, groupVersion := range missing {
		fetches.Go(func() error {
			if err := k.fetchTogether(ctx, groupVersion); !apierrors.IsServiceUnavailable(err) {
				return err
			}
			return nil // An aggregated API whose server is yet to come, perhaps from this very profile.
		})
	}
	if err := fetches.Wait(); err != nil {
		return nil, err
	}
	found, _ = k.lookUp(kinds)
	return found, nil
}

// fetchTogether outlasts a caller who gives up, as others may be waiting. The connection gives it a deadline.
func (k *Kinds) fetchTogether(ctx context.Context, groupVersion schema.GroupVersion) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case result := <-k.asking.DoChan(groupVersion.String(), func() (any, error) { return nil, k.fetch(context.WithoutCancel(ctx), groupVersion) }):
		return result.Err
	}
}

func (k *Kinds) lookUp(kinds []schema.GroupVersionKind) (found map[schema.GroupVersionKind]Mapping, missing []schema.GroupVersion) {
	k.mu.Lock()
	defer k.mu.Unlock()
	found = map[schema.GroupVersionKind]Mapping{}
	for _, kind := range kinds {
		if mapping, ok := k.known[kind]; ok {
			found[kind] = mapping
		} else if !slices.Contains(missing, kind.GroupVersion()) {
			missing = append(missing, kind.GroupVersion())
		}
	}
	return found, missing
}

// WellFormed reports whether a cluster could serve a group and version, either of which may be empty. Discovery
// puts both into a path and has the hub's identity, so that any other text would be a request of its author's choice.
func WellFormed(api schema.GroupVersion) bool {
	return (api.Group == "" || len(validation.IsDNS1123Subdomain(api.Group)) == 0) &&
		(api.Version == "" || len(validation.IsDNS1123Label(api.Version)) == 0)
}

// resources returns none for a group version that is not served.
func (k *Kinds) resources(ctx context.Context, groupVersion schema.GroupVersion) ([]metav1.APIResource, error) {
	if !WellFormed(groupVersion) {
		return nil, nil
	}
	prefix := "/apis"
	if groupVersion.Group == "" {
		prefix = "/api"
	}
	var list metav1.APIResourceList
	err := k.client.Get().AbsPath(prefix, groupVersion.String()).Do(ctx).Into(&list)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("cannot discover %s: %w", groupVersion, err)
	}
	return list.APIResources, nil
}

func (k *Kinds) fetch(ctx context.Context, groupVersion schema.GroupVersion) error {
	resources, err := k.resources(ctx, groupVersion)
	if err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.known, func(kind schema.GroupVersionKind, _ Mapping) bool { return kind.GroupVersion() == groupVersion })
	for _, resource := range resources {
		// A kind that cannot be read, such as TokenReview, has no objects to deliver or to remove.
		if !strings.Contains(resource.Name, "/") && slices.Contains(resource.Verbs, "get") {
			k.known[groupVersion.WithKind(resource.Kind)] = Mapping{resource.Name, resource.Namespaced}
		}
	}
	return nil
}

// Served asks afresh under which version a kind is served, if any.
func (k *Kinds) Served(ctx context.Context, kind schema.GroupKind) (resource schema.GroupVersionResource, served bool, err error) {
	group := metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}
	if kind.Group != "" {
		err := k.client.Get().AbsPath("/apis", kind.Group).Do(ctx).Into(&group)
		if apierrors.IsNotFound(err) {
			return resource, false, nil
		}
		if err != nil {
			return resource, false, fmt.Errorf("cannot discover %s: %w", kind.Group, err)
		}
	}
	for _, version := range group.Versions {
		candidate := kind.WithVersion(version.Version)
		if err := k.fetch(ctx, candidate.GroupVersion()); err != nil {
			return resource, false, err
		}
		if found, missing := k.lookUp([]schema.GroupVersionKind{candidate}); len(missing) == 0 {
			return candidate.GroupVersion().WithResource(found[candidate].Resource), true, nil
		}
	}
	return resource, false, nil
}
