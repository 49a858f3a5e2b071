package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DebuggingConfigurationName is the name of the one DebuggingConfiguration in a cluster.
const DebuggingConfigurationName = "default"

// DebuggingConfiguration changes the log verbosity of the hub or the agents
// in the cluster where it is created, without a restart.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=mooring
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'default'",message="the name must be default"
// +kubebuilder:printcolumn:name="Hub",type=integer,JSONPath=`.spec.hub`
// +kubebuilder:printcolumn:name="Agent",type=integer,JSONPath=`.spec.agent`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DebuggingConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The verbosity of each component.
	Spec DebuggingConfigurationSpec `json:"spec"`
}

// Verbosity runs from 0, which logs changes and errors, to 5. Level 1 adds
// each decision. No level logs the contents of objects.
// +kubebuilder:validation:Minimum=0
// +kubebuilder:validation:Maximum=5
type Verbosity int32

// DebuggingConfigurationSpec holds the verbosity of each component.
type DebuggingConfigurationSpec struct {
	// The verbosity of the hub, and of the agents that run inside it, from 0 to 5.
	// +optional
	Hub Verbosity `json:"hub,omitempty"`
	// The verbosity of agents that run in this cluster, from 0 to 5.
	// +optional
	Agent Verbosity `json:"agent,omitempty"`
}

// DebuggingConfigurationList is a list of DebuggingConfigurations.
// +kubebuilder:object:root=true
type DebuggingConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DebuggingConfiguration `json:"items"`
}
