package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The kinds that a source can have. The last three are Flux's.
const (
	KindConfigMap     = "ConfigMap"
	KindSecret        = "Secret"
	KindGitRepository = "GitRepository"
	KindOCIRepository = "OCIRepository"
	KindBucket        = "Bucket"
)

// PolicyRef names a source of plain YAML or JSON.
type PolicyRef struct {
	SourceRef  `json:",inline"`
	RefOptions `json:",inline"`
}

// KustomizationRef names a source to build with Kustomize.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.git) && has(self.git.template) && self.git.template) && !(has(self.remoteURL) && has(self.remoteURL.template) && self.remoteURL.template)",message="template is for policyRefs; give values to make the built objects templates"
type KustomizationRef struct {
	SourceRef  `json:",inline"`
	RefOptions `json:",inline"`

	// Components to add to the kustomization, relative to path. Each is a template.
	// +listType=atomic
	// +optional
	Components []string `json:"components,omitempty"`
	// The namespace of every namespaced object, whatever the build says.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`
	// If there are any values, each built object is a template over them, as in
	// {{ .Region }}. The values are themselves templates.
	// +optional
	Values map[string]string `json:"values,omitempty"`
	// More values, one a key. Templated sources override inline values, and plain ones override both.
	// +listType=atomic
	// +optional
	ValuesFrom []ValueFrom `json:"valuesFrom,omitempty"`
}

// DeploymentType says which cluster a source's objects go to.
// +kubebuilder:validation:Enum=Remote;Local
type DeploymentType string

// The deployment types.
const (
	DeployRemote DeploymentType = "Remote"
	DeployLocal  DeploymentType = "Local"
)

// SourceRef says where content comes from: an object on the hub, a URL, or a Git repository.
//
// +kubebuilder:validation:XValidation:rule="[has(self.kind), has(self.remoteURL), has(self.git)].filter(given, given).size() == 1",message="give exactly one of kind, remoteURL and git"
// +kubebuilder:validation:XValidation:rule="!has(self.kind) || has(self.name)",message="a source with a kind needs a name"
type SourceRef struct {
	// The kind of an object on the hub: a ConfigMap, a Secret, or one of Flux's sources.
	// +kubebuilder:validation:Enum=ConfigMap;Secret;GitRepository;OCIRepository;Bucket
	// +optional
	Kind string `json:"kind,omitempty"`
	// That object's name. It is a name template.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Name string `json:"name,omitempty"`
	// That object's namespace; without it, that of each cluster. It is a name template.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// A file, archive or OCI artifact to download.
	// +optional
	RemoteURL *RemoteURL `json:"remoteURL,omitempty"`
	// A Git repository to fetch.
	// +optional
	Git *GitSource `json:"git,omitempty"`
	// A folder or file inside the source; without it, the root. It is a template.
	// In policyRefs, a ConfigMap or Secret is always read whole.
	// +optional
	Path string `json:"path,omitempty"`
	// Remote delivers to each matching cluster. Local delivers, for each matching
	// cluster, to the management cluster, ahead of the remote content.
	// +kubebuilder:default=Remote
	// +optional
	DeploymentType DeploymentType `json:"deploymentType,omitempty"`
}

// SecretRef names a Secret on the hub.
type SecretRef struct {
	// The Secret's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The Secret's namespace; without it, that of each cluster.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// Polling says how a remote source is fetched and read.
type Polling struct {
	// How often to look for a change.
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$`
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`
	// Makes every file of a policyRefs source a template.
	// +optional
	Template bool `json:"template,omitempty"`
}

// Transport loosens the checks on a connection.
type Transport struct {
	// Accepts any server certificate.
	// +optional
	InsecureSkipTLSVerify bool `json:"insecureSkipTLSVerify,omitempty"`
	// Speaks to an OCI registry without TLS.
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`
}

// RemoteURL is content to download: YAML or JSON, which may be gzipped, or a tar archive.
type RemoteURL struct {
	// An http://, https:// or oci:// address.
	// +kubebuilder:validation:Pattern=`^(https?|oci)://.+`
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`
	// A Secret with token, or username and password, and optionally caFile.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	Polling   `json:",inline"`
	Transport `json:",inline"`
}

// GitSource is a Git repository that the hub fetches itself.
type GitSource struct {
	// An https://, http://, ssh:// or user@host:path address.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`
	// A branch, a tag, a full reference or a full commit hash; without it, the default branch.
	// +optional
	Ref string `json:"ref,omitempty"`
	// A Secret with, for HTTPS, token, or username and password, and optionally
	// caFile; or, for SSH, identity and known_hosts.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`

	Polling `json:",inline"`
}

// ValueFrom names a ConfigMap or Secret on the hub. Its content is a template
// if it is annotated mooring.dev/template.
type ValueFrom struct {
	// The object's kind.
	// +kubebuilder:validation:Enum=ConfigMap;Secret
	Kind string `json:"kind"`
	// The object's name. It is a name template.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The object's namespace; without it, that of each cluster. It is a name template.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Treats a missing object as an empty one, not as an error.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// Patch changes objects after they are rendered.
type Patch struct {
	// A strategic merge patch or a JSON 6902 patch, in YAML or JSON. It is a template.
	// +kubebuilder:validation:MinLength=1
	Patch string `json:"patch"`
	// The objects to patch. Without it, a strategic merge patch goes to the object that it names.
	// +optional
	Target *Target `json:"target,omitempty"`
}

// TemplateResourceRef makes an object on the hub available to templates. A change to it renders them again.
type TemplateResourceRef struct {
	// The name under which templates find it, in .MgmtResources and getResource.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Identifier string `json:"identifier"`
	// The object.
	Resource ResourceRef `json:"resource"`
	// Leaves the identifier out if the object is missing, where that is otherwise an error.
	// +optional
	Optional bool `json:"optional,omitempty"`
	// Hides the object's status, so that changes to it render nothing.
	// +optional
	IgnoreStatusChanges bool `json:"ignoreStatusChanges,omitempty"`
	// Dotted paths, such as data.region. Templates see only these, and only their changes count.
	// +listType=atomic
	// +optional
	WatchFields []string `json:"watchFields,omitempty"`
}

// ResourceRef names an object of any kind on the hub.
type ResourceRef struct {
	// The object's API version.
	// +kubebuilder:default=v1
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`
	// The object's kind.
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// The object's name. It is a name template.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// The object's namespace, if its kind has one; without it, that of each cluster. It is a name template.
	// +optional
	Namespace string `json:"namespace,omitempty"`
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
