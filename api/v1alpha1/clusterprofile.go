package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ClusterProfile says which add-ons go to which clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=cprof,categories=mooring
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name is used as a label value, so it may have at most 63 characters"
// +kubebuilder:validation:XValidation:rule="!self.metadata.name.startsWith('tenant.')",message="names that start with \"tenant.\" are kept for Profiles"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.serviceAccountName)",message="only a Profile has a serviceAccountName; a ClusterProfile acts with the hub's rights"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters.matched`
// +kubebuilder:printcolumn:name="Drifted",type=integer,JSONPath=`.status.clusters.drifted`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterProfile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// What to deliver, where, and how.
	Spec ProfileSpec `json:"spec"`
	// How the profile stands across the fleet.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status ProfileStatus `json:"status,omitzero"`
}

// SyncMode says when a profile is applied.
// +kubebuilder:validation:Enum=ContinuousWithDriftDetection;ContinuousWithDriftReport;Continuous;OneTime;DryRun
type SyncMode string

// The sync modes.
const (
	SyncDriftDetection SyncMode = "ContinuousWithDriftDetection"
	SyncDriftReport    SyncMode = "ContinuousWithDriftReport"
	SyncContinuous     SyncMode = "Continuous"
	SyncOneTime        SyncMode = "OneTime"
	SyncDryRun         SyncMode = "DryRun"
)

// WatchesDrift reports whether the mode takes note of drift between revisions.
func (m SyncMode) WatchesDrift() bool {
	return m == SyncDriftDetection || m == SyncDriftReport
}

// StopMatchingBehavior says what becomes of add-ons on a cluster that a profile leaves.
// +kubebuilder:validation:Enum=WithdrawPolicies;LeavePolicies
type StopMatchingBehavior string

// The behaviours.
const (
	WithdrawPolicies StopMatchingBehavior = "WithdrawPolicies"
	LeavePolicies    StopMatchingBehavior = "LeavePolicies"
)

// ProfileSpec says what to deliver, where, and how.
type ProfileSpec struct {
	// Selects WorkloadClusters by label: in every namespace or, for a Profile, in its own. An empty selector matches nothing.
	// +optional
	ClusterSelector metav1.LabelSelector `json:"clusterSelector,omitzero"`
	// Clusters that match whatever their labels.
	// +listType=atomic
	// +optional
	ClusterRefs []ClusterRef `json:"clusterRefs,omitempty"`
	// Mooring has no cluster sets, and refuses a profile that names one.
	// +listType=atomic
	// +kubebuilder:validation:XValidation:rule="size(self) == 0",message="Mooring has no cluster sets; use clusterSelector or clusterRefs"
	// +optional
	SetRefs []string `json:"setRefs,omitempty"`

	// ContinuousWithDriftDetection applies every change and repairs drift.
	// ContinuousWithDriftReport applies every change and only reports drift.
	// Continuous applies every change and leaves drift until the next one.
	// OneTime stops after the first complete apply on each cluster.
	// DryRun writes nothing to the clusters and stores a preview.
	// +kubebuilder:default=ContinuousWithDriftDetection
	// +optional
	SyncMode SyncMode `json:"syncMode,omitempty"`
	// Whether add-ons are deleted or left in place when a cluster stops
	// matching or the profile is deleted.
	// +kubebuilder:default=WithdrawPolicies
	// +optional
	StopMatchingBehavior StopMatchingBehavior `json:"stopMatchingBehavior,omitempty"`
	// How long a cluster that stops matching keeps its add-ons, so that a slip can be corrected.
	// +kubebuilder:default="30s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4})$`
	// +optional
	WithdrawalDelay *metav1.Duration `json:"withdrawalDelay,omitempty"`

	// Stops every write for this profile: rollouts, repairs and withdrawals. It catches up when it is resumed.
	// +optional
	Paused bool `json:"paused,omitempty"`
	// When changes may start. A cluster's own window must be open too.
	// +optional
	ActiveWindow *ActiveWindow `json:"activeWindow,omitempty"`
	// Profiles of the same kind and namespace that must be Ready on a cluster before this one changes
	// there. They are delivered wherever this one is, and removed after it.
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	// +optional
	DependsOn []string `json:"dependsOn,omitempty"`
	// How many clusters take a change at once: a number, or a percentage that is rounded up. Without it, or with 0, all do.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^(100|[0-9]{1,2})%$`
	// +kubebuilder:validation:XValidation:rule="type(self) != int || self >= 0 && self <= 1000000",message="must be from 0 to 1000000"
	// +optional
	MaxUpdate *intstr.IntOrString `json:"maxUpdate,omitempty"`
	// Stages, deadlines and automatic rollback.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`
	// For a Profile only: the ServiceAccount, in the Profile's namespace, whose rights it
	// has in each workload cluster and on the hub. Without it, the one named default.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// Settles which profile gets an object that several declare: the lower
	// tier wins, and a tie stays with the holder.
	// +kubebuilder:default=100
	// +kubebuilder:validation:Minimum=1
	// +optional
	Tier int32 `json:"tier,omitempty"`
	// Adopts objects that exist already and belong to no profile. Without it they are conflicts.
	// +optional
	TakeOwnership bool `json:"takeOwnership,omitempty"`
	// Goes on to later objects when one is held by someone else. The profile is still not Ready.
	// +optional
	ContinueOnConflict bool `json:"continueOnConflict,omitempty"`
	// Goes on to later objects when one fails. The profile is still not Ready, and nothing is pruned.
	// +optional
	ContinueOnError bool `json:"continueOnError,omitempty"`
	// Stops trying an object after this many failures in a row, until the
	// input changes. Without it the hub keeps trying, ever more slowly.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxConsecutiveFailures int32 `json:"maxConsecutiveFailures,omitempty"`
	// Rolls the Deployments, StatefulSets and DaemonSets of this profile when
	// a ConfigMap or Secret of this profile that they use changes.
	// +optional
	Reloader bool `json:"reloader,omitempty"`

	// Sources of plain YAML or JSON.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	// +optional
	PolicyRefs []PolicyRef `json:"policyRefs,omitempty"`
	// Sources to build with Kustomize.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	// +optional
	KustomizationRefs []KustomizationRef `json:"kustomizationRefs,omitempty"`
	// Helm releases, installed in this order and removed in reverse.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=200
	// +optional
	HelmCharts []HelmChart `json:"helmCharts,omitempty"`

	// Objects on the hub that templates may read.
	// +listType=map
	// +listMapKey=identifier
	// +kubebuilder:validation:MaxItems=200
	// +optional
	TemplateResourceRefs []TemplateResourceRef `json:"templateResourceRefs,omitempty"`
	// Applied, in order, to the objects of all three sorts of content.
	// +listType=atomic
	// +optional
	Patches []Patch `json:"patches,omitempty"`
	// More patches: each value of each object is one {patch, target}. They follow
	// the inline patches, those of templated sources first.
	// +listType=atomic
	// +optional
	PatchesFrom []ValueFrom `json:"patchesFrom,omitempty"`
	// Set on the top-level metadata of every object.
	// +optional
	ExtraLabels map[string]string `json:"extraLabels,omitempty"`
	// Set on the top-level metadata of every object.
	// +optional
	ExtraAnnotations map[string]string `json:"extraAnnotations,omitempty"`

	// Fields that are set when an object is created and then left to others.
	// +listType=atomic
	// +optional
	DriftExclusions []DriftExclusion `json:"driftExclusions,omitempty"`

	// Must pass before a revision is applied.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	PreDeployChecks []Check `json:"preDeployChecks,omitempty"`
	// Must pass, after a revision is applied, for it to be Ready.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	ValidateHealths []Check `json:"validateHealths,omitempty"`
	// Must pass before the profile is withdrawn from a cluster.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	PreDeleteChecks []Check `json:"preDeleteChecks,omitempty"`
	// Must pass, after the objects are gone, for a withdrawal to finish.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	// +optional
	PostDeleteChecks []Check `json:"postDeleteChecks,omitempty"`
}

// ClusterRef names a WorkloadCluster.
type ClusterRef struct {
	// The cluster's namespace.
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace"`
	// The cluster's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// May be given, as in an object reference. Clusters go by namespace and name, whatever their kind.
	// +optional
	Kind string `json:"kind,omitempty"`
	// May be given, as in an object reference.
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`
}

// DriftExclusion leaves some fields of some objects to others.
type DriftExclusion struct {
	// JSON pointers into the object, such as /spec/replicas.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:Pattern=`^/.+`
	Paths []string `json:"paths"`
	// The objects concerned. Without it, all of them.
	// +optional
	Target *Target `json:"target,omitempty"`
}

// Target selects objects of a profile. Every field that is set must match.
type Target struct {
	// A regular expression for the whole API group.
	// +optional
	Group string `json:"group,omitempty"`
	// A regular expression for the whole API version.
	// +optional
	Version string `json:"version,omitempty"`
	// A regular expression for the whole kind.
	// +optional
	Kind string `json:"kind,omitempty"`
	// A regular expression for the whole namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// A regular expression for the whole name.
	// +optional
	Name string `json:"name,omitempty"`
	// A label selector, written as for kubectl.
	// +optional
	LabelSelector string `json:"labelSelector,omitempty"`
	// A selector over annotations, written like a label selector.
	// +optional
	AnnotationSelector string `json:"annotationSelector,omitempty"`
}

// ProfileStatus says how a profile stands across the fleet. Its size does not grow with the fleet.
type ProfileStatus struct {
	// The generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Clusters by state.
	// +optional
	Clusters ClusterCounts `json:"clusters"`
	// Up to ten clusters that are not Ready, stalled ones first. Each ClusterSummary has the detail.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	NotReady []ClusterProblem `json:"notReady,omitempty"`
	// Up to ten revisions whose deletions, or whose entry into a stage, wait for a person. Approve one with
	// `mooring approve` or the annotation mooring.dev/approve.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	AwaitingApproval []string `json:"awaitingApproval,omitempty"`
	// How far the latest change has got.
	// +optional
	Rollout RolloutStatus `json:"rollout,omitzero"`
	// Ready, Reconciling, Stalled and Drifted.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ClusterCounts counts a profile's clusters by state.
type ClusterCounts struct {
	// Clusters that the profile selects.
	Matched int32 `json:"matched"`
	// Matched clusters on which the current revision is applied and healthy.
	Ready int32 `json:"ready"`
	// Clusters that need a change from a person.
	Stalled int32 `json:"stalled"`
	// Clusters with unrepaired drift.
	Drifted int32 `json:"drifted"`
	// Clusters that no longer match and still have the add-ons.
	Withdrawing int32 `json:"withdrawing"`
}

// ClusterProblem says why one cluster is not Ready.
type ClusterProblem struct {
	// The cluster, as namespace/name.
	Cluster string `json:"cluster"`
	// The reason of its ClusterSummary's Ready condition.
	Reason string `json:"reason"`
	// The message of that condition.
	Message string `json:"message"`
}

// ClusterProfileList is a list of ClusterProfiles.
// +kubebuilder:object:root=true
type ClusterProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterProfile `json:"items"`
}
