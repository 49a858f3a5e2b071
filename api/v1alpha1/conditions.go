package v1alpha1

// Condition types. The first three follow kstatus.
const (
	// ReadyCondition is true when the current revision is applied and healthy,
	// or, on a cluster, when the hub is connected to it.
	ReadyCondition = "Ready"
	// ReconcilingCondition is present while work is under way or waiting.
	ReconcilingCondition = "Reconciling"
	// StalledCondition is present while progress needs a change from a person.
	StalledCondition = "Stalled"
	// DriftedCondition is true while some drift stands unrepaired, and unknown while no agent reports.
	DriftedCondition = "Drifted"
	// AgentReportingCondition, on a cluster, says whether its agent keeps up with the inventories.
	AgentReportingCondition = "AgentReporting"
)

// Reasons about clusters.
const (
	ReasonConnected         = "Connected"
	ReasonConnecting        = "Connecting"
	ReasonUnreachable       = "Unreachable"
	ReasonInvalidKubeconfig = "InvalidKubeconfig"
	ReasonProvisionFailed   = "ProvisionFailed"
	ReasonDeregistering     = "Deregistering"
	ReasonAgentReporting    = "AgentReporting"
	ReasonAgentNotReporting = "AgentNotReporting"
	ReasonNoInventory       = "NoInventory"
	ReasonPaused            = "Paused"
)

// Reasons about a delivery.
const (
	ReasonApplied              = "Applied"
	ReasonPreviewed            = "Previewed"
	ReasonProgressing          = "Progressing"
	ReasonNoClusters           = "NoClusters"
	ReasonInvalidSelector      = "InvalidSelector"
	ReasonClusterNotReady      = "ClusterNotReady"
	ReasonSourceMissing        = "SourceMissing"
	ReasonSourceUnavailable    = "SourceUnavailable"
	ReasonFetching             = "Fetching"
	ReasonWaitingForHook       = "WaitingForHook"
	ReasonReleaseFailed        = "ReleaseFailed"
	ReasonReleaseBusy          = "ReleaseBusy"
	ReasonInvalidSource        = "InvalidSource"
	ReasonApplyFailed          = "ApplyFailed"
	ReasonForbidden            = "Forbidden"
	ReasonImmutable            = "ImmutableField"
	ReasonUnknownKind          = "UnknownKind"
	ReasonConflict             = "Conflict"
	ReasonTooManyFailures      = "TooManyFailures"
	ReasonWaitingForDependency = "WaitingForDependency"
	ReasonWaitingForObject     = "WaitingForObject"
	ReasonWaitingForDeletion   = "WaitingForDeletion"
	ReasonUnhealthy            = "Unhealthy"
	ReasonCheckFailed          = "CheckFailed"
	ReasonApprovalRequired     = "ApprovalRequired"
	ReasonWithdrawing          = "Withdrawing"
	ReasonAbandoned            = "Abandoned"
)

// Reasons why a change waits, or was undone.
const (
	ReasonOutsideWindow     = "OutsideWindow"
	ReasonInvalidWindow     = "InvalidWindow"
	ReasonWaitingForProfile = "WaitingForProfile"
	ReasonDependencyCycle   = "DependencyCycle"
	ReasonWaitingForTurn    = "WaitingForTurn"
	ReasonSoaking           = "Soaking"
	ReasonRolloutHalted     = "RolloutHalted"
	ReasonRolloutFailed     = "RolloutFailed"
	ReasonRollbackOvertaken = "RollbackOvertaken"
	ReasonRolledBack        = "RolledBack"
)

// Reasons about drift.
const (
	ReasonInSync  = "InSync"
	ReasonDrifted = "Drifted"
)

// MaxExamples bounds every list in a status, whatever the fleet's size.
const MaxExamples = 10
