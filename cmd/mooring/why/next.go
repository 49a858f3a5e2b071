package why

import (
	"fmt"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/tenant"
)

const checkHub = "Ask again in a moment. If it lasts, check that the hub is running: `kubectl get pods -n " + v1alpha1.DefaultNamespace + "`."

// next returns the step that goes with the reason of a summary's Ready condition.
func (f Facts) next(summary *v1alpha1.ClusterSummary, reason string) string {
	profile := f.profileName()
	switch reason {
	case v1alpha1.ReasonApplied:
		return ""
	case v1alpha1.ReasonPreviewed:
		return "syncMode is DryRun, so nothing is applied. Change syncMode to deliver."
	case v1alpha1.ReasonApprovalRequired:
		return f.approve(summary.Status.AwaitingApproval) + " Otherwise undo the change."
	case v1alpha1.ReasonRolledBack:
		return fmt.Sprintf("Correct the input, or try the same revision again with `mooring rollback %s --undo`.", profile)
	case v1alpha1.ReasonPaused:
		return "Whoever administers the profile can run `mooring resume profile " + profile + "`."
	case v1alpha1.ReasonClusterNotReady:
		return f.nextForCluster(f.clusterState().Reason)
	case v1alpha1.ReasonOutsideWindow:
		return "Wait for the window, or change activeWindow. Repair goes on meanwhile."
	case v1alpha1.ReasonInvalidWindow:
		return "Correct activeWindow: two times of five cron fields each, and an IANA time zone."
	case v1alpha1.ReasonWaitingForProfile:
		return "Run `mooring why` for the profile that it waits for."
	case v1alpha1.ReasonDependencyCycle:
		return "Take one of these profiles out of another's dependsOn."
	case v1alpha1.ReasonConflict:
		return "Against another profile, give this one a lower tier or drop the object from one of them. To adopt an object that no profile holds, set takeOwnership: true."
	case v1alpha1.ReasonWithdrawing:
		return "To keep the add-ons, make the profile select the cluster again."
	case v1alpha1.ReasonSourceMissing:
		return "Create the source, or correct the reference to it. The last good render stays in force."
	case v1alpha1.ReasonSourceUnavailable:
		return "Check the source's address and credentials. The hub keeps trying, and the last good render stays in force."
	case v1alpha1.ReasonInvalidSource:
		return "Correct the source; `mooring render` shows what it gives. The last good render stays in force."
	case v1alpha1.ReasonForbidden:
		return f.nextForForbidden()
	case v1alpha1.ReasonImmutable:
		return "Put the field back, or annotate the manifest " + v1alpha1.ApplyAnnotation + ": Recreate to have the object deleted and made again."
	case v1alpha1.ReasonUnknownKind:
		return "Deliver the kind's CRD in this profile, or in one that dependsOn names."
	case v1alpha1.ReasonUnhealthy, v1alpha1.ReasonWaitingForDependency, v1alpha1.ReasonWaitingForHook, v1alpha1.ReasonCheckFailed,
		v1alpha1.ReasonWaitingForObject, v1alpha1.ReasonWaitingForDeletion:
		return "If it lasts, look at the objects named here with `kubectl describe` in the workload cluster."
	case v1alpha1.ReasonProgressing, v1alpha1.ReasonFetching, v1alpha1.ReasonWaitingForTurn, v1alpha1.ReasonReleaseBusy:
		return "Wait. `mooring status " + profile + " -w` follows it."
	}
	if f.Profile != nil && !f.Profile.Status.Rollout.ChangedAt.IsZero() {
		return "Correct the input, or return to the last healthy revision with `mooring rollback " + profile + "`."
	}
	return "Correct the input; the hub takes it up at once."
}

func (f Facts) nextForForbidden() string {
	if f.Key.Namespace == "" || f.Profile == nil {
		return "Give the hub's account that right, or remove the quota or policy that refuses the object."
	}
	return fmt.Sprintf("Have the %s given that right, or remove the quota or policy that refuses the object.", tenant.AccountOf(f.Profile))
}

func (f Facts) nextForCluster(reason string) string {
	register := fmt.Sprintf("`mooring register %s -n %s --cluster-kubeconfig FILE`", f.Cluster.Name, f.Cluster.Namespace)
	switch reason {
	case v1alpha1.ReasonInvalidKubeconfig:
		return "Correct the Secret " + f.Cluster.Spec.KubeconfigRef.Name + ", or run " + register + "."
	case v1alpha1.ReasonUnreachable:
		return "Check that the hub can reach the cluster's API server. If its address or credentials have changed, run " + register + "."
	case v1alpha1.ReasonWaitingForControlPlane:
		return "Wait for Cluster API to initialize the control plane."
	case v1alpha1.ReasonConflict:
		return "The cluster is registered twice. Deregister one of the two."
	}
	return "The profile catches up once the cluster is ready. `mooring status -w` follows it."
}
