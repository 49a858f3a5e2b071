package provision

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsac "k8s.io/client-go/applyconfigurations/apps/v1"
	coreac "k8s.io/client-go/applyconfigurations/core/v1"
	metaac "k8s.io/client-go/applyconfigurations/meta/v1"
	rbacac "k8s.io/client-go/applyconfigurations/rbac/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
)

const probePort = 8081

// Agent describes the agent of one cluster.
type Agent struct {
	v1alpha1.AgentSpec
	// Defaults are the hub's settings, for what the spec leaves out.
	Defaults v1alpha1.AgentPod
	Tools    fields.Tools
}

func labels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": v1alpha1.AgentName, "app.kubernetes.io/part-of": "mooring"}
}

// clusterRoleName differs between registrations of one cluster.
func clusterRoleName(namespace string) string {
	if namespace == v1alpha1.DefaultNamespace {
		return v1alpha1.AgentName
	}
	return v1alpha1.AgentName + ":" + namespace
}

func (a Agent) namespace() *coreac.NamespaceApplyConfiguration {
	return coreac.Namespace(a.Namespace).WithLabels(NamespaceLabels())
}

// NamespaceLabels are those that the agent's namespace is created with.
func NamespaceLabels() map[string]string {
	return map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
}

func (a Agent) serviceAccount() *coreac.ServiceAccountApplyConfiguration {
	return coreac.ServiceAccount(v1alpha1.AgentName, a.Namespace).WithLabels(labels())
}

func rule(group string, resources []string, verbs ...string) *rbacac.PolicyRuleApplyConfiguration {
	return rbacac.PolicyRule().WithAPIGroups(group).WithResources(resources...).WithVerbs(verbs...)
}

func (a Agent) role() *rbacac.RoleApplyConfiguration {
	return rbacac.Role(v1alpha1.AgentName, a.Namespace).WithLabels(labels()).WithRules(
		rule(v1alpha1.Group, []string{"resourcesummaries"}, "list", "watch"),
		rule(v1alpha1.Group, []string{"resourcesummaries/status"}, "update"),
	)
}

// clusterRole lets the agent watch the inventories' resources, and no others.
func (a Agent) clusterRole(watched []metav1.GroupResource) *rbacac.ClusterRoleApplyConfiguration {
	role := rbacac.ClusterRole(clusterRoleName(a.Namespace)).WithLabels(labels()).
		WithRules(rule(v1alpha1.Group, []string{"debuggingconfigurations"}, "list", "watch"))
	for _, one := range watched {
		if one.Group != rbacv1.APIGroupAll && one.Resource != rbacv1.ResourceAll {
			role.WithRules(rule(one.Group, []string{one.Resource}, "list", "watch"))
		}
	}
	return role
}

func (a Agent) subject() *rbacac.SubjectApplyConfiguration {
	return rbacac.Subject().WithKind(rbacv1.ServiceAccountKind).WithNamespace(a.Namespace).WithName(v1alpha1.AgentName)
}

func roleRef(kind, name string) *rbacac.RoleRefApplyConfiguration {
	return rbacac.RoleRef().WithAPIGroup(rbacv1.GroupName).WithKind(kind).WithName(name)
}

func (a Agent) roleBinding() *rbacac.RoleBindingApplyConfiguration {
	return rbacac.RoleBinding(v1alpha1.AgentName, a.Namespace).WithLabels(labels()).
		WithSubjects(a.subject()).WithRoleRef(roleRef("Role", v1alpha1.AgentName))
}

func (a Agent) clusterRoleBinding() *rbacac.ClusterRoleBindingApplyConfiguration {
	name := clusterRoleName(a.Namespace)
	return rbacac.ClusterRoleBinding(name).WithLabels(labels()).WithSubjects(a.subject()).WithRoleRef(roleRef("ClusterRole", name))
}

func (a Agent) deployment() *appsac.DeploymentApplyConfiguration {
	probe := func(path string) *coreac.ProbeApplyConfiguration {
		return coreac.Probe().WithHTTPGet(coreac.HTTPGetAction().WithPath(path).WithPort(intstr.FromInt32(probePort)))
	}
	settings := overlay(a.Defaults, a.AgentPod)
	container := coreac.Container().WithName("agent").WithImage(settings.Image).
		WithArgs(
			"--namespace="+a.Namespace,
			"--interactive-managers="+string(a.Tools),
			fmt.Sprintf("--health-probe-bind-address=:%d", probePort),
		).
		WithLivenessProbe(probe("/healthz")).WithReadinessProbe(probe("/readyz")).
		WithResources(requirements(settings.Resources)).
		WithSecurityContext(coreac.SecurityContext().
			WithAllowPrivilegeEscalation(false).WithReadOnlyRootFilesystem(true).
			WithCapabilities(coreac.Capabilities().WithDrop("ALL")))
	pod := coreac.PodSpec().WithServiceAccountName(v1alpha1.AgentName).WithContainers(container).
		WithImagePullSecrets(references(settings.PullSecrets)...).WithTolerations(tolerations(settings.Tolerations)...).
		WithNodeSelector(map[string]string{corev1.LabelOSStable: "linux"}).
		WithSecurityContext(coreac.PodSecurityContext().WithRunAsNonRoot(true).
			WithSeccompProfile(coreac.SeccompProfile().WithType(corev1.SeccompProfileTypeRuntimeDefault)))
	return appsac.Deployment(v1alpha1.AgentName, a.Namespace).WithLabels(labels()).WithSpec(appsac.DeploymentSpec().
		WithReplicas(1).WithRevisionHistoryLimit(1).
		WithStrategy(appsac.DeploymentStrategy().WithType(appsv1.RollingUpdateDeploymentStrategyType)).
		WithSelector(metaac.LabelSelector().WithMatchLabels(labels())).
		WithTemplate(coreac.PodTemplateSpec().WithLabels(labels()).WithSpec(pod)))
}
