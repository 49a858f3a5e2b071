package provision

import (
	"cmp"
	"encoding/json"
	"flag"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	coreac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/manifests"
	"mooring.dev/mooring/version"
)

// BindPodFlags defines the hub's flags for the agent's pod.
func BindPodFlags(flags *flag.FlagSet, pod *v1alpha1.AgentPod) {
	flags.StringVar(&pod.Image, "agent-image", manifests.Image(manifests.NoRegistry, v1alpha1.AgentName, version.String()),
		"The image of the agent that is pushed to workload clusters.")
	flags.Func("agent-pull-secrets", "Secrets in the agent's namespace to pull that image with, separated by commas.", func(text string) error {
		names := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
		pod.PullSecrets = slices.Compact(slices.Sorted(slices.Values(names)))
		return nil
	})
	flags.Func("agent-resources", "The agent's requests and limits of cpu and memory, as JSON or YAML.", decodeInto(&pod.Resources))
	flags.Func("agent-tolerations", "The agent's tolerations, as a JSON or YAML list.", decodeInto(&pod.Tolerations))
}

func decodeInto[T any](setting *T) func(string) error {
	return func(text string) error {
		var value T
		err := yaml.UnmarshalStrict([]byte(text), &value)
		*setting = value
		return err
	}
}

// overlay returns the hub's settings with those of a cluster in their place.
func overlay(hub, cluster v1alpha1.AgentPod) v1alpha1.AgentPod {
	cluster.Image, cluster.Resources = cmp.Or(cluster.Image, hub.Image), cmp.Or(cluster.Resources, hub.Resources)
	if cluster.PullSecrets == nil {
		cluster.PullSecrets = hub.PullSecrets
	}
	if cluster.Tolerations == nil {
		cluster.Tolerations = hub.Tolerations
	}
	return cluster
}

func requirements(resources *v1alpha1.AgentResources) *coreac.ResourceRequirementsApplyConfiguration {
	if resources == nil {
		resources = &v1alpha1.AgentResources{
			Requests: v1alpha1.Amounts{CPU: new(resource.MustParse("10m")), Memory: new(resource.MustParse("40Mi"))},
			Limits:   v1alpha1.Amounts{Memory: new(resource.MustParse("512Mi"))},
		}
	}
	return reshape[*coreac.ResourceRequirementsApplyConfiguration](resources)
}

func tolerations(list []corev1.Toleration) []*coreac.TolerationApplyConfiguration {
	return reshape[[]*coreac.TolerationApplyConfiguration](list)
}

// reshape turns a value into the apply configuration that has the same JSON, so that unset fields stay unset.
func reshape[T any](value any) (configuration T) {
	encoded, _ := json.Marshal(value) // Both sides are API types.
	_ = json.Unmarshal(encoded, &configuration)
	return configuration
}

func references(names []string) []*coreac.LocalObjectReferenceApplyConfiguration {
	list := make([]*coreac.LocalObjectReferenceApplyConfiguration, len(names))
	for i, name := range names {
		list[i] = coreac.LocalObjectReference().WithName(name)
	}
	return list
}
