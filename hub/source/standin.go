package source

import (
	"cmp"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/api/v1alpha1"
)

// The kinds of Place that are no objects on the hub.
const (
	PlaceAddress = "URL"
	PlaceChart   = "Chart"
)

// Place says where content comes from: an object on the hub, an address, or the name of a published chart.
type Place struct {
	Ref
	// GitRef is the branch, tag or commit that is read of a Git repository.
	GitRef string
}

// PlaceOf returns the place of a source. namespace is the default.
func PlaceOf(ref v1alpha1.SourceRef, namespace string) Place {
	switch {
	case ref.Git != nil:
		return Place{Ref{Kind: PlaceAddress, Name: plainAddress(ref.Git.URL)}, ref.Git.Ref}
	case ref.RemoteURL != nil:
		return Place{Ref: Ref{Kind: PlaceAddress, Name: plainAddress(ref.RemoteURL.URL)}}
	}
	return Place{Ref: Ref{ref.Kind, cmp.Or(ref.Namespace, namespace), ref.Name}}
}

// PlaceOfChart returns the place of a chart whose templates have been executed.
func PlaceOfChart(chart v1alpha1.HelmChart, namespace string) Place {
	if ref, inSource, _ := chartSource(chart); inSource {
		return PlaceOf(ref, namespace)
	}
	name := cmp.Or(chart.ChartName, public(chart.RepositoryURL))
	return Place{Ref: Ref{Kind: PlaceChart, Name: name[strings.LastIndex(name, "/")+1:]}}
}

func plainAddress(address string) string {
	return strings.TrimSuffix(strings.TrimSuffix(public(address), "/"), ".git")
}

// StandIns take the place of sources in a preview of what is not applied yet. The hub has none.
type StandIns struct {
	Contents map[Place]*Content
	// Objects are for templates. A key has no namespace if its kind has none.
	Objects map[v1alpha1.ObjectKey]*unstructured.Unstructured
}

func (s StandIns) source(ref v1alpha1.SourceRef, namespace string) *Content {
	if len(s.Contents) == 0 || ref.Kind == v1alpha1.KindConfigMap || ref.Kind == v1alpha1.KindSecret {
		return nil
	}
	return s.Contents[PlaceOf(ref, namespace)]
}

func (s StandIns) data(ref Ref) *Content { return s.Contents[Place{Ref: ref}] }

func (s StandIns) chart(chart *v1alpha1.HelmChart) *Content {
	if len(s.Contents) == 0 {
		return nil
	}
	return s.Contents[PlaceOfChart(*chart, "")]
}

func (s StandIns) object(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	key := v1alpha1.ObjectKey{Group: kind.Group, Kind: kind.Kind, Name: name}
	unscoped := s.Objects[key]
	key.Namespace = namespace
	return cmp.Or(s.Objects[key], unscoped)
}

// ContentOf returns the keys and annotations of a *corev1.ConfigMap or a *corev1.Secret.
func ContentOf(object metav1.Object) *Content {
	files := map[string][]byte{}
	switch object := object.(type) {
	case *corev1.Secret:
		maps.Copy(files, object.Data)
	case *corev1.ConfigMap:
		maps.Copy(files, object.BinaryData)
		for name, text := range object.Data {
			files[name] = []byte(text)
		}
	}
	content := NewContent(files)
	content.Annotations = object.GetAnnotations()
	delete(content.Annotations, corev1.LastAppliedConfigAnnotation)
	return content
}
