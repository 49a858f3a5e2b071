package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout moves a change across the fleet in stages.
type Rollout struct {
	// The stages, in order. A cluster belongs to the first that selects it,
	// and those that none selects go last.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=10
	// +kubebuilder:validation:XValidation:rule="self.all(s, has(s.clusterSelector) || s.name == self[size(self) - 1].name)",message="only the last stage may leave out clusterSelector"
	// +optional
	Stages []Stage `json:"stages,omitempty"`
	// How long a cluster has to become healthy before it counts as failed.
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4}$`
	// +optional
	ProgressDeadline *metav1.Duration `json:"progressDeadline,omitempty"`
	// How long the rollout waits for a cluster that is offline or paused. That
	// cluster then catches up when it is back.
	// +kubebuilder:default="5m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4})$`
	// +optional
	SkipOfflineAfter *metav1.Duration `json:"skipOfflineAfter,omitempty"`
	// When a cluster fails, returns every cluster that the change has reached
	// to its last healthy render, until the input changes again.
	// +optional
	AutoRollback bool `json:"autoRollback,omitempty"`
}

// Stage is a group of clusters that takes a change after the stages before it are healthy on it.
type Stage struct {
	// The name, for status and approvals.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
	// Selects among the profile's clusters. The last stage may leave it out, to take all that remain.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`
	// Replaces the profile's maxUpdate. A percentage is of this stage's clusters.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^(100|[0-9]{1,2})%$`
	// +kubebuilder:validation:XValidation:rule="type(self) != int || self >= 0 && self <= 1000000",message="must be from 0 to 1000000"
	// +optional
	MaxUpdate *intstr.IntOrString `json:"maxUpdate,omitempty"`
	// How long all of this stage's clusters must stay healthy before the next stage starts.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,9})?(ms|s|m|h)){1,4})$`
	// +optional
	SoakTime *metav1.Duration `json:"soakTime,omitempty"`
	// Has each change wait for `mooring approve` before it enters this stage.
	// +optional
	RequireApproval bool `json:"requireApproval,omitempty"`
}

// ActiveWindow is when changes may start. Outside it they wait, while repair goes on.
type ActiveWindow struct {
	// When the window opens, as five cron fields, such as "0 22 * * 1-5".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=200
	From string `json:"from"`
	// When it closes, in the same form.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=200
	To string `json:"to"`
	// An IANA name, such as Europe/Lisbon.
	// +kubebuilder:default=UTC
	// +kubebuilder:validation:MaxLength=100
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// Phase is where a cluster stands with the revision that it is meant to have.
type Phase string

// The phases.
const (
	// PhaseUnknown means that its sources are being fetched.
	PhaseUnknown Phase = "Unknown"
	// PhaseInvalid means that its input cannot be fetched or rendered.
	PhaseInvalid Phase = "Invalid"
	// PhaseBlocked means that it waits for its window, a dependency, or the approval of deletions.
	PhaseBlocked Phase = "Blocked"
	// PhaseWaiting means that it waits for its turn.
	PhaseWaiting Phase = "Waiting"
	// PhaseMoving means that it has its turn, and is not healthy yet.
	PhaseMoving Phase = "Moving"
	// PhaseSoaking means that the revision is healthy, but not yet for its stage's soak time.
	PhaseSoaking Phase = "Soaking"
	// PhaseHealthy means that the revision is applied and healthy.
	PhaseHealthy Phase = "Healthy"
	// PhaseDegraded means that the revision was healthy, and no longer is.
	PhaseDegraded Phase = "Degraded"
	// PhaseFailed means that the revision has stalled, or has missed the progress deadline.
	PhaseFailed Phase = "Failed"
	// PhaseRolledBack means that the revision is held back until the input changes.
	PhaseRolledBack Phase = "RolledBack"
	// PhaseOffline means that the cluster is not connected, or is paused.
	PhaseOffline Phase = "Offline"
)

// Progress is what a rollout knows of one cluster. Its revisions are those of the cluster's
// render, followed by a plus sign and that of its Local content if it has any.
type Progress struct {
	// Unknown, Invalid, Blocked, Waiting, Moving, Soaking, Healthy, Degraded, Failed, RolledBack or Offline.
	Phase Phase `json:"phase"`
	// When it entered that phase with the wanted revision.
	Since metav1.MicroTime `json:"since"`
	// The revision that the present input renders to.
	// +optional
	Wanted string `json:"wanted,omitempty"`
	// When that last changed.
	// +optional
	ChangedAt metav1.MicroTime `json:"changedAt,omitzero"`
	// The profile's generation and its sources, each as NAME=VERSION in short
	// hashes. They show whether two clusters have seen the same input.
	// +listType=atomic
	// +optional
	Inputs []string `json:"inputs,omitempty"`
	// The inputs that brought about the wanted revision.
	// +listType=atomic
	// +optional
	Changed []string `json:"changed,omitempty"`
	// The last two revisions that were healthy, newest first. A rollback returns to one of them.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2
	// +optional
	Healthy []string `json:"healthy,omitempty"`
}

// RolloutStatus says how far the latest change has got.
type RolloutStatus struct {
	// When the input last changed for a cluster that has a revision to go back to.
	// The annotation mooring.dev/rollback takes this value.
	// +optional
	ChangedAt metav1.MicroTime `json:"changedAt,omitzero"`
	// Every change up to this time has been rolled out, and is no longer rolled back by itself.
	// +optional
	CompleteUpTo metav1.MicroTime `json:"completeUpTo,omitzero"`
	// Clusters that hold back a revision that was rolled back.
	// +optional
	RolledBack int32 `json:"rolledBack,omitempty"`
	// The stages, if the profile has maxUpdate or rollout. The one for the clusters that no stage selects has no name.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=11
	// +optional
	Stages []StageStatus `json:"stages,omitempty"`
}

// StageState is where a stage stands.
type StageState string

// The states of a stage.
const (
	StagePending          StageState = "Pending"
	StageAwaitingApproval StageState = "AwaitingApproval"
	StageProgressing      StageState = "Progressing"
	StageSoaking          StageState = "Soaking"
	StageHalted           StageState = "Halted"
	StageComplete         StageState = "Complete"
)

// StageStatus says how far one stage has got.
type StageStatus struct {
	// The stage's name.
	// +optional
	Name string `json:"name,omitempty"`
	// Pending, AwaitingApproval, Progressing, Soaking, Halted or Complete.
	State StageState `json:"state"`
	// What it waits for, or why it has halted.
	// +optional
	Message string `json:"message,omitempty"`
	// What to approve, while it awaits approval.
	// +optional
	Approval string `json:"approval,omitempty"`
	// The clusters in the stage.
	Clusters int32 `json:"clusters"`
	// Those that are healthy on the wanted revision.
	Updated int32 `json:"updated"`
	// Those that have their turn and are not healthy yet.
	Moving int32 `json:"moving"`
	// Those that halt the rollout.
	Failed int32 `json:"failed"`
	// Those that are passed over, as they are offline or paused.
	Skipped int32 `json:"skipped"`
}
