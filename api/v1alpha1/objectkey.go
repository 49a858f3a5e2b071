package v1alpha1

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ObjectKey identifies an object in a cluster. It leaves out the API version,
// so that an object keeps its identity when its manifest moves to a new one.
type ObjectKey struct {
	// The API group; empty for the core group.
	// +optional
	Group string `json:"group,omitempty"`
	// The kind.
	Kind string `json:"kind"`
	// The namespace; empty for a cluster-scoped object.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// The name.
	Name string `json:"name"`
}

// String gives the key as people write it: "Deployment web/frontend".
func (k ObjectKey) String() string {
	if k.Namespace == "" {
		return k.Kind + " " + k.Name
	}
	return k.Kind + " " + k.Namespace + "/" + k.Name
}

// GroupKind returns the key's group and kind.
func (k ObjectKey) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: k.Group, Kind: k.Kind}
}

// Is reports whether the key is of a kind, written as "Kind.group" or, in the core group, "Kind".
func (k ObjectKey) Is(kinds ...string) bool {
	for _, kind := range kinds {
		if k.GroupKind() == schema.ParseGroupKind(kind) {
			return true
		}
	}
	return false
}

// Compare orders keys by group, kind, namespace and name.
func (k ObjectKey) Compare(other ObjectKey) int {
	return cmp.Or(
		cmp.Compare(k.Group, other.Group),
		cmp.Compare(k.Kind, other.Kind),
		cmp.Compare(k.Namespace, other.Namespace),
		cmp.Compare(k.Name, other.Name),
	)
}

// Kinds that get special treatment, in the form that ObjectKey.Is takes.
const (
	KindNamespace   = "Namespace"
	KindCRD         = "CustomResourceDefinition.apiextensions.k8s.io"
	KindVolume      = "PersistentVolume"
	KindVolumeClaim = "PersistentVolumeClaim"
	KindJob         = "Job.batch"
)

// HoldsData reports whether deleting the object could take users' data with it.
func (k ObjectKey) HoldsData() bool {
	return k.Is(KindCRD, KindNamespace, KindVolume, KindVolumeClaim)
}
