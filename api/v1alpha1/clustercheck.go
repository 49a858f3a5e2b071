package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterCheck is a condition over a set of objects in a workload cluster.
// A check that errors or names an unknown kind does not pass.
type ClusterCheck struct {
	// Names the check in status.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The objects that the condition gets.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	ResourceSelectors []ResourceSelector `json:"resourceSelectors"`
	// Lua 5.1 that defines evaluate(). It gets the objects as the global
	// resources, and returns {pass=bool, message=string}; result stands for pass too.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	Condition string `json:"condition"`
}

// ResourceSelector selects the objects of one kind that meet all of its requirements.
type ResourceSelector struct {
	// The API group of the objects; empty for the core group.
	// +optional
	Group string `json:"group,omitempty"`
	// The API version of the objects.
	// +kubebuilder:validation:MinLength=1
	Version string `json:"version"`
	// The kind of the objects.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// The namespace of the objects. Without it, all namespaces.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Narrows the objects by name.
	// +optional
	Name string `json:"name,omitempty"`
	// Narrows the objects by label.
	// +listType=atomic
	// +optional
	LabelFilters []LabelFilter `json:"labelFilters,omitempty"`
	// Narrows the objects by label, in Kubernetes' own form.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Lua 5.1 that defines evaluate(). It gets an object as the global obj, and returns {matching=bool}.
	// +kubebuilder:validation:MaxLength=65536
	// +optional
	Evaluate string `json:"evaluate,omitempty"`
	// CEL rules over the variable resource. One true rule selects an object.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	// +optional
	EvaluateCEL []CELRule `json:"evaluateCEL,omitempty"`
}
