package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// HelmChartAction says whether a release is wanted.
// +kubebuilder:validation:Enum=Install;Uninstall
type HelmChartAction string

// The actions.
const (
	HelmInstall   HelmChartAction = "Install"
	HelmUninstall HelmChartAction = "Uninstall"
)

// HelmChart is one Helm release. Its addresses, names, version and values are templates.
//
// +kubebuilder:validation:XValidation:rule="has(self.repositoryURL) != has(self.git)",message="give exactly one of repositoryURL and git"
type HelmChart struct {
	// A chart repository (http:// or https://), an OCI registry (oci://), or a
	// chart inside one of Flux's sources: gitrepository://namespace/name/path,
	// and likewise ocirepository:// and bucket://.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	RepositoryURL string `json:"repositoryURL,omitempty"`
	// A Git repository that holds the chart, in the folder that chartName gives.
	// +optional
	Git *GitSource `json:"git,omitempty"`
	// A name for the repository, which chartName may carry as a prefix.
	// +optional
	RepositoryName string `json:"repositoryName,omitempty"`
	// The chart's name in its repository or registry.
	// +optional
	ChartName string `json:"chartName,omitempty"`
	// The chart's version, or a range such as 1.2.x. Required for a repository or registry.
	// +optional
	ChartVersion string `json:"chartVersion,omitempty"`

	// The release's name.
	// +kubebuilder:validation:MinLength=1
	ReleaseName string `json:"releaseName"`
	// The release's namespace.
	// +kubebuilder:validation:MinLength=1
	ReleaseNamespace string `json:"releaseNamespace"`

	// The chart's values, in YAML.
	// +optional
	Values string `json:"values,omitempty"`
	// More values. Plain sources override the inline values, and templated ones override both.
	// +listType=atomic
	// +optional
	ValuesFrom []ValueFrom `json:"valuesFrom,omitempty"`

	// Install keeps the release installed. Uninstall makes sure that it is not.
	// +kubebuilder:default=Install
	// +optional
	HelmChartAction HelmChartAction `json:"helmChartAction,omitempty"`
	// How to reach the repository or registry.
	// +optional
	RegistryCredentialsConfig *RegistryCredentialsConfig `json:"registryCredentialsConfig,omitempty"`
	// Refuses a chart that is not signed by a key in a keyring.
	// +optional
	ProvenanceVerification *ProvenanceVerification `json:"provenanceVerification,omitempty"`
	// Mooring cannot verify cosign signatures, and refuses a profile that asks for it.
	// +kubebuilder:validation:XValidation:rule="false",message="Mooring cannot verify cosign signatures; use provenanceVerification, or verify in a Flux OCIRepository"
	// +optional
	SignatureVerification *Unsupported `json:"signatureVerification,omitempty"`
	// As the flags of the Helm CLI.
	// +kubebuilder:default={}
	// +optional
	Options HelmOptions `json:"options,omitzero"`
}

// Unsupported stands for a safeguard that Mooring lacks. It is in the schema
// only to be refused: a lenient client would drop an unknown field silently.
// +kubebuilder:pruning:PreserveUnknownFields
type Unsupported struct{}

// RegistryCredentialsConfig says how to reach a chart repository or registry.
type RegistryCredentialsConfig struct {
	// A Secret with a Docker config, or with username and password.
	// +optional
	Credentials *SecretRef `json:"credentials,omitempty"`
	// The key of the Docker config in that Secret; without it, .dockerconfigjson or config.json.
	// +optional
	Key string `json:"key,omitempty"`
	// A Secret with the server's certificate authority under ca.crt.
	// +optional
	CA *SecretRef `json:"ca,omitempty"`

	Transport `json:",inline"`
}

// ProvenanceVerification checks a chart against its .prov file.
type ProvenanceVerification struct {
	// A Secret with the public keys under keyring.gpg.
	KeyringSecretRef SecretRef `json:"keyringSecretRef"`
}

// PostRenderStrategy says whether patches see a chart's hooks.
// +kubebuilder:validation:Enum=combined;separate;nohooks
type PostRenderStrategy string

// PostRenderNoHooks keeps patches away from hooks.
const PostRenderNoHooks PostRenderStrategy = "nohooks"

// HelmOptions are the flags of the Helm CLI.
type HelmOptions struct {
	// Leaves out the chart's crds/ folder.
	// +optional
	SkipCRDs bool `json:"skipCRDs,omitempty"`
	// Does not check the values against the chart's schema.
	// +optional
	SkipSchemaValidation bool `json:"skipSchemaValidation,omitempty"`
	// Holds the post hooks, and the next chart, until the release's objects are healthy.
	// +optional
	Wait bool `json:"wait,omitempty"`
	// Makes wait cover Jobs too.
	// +optional
	WaitForJobs bool `json:"waitForJobs,omitempty"`
	// How long each hook, and the wait, may take before the release counts as failed.
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$`
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// Runs no hooks at all.
	// +optional
	DisableHooks bool `json:"disableHooks,omitempty"`
	// Always in effect: objects are validated by the API server alone.
	// +optional
	DisableOpenAPIValidation bool `json:"disableOpenAPIValidation,omitempty"`
	// Implies wait. Undoes a failed install or upgrade, and does not try it again until its input changes.
	// +optional
	Atomic bool `json:"atomic,omitempty"`
	// Downloads the dependencies that the chart lists and does not contain.
	// +optional
	DependencyUpdate bool `json:"dependencyUpdate,omitempty"`
	// Sends the repository's credentials to other hosts that its index names.
	// +optional
	PassCredentialsAll bool `json:"passCredentialsAll,omitempty"`
	// Always in effect: a chart is downloaded once for the whole fleet.
	// +optional
	EnableClientCache bool `json:"enableClientCache,omitempty"`
	// Runs the test hooks after each install or upgrade. They must pass.
	// +optional
	RunTests bool `json:"runTests,omitempty"`
	// The description that `helm history` shows.
	// +optional
	Description string `json:"description,omitempty"`
	// Labels for the release's records.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
	// With nohooks, patches and extra metadata leave the hooks alone. Otherwise they cover them.
	// +optional
	PostRenderStrategy PostRenderStrategy `json:"postRenderStrategy,omitempty"`

	// Options for the first install.
	// +kubebuilder:default={}
	// +optional
	InstallOptions HelmInstallOptions `json:"installOptions,omitzero"`
	// Options for upgrades.
	// +kubebuilder:default={}
	// +optional
	UpgradeOptions HelmUpgradeOptions `json:"upgradeOptions,omitzero"`
	// Options for the removal.
	// +optional
	UninstallOptions HelmUninstallOptions `json:"uninstallOptions,omitzero"`
}

// HelmInstallOptions are the flags of `helm install`.
type HelmInstallOptions struct {
	// Creates missing namespaces.
	// +kubebuilder:default=true
	// +optional
	CreateNamespace *bool `json:"createNamespace,omitempty"`
	// Reuses the name of an uninstalled release whose history was kept.
	// +kubebuilder:default=true
	// +optional
	Replace *bool `json:"replace,omitempty"`
	// Runs no install hooks.
	// +optional
	DisableHooks bool `json:"disableHooks,omitempty"`
	// Adopts an existing release and existing objects, as the profile's takeOwnership does, for this chart alone.
	// +optional
	TakeOwnership bool `json:"takeOwnership,omitempty"`
	// After this many failures of its hooks in a row, a release that was never deployed starts again from its first hook.
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=1
	// +optional
	RecoverAfterConsecutiveFailures int32 `json:"recoverAfterConsecutiveFailures,omitempty"`
}

// HelmUpgradeOptions are the flags of `helm upgrade`.
type HelmUpgradeOptions struct {
	// Deletes and recreates an object when an immutable field changes.
	// +optional
	Force bool `json:"force,omitempty"`
	// Uses only the chart's and the profile's values. That is the default, and overrides the next two.
	// +optional
	ResetValues bool `json:"resetValues,omitempty"`
	// Starts from the last release's values and its chart's defaults.
	// +optional
	ReuseValues bool `json:"reuseValues,omitempty"`
	// Starts from the last release's values and the new chart's defaults.
	// +optional
	ResetThenReuseValues bool `json:"resetThenReuseValues,omitempty"`
	// Has no effect, in Sveltos or here: Helm 4 restarts no pods of its own accord. See the profile's reloader.
	// +optional
	Recreate bool `json:"recreate,omitempty"`
	// Deletes the objects that a failed upgrade added, and does not try it again until its input changes.
	// +optional
	CleanupOnFail bool `json:"cleanupOnFail,omitempty"`
	// Keeps the notes of subcharts too.
	// +optional
	SubNotes bool `json:"subNotes,omitempty"`
	// Runs no upgrade hooks.
	// +optional
	DisableHooks bool `json:"disableHooks,omitempty"`
	// The same as installOptions.takeOwnership.
	// +optional
	TakeOwnership bool `json:"takeOwnership,omitempty"`
	// How many of the release's revisions are kept; 0 for all.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxHistory *int32 `json:"maxHistory,omitempty"`
	// Keeps the CRDs in crds/ up to date. If false, they are only created.
	// +kubebuilder:default=true
	// +optional
	UpgradeCRDs *bool `json:"upgradeCRDs,omitempty"`
}

// HelmUninstallOptions are the flags of `helm uninstall`.
type HelmUninstallOptions struct {
	// Leaves the release's records, marked as uninstalled.
	// +optional
	KeepHistory bool `json:"keepHistory,omitempty"`
	// Runs no delete hooks.
	// +optional
	DisableHooks bool `json:"disableHooks,omitempty"`
	// What becomes of the dependants of deleted objects. The default is background.
	// +kubebuilder:validation:Enum=orphan;foreground;background
	// +optional
	DeletionPropagation string `json:"deletionPropagation,omitempty"`
}
