package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

//go:embed app.yaml
var appManifest string

const (
	objectsPerApp = 10
	// editablePerApp counts those of a kind that editFor knows.
	editablePerApp = 6
)

// object is a manifest of a kind whose resource name follows from the kind.
type object struct {
	*unstructured.Unstructured
}

func newObject(kind, namespace, name string) object {
	o := object{&unstructured.Unstructured{}}
	o.SetAPIVersion("v1")
	o.SetKind(kind)
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

func (o object) resource() schema.GroupVersionResource {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return resource
}

func (o object) in(c dynamic.Interface) dynamic.ResourceInterface {
	return c.Resource(o.resource()).Namespace(o.GetNamespace())
}

// apply is the bare write that everything is compared with.
func (o object) apply(ctx context.Context, c dynamic.Interface) error {
	_, err := o.in(c).Apply(ctx, o.GetName(), o.Unstructured, metav1.ApplyOptions{FieldManager: "plain", Force: true})
	return err
}

// addon is a Namespace and a mix of objects in it.
type addon struct {
	namespace object
	contents  []object
}

// newAddon returns an add-on of size objects, the Namespace included.
func newAddon(name string, size int) (addon, error) {
	a := addon{namespace: newObject("Namespace", "", name)}
	for app := 0; len(a.contents) < size-1; app++ {
		manifest := strings.ReplaceAll(appManifest, "app-N", fmt.Sprintf("app-%d", app))
		documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest))
		for len(a.contents) < size-1 {
			o := object{&unstructured.Unstructured{}}
			err := documents.Decode(o.Unstructured)
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return addon{}, err
			}
			o.SetNamespace(name)
			a.contents = append(a.contents, o)
		}
	}
	return a, nil
}

func (a addon) name() string { return a.namespace.GetName() }

func (a addon) all() []object { return slices.Concat([]object{a.namespace}, a.contents) }

// apply does the least that delivers the add-on: its Namespace, then all the rest at once.
func (a addon) apply(ctx context.Context, c dynamic.Interface, parallel int) error {
	if err := a.namespace.apply(ctx, c); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for _, o := range a.contents {
		group.Go(func() error { return o.apply(ctx, c) })
	}
	return group.Wait()
}
