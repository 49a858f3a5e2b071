package plan

import (
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// Phase is a kind's place in the default order.
type Phase int

// The phases. Each awaits the apply of those before it, and not their health.
const (
	PhaseDefinitions Phase = iota
	// PhaseAccounts is ahead of config because a token Secret is deleted if its
	// account is missing, and a binding may be refused if its role is.
	PhaseAccounts
	PhaseConfig
	PhaseWorkloads
	PhaseCustom
	PhaseWebhooks
	// PhaseAggregated is for the kinds of an APIService in the same profile.
	PhaseAggregated
)

// PhaseOf returns a kind's phase.
func PhaseOf(key v1alpha1.ObjectKey) Phase {
	if !render.IsBuiltIn(key.Group) {
		return PhaseCustom
	}
	if key.Group == "admissionregistration.k8s.io" {
		return PhaseWebhooks
	}
	switch key.Kind {
	case "CustomResourceDefinition", "Namespace":
		return PhaseDefinitions
	case "ServiceAccount", "Role", "ClusterRole", "LimitRange", "ResourceQuota",
		"PriorityClass", "StorageClass", "RuntimeClass", "IngressClass", "CSIDriver":
		return PhaseAccounts
	case "RoleBinding", "ClusterRoleBinding", "ConfigMap", "Secret", "Service", "NetworkPolicy",
		"PersistentVolume", "PersistentVolumeClaim":
		return PhaseConfig
	case "APIService":
		return PhaseWebhooks
	default:
		return PhaseWorkloads
	}
}
