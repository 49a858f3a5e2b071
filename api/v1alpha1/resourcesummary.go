package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ResourceSummary lives in a workload cluster. Its spec, written by the hub,
// is a part of one profile's inventory; its status is the agent's report.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=rsum,categories=mooring
// +kubebuilder:printcolumn:name="Profile",type=string,JSONPath=`.spec.profile`
// +kubebuilder:printcolumn:name="Generation",type=integer,JSONPath=`.metadata.generation`
// +kubebuilder:printcolumn:name="Acknowledged",type=integer,JSONPath=`.status.observedGeneration`
// +kubebuilder:printcolumn:name="Drifted",type=string,JSONPath=`.status.drifted[*].object.name`
// +kubebuilder:printcolumn:name="Unhealthy",type=string,JSONPath=`.status.unhealthy[*].object.name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ResourceSummary struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The inventory, written by the hub.
	Spec ResourceSummarySpec `json:"spec"`
	// The report, written by the agent.
	// +optional
	Status ResourceSummaryStatus `json:"status,omitzero"`
}

// ResourceSummarySpec is a part of one profile's inventory.
type ResourceSummarySpec struct {
	// The profile that owns the objects.
	Profile string `json:"profile"`
	// One line an object: group/version/resource/kind/namespace/name, then,
	// as a URL query, its UID, fingerprint and state.
	// +listType=atomic
	// +optional
	Objects []string `json:"objects,omitempty"`
}

// ResourceSummaryStatus is the agent's report on a part of an inventory.
type ResourceSummaryStatus struct {
	// The generation of the spec that the agent has caught up with.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Objects that no longer match their entries. The hub confirms each against the live object.
	// +listType=atomic
	// +optional
	Drifted []DriftNotice `json:"drifted,omitempty"`
	// Objects that are not healthy.
	// +listType=atomic
	// +optional
	Unhealthy []HealthNotice `json:"unhealthy,omitempty"`
	// Resources that the agent cannot watch, each with the error.
	// +listType=atomic
	// +optional
	Unwatched []string `json:"unwatched,omitempty"`
}

// DriftNotice tells the hub to look at an object.
type DriftNotice struct {
	// The object.
	Object ObjectKey `json:"object"`
	// The resourceVersion in the entry that the object was compared with. The
	// notice is void once the entry has another.
	// +optional
	Baseline string `json:"baseline,omitempty"`
	// The resourceVersion that the object then had, unless it was gone.
	// +optional
	SeenAt string `json:"seenAt,omitempty"`

	// Modified, Deleted or Recreated.
	Change Change `json:"change"`
	// The field manager whose entry changed along with the object, if the agent saw one.
	// +optional
	Manager string `json:"manager,omitempty"`
	// The health that a deleted object last had, if the agent saw it.
	// +optional
	LastHealth HealthState `json:"lastHealth,omitempty"`
	// When the agent noticed.
	DetectedAt metav1.MicroTime `json:"detectedAt"`
}

// HealthState says whether an object does its job.
type HealthState string

// The health states.
const (
	Healthy     HealthState = "Healthy"
	Progressing HealthState = "Progressing"
	Failed      HealthState = "Failed"
	Missing     HealthState = "Missing"
)

// HealthNotice says why an object is not healthy.
type HealthNotice struct {
	// The object.
	Object ObjectKey `json:"object"`
	// Progressing, Failed or Missing.
	State HealthState `json:"state"`
	// What the object's status says.
	// +optional
	Message string `json:"message,omitempty"`
}

// ResourceSummaryList is a list of ResourceSummaries.
// +kubebuilder:object:root=true
type ResourceSummaryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ResourceSummary `json:"items"`
}
