package connect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"mooring.dev/mooring/follow"
)

// Capabilities says which APIs a cluster serves. It asks when it is first
// asked, and from then on watches for CRDs and APIServices.
type Capabilities struct {
	cluster *Connection
	watch   func()

	mu sync.Mutex
	// kinds has no entry for a group version that has not been asked about, and nil for one that is not served.
	kinds map[schema.GroupVersion][]string
	// all is stale until it is asked for again.
	all   []string
	stale bool
}

// NewCapabilities returns capabilities that are kept current until ctx ends. changed hears that answers may differ.
func NewCapabilities(ctx context.Context, cluster *Connection, changed func()) *Capabilities {
	c := &Capabilities{cluster: cluster, kinds: map[schema.GroupVersion][]string{}}
	c.watch = sync.OnceFunc(func() {
		touched := make(chan struct{}, 1)
		go c.follow(ctx, CRDs(), touched)
		go c.follow(ctx, schema.GroupVersionResource{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"}, touched)
		go c.expire(ctx, touched, changed)
	})
	return c
}

func (c *Capabilities) follow(ctx context.Context, resource schema.GroupVersionResource, touched chan<- struct{}) {
	touch := func(struct{}) {
		select {
		case touched <- struct{}{}:
		default:
		}
	}
	follow.Run(ctx, c.cluster.Metadata.Resource(resource), follow.Stream[*metav1.PartialObjectMetadata, struct{}]{
		Reduce: func(*metav1.PartialObjectMetadata) struct{} { return struct{}{} },
		Listed: func([]struct{}, string) { touch(struct{}{}) }, Changed: touch, Deleted: touch,
	})
}

// expire forgets the answers a moment after a change: discovery lags behind the events, which come in bursts.
func (c *Capabilities) expire(ctx context.Context, touched <-chan struct{}, changed func()) {
	const lag = 500 * time.Millisecond
	for {
		select {
		case <-ctx.Done():
			return
		case <-touched:
		}
		pause(ctx, lag, nil, nil)
		c.mu.Lock()
		maps.DeleteFunc(c.kinds, func(served schema.GroupVersion, _ []string) bool { return strings.Contains(served.Group, ".") })
		c.stale = true
		c.mu.Unlock()
		changed()
	}
}

// Serves reports whether the cluster serves "group/version" or "group/version/Kind".
func (c *Capabilities) Serves(ctx context.Context, api string) (bool, error) {
	groupVersion, kind, ok := parseAPI(api)
	if !ok {
		return false, nil
	}
	c.watch()
	c.mu.Lock()
	defer c.mu.Unlock()
	kinds, known := c.kinds[groupVersion]
	if !known {
		list, err := c.cluster.Kinds.resources(ctx, groupVersion)
		switch {
		case apierrors.IsServiceUnavailable(err):
			return true, nil // It is registered, and an outage must not change what is rendered.
		case err != nil:
			return false, err
		}
		for _, resource := range list {
			kinds = append(kinds, resource.Kind)
		}
		c.kinds[groupVersion] = kinds
	}
	return len(kinds) > 0 && (kind == "" || slices.Contains(kinds, kind)), nil
}

func parseAPI(api string) (groupVersion schema.GroupVersion, kind string, ok bool) {
	if slash := strings.LastIndexByte(api, '/'); slash > 0 && strings.ToLower(api[slash:]) != api[slash:] {
		api, kind = api[:slash], api[slash+1:]
	}
	groupVersion, err := schema.ParseGroupVersion(api)
	return groupVersion, kind, err == nil && WellFormed(groupVersion) && strings.HasPrefix(groupVersion.Version, "v")
}

// All lists everything that Serves would confirm, in order.
func (c *Capabilities) All(ctx context.Context) ([]string, error) {
	c.watch()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.all != nil && !c.stale {
		return c.all, nil
	}
	groups, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, discovery.NewDiscoveryClient(c.cluster.Core.RESTClient()))
	unavailable, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, fmt.Errorf("cannot discover the cluster's APIs: %w", err)
	}
	var all []string
	for _, group := range groups {
		for _, version := range group.Versions {
			all = append(all, version.GroupVersion)
		}
	}
	for _, list := range lists {
		for _, resource := range list.APIResources {
			all = append(all, list.GroupVersion+"/"+resource.Kind)
		}
	}
	// An outage of an aggregated API must not change what is rendered.
	for groupVersion := range unavailable {
		all = append(all, groupVersion.String())
		for _, api := range c.all {
			if strings.HasPrefix(api, groupVersion.String()+"/") {
				all = append(all, api)
			}
		}
	}
	slices.Sort(all)
	c.all, c.stale = slices.Compact(all), false
	return c.all, nil
}
