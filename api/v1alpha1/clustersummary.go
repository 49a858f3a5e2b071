package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterSummary shows one profile on one cluster. The hub writes it; deleting
// it withdraws nothing.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=csum,categories=mooring
// +kubebuilder:printcolumn:name="Profile",type=string,JSONPath=`.spec.profile`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Drifted",type=string,JSONPath=`.status.conditions[?(@.type=="Drifted")].status`
// +kubebuilder:printcolumn:name="Revision",type=string,JSONPath=`.status.revision`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterSummary struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The profile and the cluster.
	Spec ClusterSummarySpec `json:"spec"`
	// How the profile stands on the cluster.
	// +kubebuilder:default={observedGeneration:-1}
	// +optional
	Status ClusterSummaryStatus `json:"status,omitzero"`
}

// ClusterSummarySpec pairs a profile with a cluster.
type ClusterSummarySpec struct {
	// The profile's name.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	Profile string `json:"profile"`
	// Profile if it is one of this namespace. Otherwise it is a ClusterProfile.
	// +kubebuilder:validation:Enum=Profile
	// +optional
	ProfileKind string `json:"profileKind,omitempty"`
	// The name of the WorkloadCluster in this namespace.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed"
	Cluster string `json:"cluster"`
	// A hash of the selector and cluster refs under which the cluster last
	// matched. It tells an edit of the profile from a change of labels.
	// +optional
	MatchedBy string `json:"matchedBy,omitempty"`
	// Set once the profile is to leave the cluster.
	// +optional
	Withdrawal *Withdrawal `json:"withdrawal,omitempty"`
	// The revision that the rollout has let this cluster take up.
	// +optional
	Admitted string `json:"admitted,omitempty"`
	// A revision that was rolled back. While the input renders to it, the last healthy one is enforced.
	// +optional
	Rejected string `json:"rejected,omitempty"`
}

// Withdrawal tracks a profile's departure from a cluster.
type Withdrawal struct {
	// When the cluster stopped matching.
	Since metav1.MicroTime `json:"since"`
	// The revision that a person must approve first, if one edit withdrew from most clusters.
	// +optional
	HeldFor string `json:"heldFor,omitempty"`
	// Set when the delay has passed and a fresh read has confirmed the
	// departure. Until then the add-ons stay enforced.
	// +optional
	Ordered bool `json:"ordered,omitempty"`
}

// ClusterSummaryStatus says how a profile stands on a cluster.
type ClusterSummaryStatus struct {
	// The generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The generation of the profile that this status describes.
	// +optional
	ProfileGeneration int64 `json:"profileGeneration,omitempty"`
	// A hash of the inputs of the render that is being enforced.
	// +optional
	Revision string `json:"revision,omitempty"`
	// The revision of the content with deploymentType Local, for as long as the management cluster holds any.
	// +optional
	LocalRevision string `json:"localRevision,omitempty"`
	// The commit, digest or chart version of the first ten sources that have one.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Sources []SourceVersion `json:"sources,omitempty"`
	// Identifies the revision and the validateHealths that last passed together.
	// +optional
	Validated string `json:"validated,omitempty"`
	// Where the cluster stands in the rollout.
	// +optional
	Progress Progress `json:"progress,omitzero"`
	// Objects by state.
	// +optional
	Objects ObjectCounts `json:"objects"`
	// Up to ten objects that are failing, waiting or unhealthy, and why.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Pending []ObjectProblem `json:"pending,omitempty"`
	// Up to ten things that were put right in the source before it was applied.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Warnings []string `json:"warnings,omitempty"`
	// The last ten drifts, newest first.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	RecentDrift []Drift `json:"recentDrift,omitempty"`
	// Up to ten objects whose repair is suspended by mooring.dev/suspend-until.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Suspended []Suspension `json:"suspended,omitempty"`
	// The revision whose deletions wait for a person.
	// +optional
	AwaitingApproval string `json:"awaitingApproval,omitempty"`
	// What the revision would change, under syncMode DryRun.
	// +optional
	Preview *Preview `json:"preview,omitempty"`
	// Ready, Reconciling, Stalled and Drifted.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SourceVersion says which version of a source is being enforced.
type SourceVersion struct {
	// The source, as messages name it.
	Source string `json:"source"`
	// Its commit, digest or chart version.
	Version string `json:"version"`
}

// ObjectCounts counts a profile's objects on one cluster.
type ObjectCounts struct {
	// Objects in the revision.
	Desired int32 `json:"desired"`
	// Those that are applied.
	Applied int32 `json:"applied"`
	// Those that are applied and healthy.
	Healthy int32 `json:"healthy"`
	// Objects with unrepaired drift.
	Drifted int32 `json:"drifted"`
}

// ObjectProblem says why one object is not applied, healthy or gone.
type ObjectProblem struct {
	// The object.
	Object ObjectKey `json:"object"`
	// The cause, in one word.
	Reason string `json:"reason"`
	// The cause, and what to do about it.
	Message string `json:"message"`
}

// Suspension is an object whose repair is held off.
type Suspension struct {
	// The object.
	Object ObjectKey `json:"object"`
	// When repair resumes.
	Until metav1.Time `json:"until"`
}

// Change is the way in which an object drifted.
type Change string

// The changes.
const (
	ChangeModified  Change = "Modified"
	ChangeDeleted   Change = "Deleted"
	ChangeRecreated Change = "Recreated"
)

// DriftOutcome is what the hub did about a drift.
type DriftOutcome string

// The outcomes.
const (
	// DriftRepaired means that the object is as declared again.
	DriftRepaired DriftOutcome = "Repaired"
	// DriftReported means that the sync mode or the object's annotation forbids a repair.
	DriftReported DriftOutcome = "Reported"
	// DriftLeft means that keys were added to a Secret; they may be the only copy.
	DriftLeft DriftOutcome = "Left"
	// DriftSuspended means that mooring.dev/suspend-until holds off the repair.
	DriftSuspended DriftOutcome = "Suspended"
	// DriftContested means that repairs were undone so often that the hub backs off.
	DriftContested DriftOutcome = "Contested"
	// DriftUnrepairable means that the API server refuses to go back.
	DriftUnrepairable DriftOutcome = "Unrepairable"
)

// Drift records who changed what, and what came of it. It never holds values.
type Drift struct {
	// The object that drifted.
	Object ObjectKey `json:"object"`
	// Modified, Deleted or Recreated.
	Change Change `json:"change"`
	// Up to ten of the fields that differed.
	// +listType=atomic
	// +optional
	Fields []string `json:"fields,omitempty"`
	// The field manager that made the change. Kubernetes records none for a
	// deletion, or for an edit that only removes fields.
	// +optional
	Manager string `json:"manager,omitempty"`
	// When the agent saw the change.
	DetectedAt metav1.MicroTime `json:"detectedAt"`
	// When the object was put back.
	// +optional
	RepairedAt *metav1.MicroTime `json:"repairedAt,omitempty"`
	// Repaired, Reported, Left, Suspended, Contested or Unrepairable.
	Outcome DriftOutcome `json:"outcome"`
}

// Preview is the result of a server-side dry run.
type Preview struct {
	// Objects that would be created.
	Create int32 `json:"create"`
	// Objects that would be changed in place.
	Update int32 `json:"update"`
	// Objects that would be deleted and created again.
	Recreate int32 `json:"recreate"`
	// Objects that would be deleted.
	Delete int32 `json:"delete"`
	// Objects that would be left in the cluster and no longer managed.
	Release int32 `json:"release"`
	// Objects that would stay as they are.
	Unchanged int32 `json:"unchanged"`
	// Objects that would be refused or are in conflict.
	Failed int32 `json:"failed"`
	// The first ten changes, with secret values masked.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Changes []PreviewChange `json:"changes,omitempty"`
	// The ConfigMap in this namespace that lists every change.
	// +optional
	ConfigMap string `json:"configMap,omitempty"`
}

// PreviewChange is what would happen to one object.
type PreviewChange struct {
	// The object.
	Object ObjectKey `json:"object"`
	// Create, Update, Recreate, Delete, Release or Fail.
	Operation string `json:"operation"`
	// The changed fields, one a line, or why the operation would fail or wait.
	// +optional
	Detail string `json:"detail,omitempty"`
}

// ClusterSummaryList is a list of ClusterSummaries.
// +kubebuilder:object:root=true
type ClusterSummaryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterSummary `json:"items"`
}
