package v1alpha1

// Check is a condition over objects in the workload cluster. Every selected
// object must pass. When none is selected, a deploy check fails and a delete
// check passes. A check that errors or names an unknown kind does not pass.
type Check struct {
	// Names the check in status.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The sort of content that the check holds back. Without it, or if the profile has none of that sort, all content.
	// +kubebuilder:validation:Enum=Resources;Helm;Kustomize
	// +optional
	FeatureID string `json:"featureID,omitempty"`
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
	// Narrows the objects by label.
	// +listType=atomic
	// +optional
	LabelFilters []LabelFilter `json:"labelFilters,omitempty"`
	// Lua 5.1 that defines evaluate(). It gets the object as its argument and
	// as the global obj, and returns {healthy=bool, message=string}.
	// +kubebuilder:validation:MaxLength=65536
	// +optional
	Script string `json:"script,omitempty"`
	// CEL rules over the variable resource. One true rule is enough. With a script, both must pass.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	// +optional
	EvaluateCEL []CELRule `json:"evaluateCEL,omitempty"`

	// Mooring cannot run a Job as a check, and refuses a profile that asks for it.
	// +kubebuilder:validation:XValidation:rule="false",message="Mooring cannot run a Job as a check; deliver the Job, and depend on it"
	// +optional
	JobCheck *Unsupported `json:"jobCheck,omitempty"`
	// Mooring cannot query metrics, and refuses a profile that asks for it.
	// +kubebuilder:validation:XValidation:rule="false",message="Mooring cannot query metrics; check objects with script or evaluateCEL"
	// +optional
	MetricSource *Unsupported `json:"metricSource,omitempty"`
	// Refused, like metricSource.
	// +listType=atomic
	// +kubebuilder:validation:XValidation:rule="size(self) == 0",message="Mooring cannot query metrics; check objects with script or evaluateCEL"
	// +optional
	MetricQueries []Unsupported `json:"metricQueries,omitempty"`
}

// LabelOperation compares a label with a value.
// +kubebuilder:validation:Enum=Equal;Different;Has;DoesNotHave
type LabelOperation string

// The label operations.
const (
	LabelEqual       LabelOperation = "Equal"
	LabelDifferent   LabelOperation = "Different"
	LabelHas         LabelOperation = "Has"
	LabelDoesNotHave LabelOperation = "DoesNotHave"
)

// LabelFilter is one requirement on a label.
type LabelFilter struct {
	// The label's key.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
	// How the label is compared.
	Operation LabelOperation `json:"operation"`
	// The value, for Equal and Different.
	// +optional
	Value string `json:"value,omitempty"`
}

// CELRule is one named CEL expression.
type CELRule struct {
	// Names the rule in status.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// An expression that yields a boolean.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16384
	Rule string `json:"rule"`
}
