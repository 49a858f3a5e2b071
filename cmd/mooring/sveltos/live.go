package sveltos

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render/template"
)

const pageSize = 500

// Live is what a management cluster holds of Sveltos and of Mooring.
type Live struct {
	Objects []*unstructured.Unstructured

	// summaries is nil for objects that came from files.
	summaries map[types.NamespacedName][]*unstructured.Unstructured
	// clusters and profiles are Mooring's.
	clusters, profiles map[types.NamespacedName]*unstructured.Unstructured
}

// ReadLive reads a management cluster, which need not have a hub yet.
func ReadLive(ctx context.Context, c client.Client) (*Live, error) {
	live := &Live{summaries: map[types.NamespacedName][]*unstructured.Unstructured{}}
	theirs, err := list(ctx, c, []schema.GroupVersionKind{
		{Group: libGroup, Version: apiVersion, Kind: kindCluster},
		configKind(v1alpha1.KindClusterProfile), configKind(v1alpha1.KindProfile), configKind(kindSummary),
	})
	if meta.IsNoMatchError(err) {
		return nil, errors.New("this cluster does not serve Sveltos' API " + apiVersion + "; choose its management cluster with --kubeconfig or --context, or give files with -f")
	} else if err != nil {
		return nil, err
	}
	for _, object := range theirs {
		if object.GetKind() == kindSummary {
			live.summaries[ownerOf(object)] = append(live.summaries[ownerOf(object)], object)
		} else {
			live.Objects = append(live.Objects, object)
		}
	}
	if live.clusters, err = listOurs(ctx, c, kindWorkloadCluster); err != nil {
		return nil, err
	}
	if live.profiles, err = listOurs(ctx, c, v1alpha1.KindClusterProfile, v1alpha1.KindProfile); err != nil {
		return nil, err
	}
	return live, live.readReferenced(ctx, c)
}

// ownerOf names the profile of one of Sveltos' ClusterSummaries. The labels alone
// do not tell, as a summary also gets whatever labels its profile has.
func ownerOf(summary *unstructured.Unstructured) types.NamespacedName {
	for _, owner := range summary.GetOwnerReferences() {
		switch owner.Kind {
		case v1alpha1.KindClusterProfile:
			return types.NamespacedName{Name: owner.Name}
		case v1alpha1.KindProfile:
			return types.NamespacedName{Namespace: summary.GetNamespace(), Name: owner.Name}
		}
	}
	if name := summary.GetLabels()[profileLabel]; name != "" {
		return types.NamespacedName{Namespace: summary.GetNamespace(), Name: name}
	}
	return types.NamespacedName{Name: summary.GetLabels()[clusterProfileLabel]}
}

func list(ctx context.Context, c client.Client, kinds []schema.GroupVersionKind, options ...client.ListOption) (all []*unstructured.Unstructured, err error) {
	for _, kind := range kinds {
		for next, more := "", true; more; more = next != "" {
			page := &unstructured.UnstructuredList{}
			page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			if err := c.List(ctx, page, append(slices.Clip(options), client.Limit(pageSize), client.Continue(next))...); err != nil {
				return nil, fmt.Errorf("cannot list %s: %w", kind.GroupKind(), err)
			}
			for i := range page.Items {
				all = append(all, &page.Items[i])
			}
			next = page.GetContinue()
		}
	}
	return all, nil
}

func listOurs(ctx context.Context, c client.Client, kinds ...string) (map[types.NamespacedName]*unstructured.Unstructured, error) {
	found := map[types.NamespacedName]*unstructured.Unstructured{}
	for _, kind := range kinds {
		objects, err := list(ctx, c, []schema.GroupVersionKind{v1alpha1.GroupVersion().WithKind(kind)})
		if err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		for _, object := range objects {
			found[keyOf(object)] = object
		}
	}
	return found, nil
}

// readReferenced adds the kubeconfig Secrets whose key must be learnt, and the annotations of the profiles' sources.
func (l *Live) readReferenced(ctx context.Context, c client.Client) error {
	type source struct{ kind, name string }
	seen := map[source]bool{}
	for _, object := range slices.Clone(l.Objects) {
		if spec := mappingAt(object.Object, "spec"); isCluster(object) && !isSet(spec, "kubeconfigKeyName") {
			secret := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": v1alpha1.KindSecret}}
			key := client.ObjectKey{Namespace: object.GetNamespace(), Name: kubeconfigSecret(object.GetName(), spec)}
			if err := c.Get(ctx, key, secret); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("cannot learn which key holds the kubeconfig of %s: %w", describe(object), err)
			}
			l.Objects = append(l.Objects, secret)
		}
		for _, ref := range itemsAt(object.Object, "spec", "policyRefs") {
			if one := (source{textAt(ref, "kind"), textAt(ref, "name")}); !seen[one] && one.name != "" && !template.IsTemplate(one.name) {
				seen[one] = true
				if err := l.readAnnotations(ctx, c, one.kind, one.name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// readAnnotations reads the metadata of a source, in whatever namespace.
func (l *Live) readAnnotations(ctx context.Context, c client.Client, kind, name string) error {
	version := "source.toolkit.fluxcd.io/v1"
	if kind == v1alpha1.KindConfigMap || kind == v1alpha1.KindSecret {
		version = "v1"
	}
	found := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: version, Kind: kind + "List"}}
	if err := c.List(ctx, found, client.MatchingFields{"metadata.name": name}); err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("cannot read the annotations of %s %s: %w", kind, name, err)
	}
	for _, item := range found.Items {
		object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": version, "kind": kind}}
		object.SetNamespace(item.Namespace)
		object.SetName(name)
		object.SetAnnotations(item.Annotations)
		l.Objects = append(l.Objects, object)
	}
	return nil
}
