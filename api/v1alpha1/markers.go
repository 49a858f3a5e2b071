package v1alpha1

// Names that are the same in every installation.
const (
	// FieldManager is the name under which the hub applies objects.
	FieldManager = "mooring"
	// DefaultNamespace is where hub and agent run unless told otherwise.
	DefaultNamespace = "mooring-system"
	// AgentName names the agent's Deployment and ServiceAccount.
	AgentName = "mooring-agent"
	// Finalizer holds a profile until it is withdrawn, and a cluster until its agent is removed.
	Finalizer = "mooring.dev/cleanup"
)

// Labels that Mooring sets.
const (
	// ProfileLabel names the profile of a ClusterSummary, inventory or stored render.
	ProfileLabel = "mooring.dev/profile"
	// ClusterLabel names the cluster of a ClusterSummary.
	ClusterLabel = "mooring.dev/cluster"
	// AgentLabel is on every delivered object. Its value is the namespace of the agent that watches it.
	AgentLabel = "mooring.dev/agent"
)

// Annotations that Mooring sets on delivered objects.
const (
	// OwnerAnnotation names the profile that delivered the object.
	OwnerAnnotation = "mooring.dev/owner"
	// RestartAnnotation is set in a pod template to roll its pods after a configuration change.
	RestartAnnotation = "mooring.dev/config-revision"
)

// Annotations that users set on the objects in a source.
const (
	// DependsOnAnnotation lists objects of the same profile that must be healthy first.
	DependsOnAnnotation = "config.kubernetes.io/depends-on"
	// ApplyAnnotation holds an ApplyStrategy.
	ApplyAnnotation = "mooring.dev/apply"
	// DeleteAnnotation holds a DeletePolicy.
	DeleteAnnotation = "mooring.dev/delete"
	// WaitAnnotation, when "false", leaves the object's health out of account.
	WaitAnnotation = "mooring.dev/wait"
	// DriftAnnotation holds a DriftPolicy.
	DriftAnnotation = "mooring.dev/drift"
)

// Annotations that users set to steer Mooring.
const (
	// SuspendAnnotation, on a live object, holds off its repair until an RFC 3339 time.
	SuspendAnnotation = "mooring.dev/suspend-until"
	// ApproveAnnotation, on a profile, lists the held revisions that may go ahead, separated by commas.
	ApproveAnnotation = "mooring.dev/approve"
	// RollbackAnnotation, on a profile, rolls back the change of that status.rollout.changedAt or,
	// set to RollbackUndo, releases what was rolled back. The hub removes it when that is ordered.
	RollbackAnnotation = "mooring.dev/rollback"
	// RollbackUndo is that value.
	RollbackUndo = "undo"
	// AbandonAnnotation, set to "true" on a profile, ClusterSummary or cluster
	// that is going away, skips whatever clean-up remains.
	AbandonAnnotation = "mooring.dev/abandon"
	// TemplateAnnotation, set to "true" on a source, makes its content a template.
	TemplateAnnotation = "mooring.dev/template"
)

// ApplyStrategy says how an object is brought about.
type ApplyStrategy string

// The apply strategies. Without one, an object is created and updated in place.
const (
	ApplyCreateOnly     ApplyStrategy = "CreateOnly"
	ApplyExists         ApplyStrategy = "Exists"
	ApplyRecreate       ApplyStrategy = "Recreate"
	ApplyAlwaysRecreate ApplyStrategy = "AlwaysRecreate"
)

// DeletePolicy overrides whether an object that is no longer wanted is deleted.
type DeletePolicy string

// The delete policies.
const (
	DeleteNever  DeletePolicy = "Never"
	DeleteAlways DeletePolicy = "Always"
)

// DriftPolicy overrides what happens when one object drifts.
type DriftPolicy string

// The drift policies.
const (
	DriftIgnore DriftPolicy = "Ignore"
	DriftReport DriftPolicy = "Report"
)
