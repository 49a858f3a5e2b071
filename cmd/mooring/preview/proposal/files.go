package proposal

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/files"
	"mooring.dev/mooring/hub/render"
)

const (
	// KindCluster is the kind of a registration.
	KindCluster = "WorkloadCluster"
	// FluxGroup is the API group of Flux's sources.
	FluxGroup = "source.toolkit.fluxcd.io"
)

// Object is an object as it would be on the hub.
type Object struct {
	*unstructured.Unstructured
	// Origin says where a person finds it.
	Origin string
	// dropped lists the labels and annotations that the file sets to null.
	dropped map[metadataKey]bool
}

type metadataKey struct{ field, name string }

// Key returns the object's identity.
func (o *Object) Key() v1alpha1.ObjectKey { return render.KeyOf(o.Unstructured) }

// IsOwn reports whether the object is a profile or a cluster.
func (o *Object) IsOwn() bool { return o.Key().Group == v1alpha1.Group && isOwnKind(o.GetKind()) }

// IsData reports whether the object is a ConfigMap or a Secret.
func (o *Object) IsData() bool { return o.Key().Is(v1alpha1.KindConfigMap, v1alpha1.KindSecret) }

func isOwnKind(kind string) bool {
	return kind == v1alpha1.KindClusterProfile || kind == v1alpha1.KindProfile || kind == KindCluster
}

func (o *Object) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", o.Origin, o.Key(), fmt.Errorf(format, args...))
}

// Read returns the files' objects, each once, with the faults of all of them. namespace is the default.
func Read(input files.Input, mapper meta.RESTMapper, namespace string) ([]*Object, error) {
	documents, err := input.Documents()
	if err != nil {
		return nil, err
	}
	if len(documents) == 0 && len(input.Paths) > 0 {
		return nil, errors.New("the files hold no objects; a folder's subfolders are read only with --recursive")
	}
	var objects []*Object
	var faults []error
	seen, rules := map[v1alpha1.ObjectKey]*Object{}, schemas{}
	for _, document := range documents {
		object, err := identify(document, mapper, namespace)
		if err == nil {
			err = rules.check(object)
		}
		if err != nil {
			faults = append(faults, err)
		} else if twin := seen[object.Key()]; twin == nil {
			seen[object.Key()], objects = object, append(objects, object)
		} else if !reflect.DeepEqual(twin.Object, object.Object) {
			faults = append(faults, object.errorf("it is also declared, differently, in %s; remove one", twin.Origin))
		}
	}
	return objects, errors.Join(faults...)
}

// identify settles an object's kind and namespace.
func identify(document render.Document, mapper meta.RESTMapper, namespace string) (*Object, error) {
	o := &Object{Unstructured: &unstructured.Unstructured{Object: document.Content}, Origin: document.String()}
	if isKustomization(document.File) {
		return nil, fmt.Errorf("%s is a kustomization; build it first: kubectl kustomize FOLDER | mooring ... -f -", document.File)
	}
	for _, field := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"} {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(field, ".")...)
		if text, isText := value.(string); value != nil && !isText {
			return nil, fmt.Errorf("%s: %s must be a string; quote it", o.Origin, field)
		} else if text == "" && field != "metadata.namespace" {
			return nil, fmt.Errorf("%s: %s is missing", o.Origin, field)
		}
	}
	kind := o.GroupVersionKind()
	// Taken for some other object, a profile with a slip in its type would preview as no change.
	_, selects, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "clusterSelector")
	suspect := kind.Group == v1alpha1.Group || isOwnKind(kind.Kind) && (kind.Kind != v1alpha1.KindProfile || selects)
	switch {
	case suspect && kind.GroupVersion() != v1alpha1.GroupVersion():
		return nil, o.errorf("its apiVersion must be %s", v1alpha1.GroupVersion())
	case !strings.Contains(kind.Group, ".") && !scheme.Scheme.Recognizes(kind): // Every custom group has a dot.
		return nil, o.errorf("%s has no such kind; check the spelling of both", o.GetAPIVersion())
	case kind.Kind == v1alpha1.KindClusterProfile:
		namespace = ""
		o.SetNamespace("")
	case !o.IsOwn() && !o.IsData() && kind.Group != FluxGroup:
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil || mapping.Scope.Name() == meta.RESTScopeNameRoot {
			namespace = "" // The kind may be yet to come, and then only the file can tell.
		}
	}
	if o.GetNamespace() == "" {
		o.SetNamespace(namespace)
	}
	o.takeOutNulls()
	return o, nil
}

func (o *Object) takeOutNulls() {
	o.dropped = map[metadataKey]bool{}
	for _, field := range []string{"labels", "annotations"} {
		value, _, _ := unstructured.NestedFieldNoCopy(o.Object, "metadata", field)
		entries, _ := value.(map[string]any)
		for name, value := range entries {
			if value == nil {
				o.dropped[metadataKey{field, name}] = true
				delete(entries, name)
			}
		}
	}
}

func isKustomization(path string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(path))
}
