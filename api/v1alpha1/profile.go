package v1alpha1

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Profile is a tenant's ClusterProfile. It matches only the clusters of its
// own namespace, and acts with the rights of a ServiceAccount.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=prof,categories=mooring
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 56",message="the name is used in a label value, so it may have at most 56 characters"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters.matched`
// +kubebuilder:printcolumn:name="Drifted",type=integer,JSONPath=`.status.clusters.drifted`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Profile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to deliver, where, and how.
	Spec ProfileSpec `json:"spec"`
	// How the profile stands across the clusters of its namespace.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status ProfileStatus `json:"status,omitzero"`
}

// ProfileList is a list of Profiles.
// +kubebuilder:object:root=true
type ProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Profile `json:"items"`
}

// The two kinds of profile.
const (
	KindClusterProfile = "ClusterProfile"
	KindProfile        = "Profile"
)

// tenantPrefix starts the ID of a Profile. No ClusterProfile may have such a name.
const tenantPrefix = "tenant."

// AnyProfile is a profile of either kind. It is a Profile if it has a namespace.
// +kubebuilder:object:generate=false
type AnyProfile = ClusterProfile

// Any returns the same object, for code that serves both kinds.
func (p *Profile) Any() *AnyProfile { return (*AnyProfile)(p) }

// ProfileKind returns the kind of the profile with that key.
func ProfileKind(key types.NamespacedName) string {
	if key.Namespace == "" {
		return KindClusterProfile
	}
	return KindProfile
}

// ProfileID returns the name that a profile of either kind goes by in a workload cluster.
func ProfileID(key types.NamespacedName) string {
	if key.Namespace == "" {
		return key.Name
	}
	return tenantPrefix + key.Name
}

// ProfileKeyOf undoes ProfileID, for a cluster that is registered in the given namespace.
func ProfileKeyOf(id, clusterNamespace string) types.NamespacedName {
	if name, isTenant := strings.CutPrefix(id, tenantPrefix); isTenant {
		return types.NamespacedName{Namespace: clusterNamespace, Name: name}
	}
	return types.NamespacedName{Name: id}
}

// IsTenantID reports whether an ID is that of a Profile.
func IsTenantID(id string) bool { return strings.HasPrefix(id, tenantPrefix) }

// ProfileKey names the summary's profile. It has a namespace if that is a Profile.
func (s *ClusterSummary) ProfileKey() types.NamespacedName {
	if s.Spec.ProfileKind == KindProfile {
		return types.NamespacedName{Namespace: s.Namespace, Name: s.Spec.Profile}
	}
	return types.NamespacedName{Name: s.Spec.Profile}
}

// ClusterKey names the summary's cluster.
func (s *ClusterSummary) ClusterKey() types.NamespacedName {
	return types.NamespacedName{Namespace: s.Namespace, Name: s.Spec.Cluster}
}
