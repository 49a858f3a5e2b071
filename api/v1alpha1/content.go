package v1alpha1

// The kinds that a source can have.
const (
	KindConfigMap = "ConfigMap"
	KindSecret    = "Secret"
)

// PolicyRef names a source of plain YAML or JSON.
type PolicyRef struct {
	// The source's kind. Each of its values holds any number of documents.
	// +kubebuilder:validation:Enum=ConfigMap;Secret
	Kind string `json:"kind"`
	// The source's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The source's namespace on the hub. Without it, that of each cluster.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`

	RefOptions `json:",inline"`
}

// RefOptions says how the objects of one source are treated.
type RefOptions struct {
	// Treats a missing source as an empty one, not as an error.
	// +optional
	Optional bool `json:"optional,omitempty"`
	// Prunes without approval when the source renders nothing.
	// +optional
	AllowEmpty bool `json:"allowEmpty,omitempty"`
	// Waits for a missing namespace instead of creating it.
	// +optional
	SkipNamespaceCreation bool `json:"skipNamespaceCreation,omitempty"`
	// Deletes and recreates an object when an immutable field changes.
	// CRDs, Namespaces and volumes are never recreated.
	// +optional
	Force bool `json:"force,omitempty"`
	// Settles which source of this profile provides an object that several declare: the lower wins.
	// +kubebuilder:default=100
	// +kubebuilder:validation:Minimum=1
	// +optional
	Tier int32 `json:"tier,omitempty"`
}
