package capi

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/connect"
)

func clusterResource() schema.GroupVersionResource {
	return clusterv1.GroupVersion.WithResource("clusters")
}

// originals follows the Clusters for as long as their CRD serves them.
type originals struct {
	live    dynamic.Interface
	options Options

	mu sync.Mutex
	// known is nil unless the Clusters have been listed.
	known map[types.NamespacedName]original
}

// get returns the zero value for a Cluster that is absent.
func (o *originals) get(key types.NamespacedName) (found original, listed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.known[key], o.known != nil
}

// run watches the CRD by name, so that a hub without Cluster API asks for nothing else.
// It tells changed of each Cluster that differs, and calls listed after each list.
func (o *originals) run(ctx context.Context, changed func(types.NamespacedName), listed func()) {
	var stop func()
	set := func(served bool) {
		switch {
		case served && stop == nil:
			logr.FromContextOrDiscard(ctx).Info("Cluster API is installed; mirroring its Clusters")
			stop = o.start(ctx, changed, listed)
		case !served && stop != nil:
			stop()
			stop = nil
		}
	}
	definitions := connect.CRDs()
	follow.Run(ctx, o.live.Resource(definitions), follow.Stream[*unstructured.Unstructured, bool]{
		Name:    clusterResource().GroupResource().String(),
		Reduce:  servesClusters,
		Listed:  func(found []bool, _ string) { set(slices.Contains(found, true)) },
		Changed: set,
		Deleted: func(bool) { set(false) },
	})
}

func servesClusters(definition *unstructured.Unstructured) bool {
	field, _, _ := unstructured.NestedFieldNoCopy(definition.Object, "spec", "versions")
	versions, _ := field.([]any)
	return slices.ContainsFunc(versions, func(item any) bool {
		version, _ := item.(map[string]any)
		return version["name"] == clusterv1.GroupVersion.Version && version["served"] == true
	})
}

func (o *originals) start(ctx context.Context, changed func(types.NamespacedName), listed func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	// edit ignores what a stream says after it was stopped.
	edit := func(change func() (differs []types.NamespacedName)) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if ctx.Err() == nil {
			for _, key := range change() {
				changed(key)
			}
		}
	}
	go follow.Run(ctx, o.live.Resource(clusterResource()), follow.Stream[*unstructured.Unstructured, original]{
		Reduce: func(object *unstructured.Unstructured) original { return o.reduce(ctx, object) },
		Listed: func(all []original, _ string) {
			edit(func() []types.NamespacedName { return o.replace(all) })
			listed()
		},
		Changed: func(one original) { edit(func() []types.NamespacedName { return o.put(one) }) },
		Deleted: func(one original) {
			edit(func() []types.NamespacedName {
				delete(o.known, one.NamespacedName)
				return []types.NamespacedName{one.NamespacedName}
			})
		},
	})
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		cancel()
		o.known = nil
	}
}

func (o *originals) replace(all []original) []types.NamespacedName {
	o.known = make(map[types.NamespacedName]original, len(all))
	for _, one := range all {
		o.known[one.NamespacedName] = one
	}
	return slices.Collect(maps.Keys(o.known))
}

func (o *originals) put(one original) []types.NamespacedName {
	if reflect.DeepEqual(o.known[one.NamespacedName], one) {
		return nil
	}
	o.known[one.NamespacedName] = one
	return []types.NamespacedName{one.NamespacedName}
}

func (o *originals) reduce(ctx context.Context, object *unstructured.Unstructured) original {
	var cluster clusterv1.Cluster
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &cluster); err != nil {
		key := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
		logr.FromContextOrDiscard(ctx).Error(err, "Cannot read a Cluster; its mirror stays as it is", "cluster", key.String())
		return original{NamespacedName: key, uid: object.GetUID(), handsOff: true}
	}
	return originalOf(&cluster, o.options.OnboardAnnotation)
}
