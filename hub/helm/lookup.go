package helm

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"mooring.dev/mooring/hub/connect"
)

// Lookup is a chart's function lookup. What does not exist, kind or object, is an empty map.
func Lookup(ctx context.Context, cluster *connect.Connection, kind schema.GroupVersionKind, namespace, name string) (map[string]any, error) {
	objects, _, err := clientFor(ctx, cluster, kind, namespace)
	if objects == nil {
		return map[string]any{}, err
	}
	var found runtime.Unstructured
	if name == "" {
		found, err = objects.List(ctx, metav1.ListOptions{})
	} else {
		found, err = objects.Get(ctx, name, metav1.GetOptions{})
	}
	switch {
	case apierrors.IsNotFound(err):
		return map[string]any{}, nil
	case err != nil:
		return nil, fmt.Errorf("cannot look up %s: %w", kind.Kind, err)
	}
	return found.UnstructuredContent(), nil
}

// clientFor returns no client for a kind that the cluster does not serve.
func clientFor(ctx context.Context, cluster *connect.Connection, kind schema.GroupVersionKind, namespace string) (dynamic.ResourceInterface, connect.Mapping, error) {
	mappings, err := cluster.Kinds.Resolve(ctx, kind)
	mapping, served := mappings[kind]
	if !served {
		return nil, mapping, err
	}
	if !mapping.Namespaced {
		namespace = ""
	}
	return cluster.Dynamic.Resource(kind.GroupVersion().WithResource(mapping.Resource)).Namespace(namespace), mapping, nil
}
