package render

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/api/v1alpha1"
)

// Facts is what planning needs to know of a body, so that it need not decode it.
type Facts struct {
	// Defines is set for a CRD.
	Defines *Definition
	// Uses lists the ConfigMaps and Secrets that a workload's pods read, without their namespace.
	Uses []v1alpha1.ObjectKey
	// DataHash is a hash of a ConfigMap's or Secret's data alone.
	DataHash     string
	SetsReplicas bool
	// Expires is set for a Job with a TTL.
	Expires bool
}

// Definition is the kind that a CRD defines.
type Definition struct {
	Kind       schema.GroupKind
	Resource   string
	Namespaced bool
	Versions   []string
}

func factsOf(key v1alpha1.ObjectKey, object *unstructured.Unstructured) Facts {
	spec := mapAt(object.Object, "spec")
	facts := Facts{
		SetsReplicas: spec["replicas"] != nil,
		Expires:      key.Is(v1alpha1.KindJob) && spec["ttlSecondsAfterFinished"] != nil,
	}
	switch {
	case key.Is(v1alpha1.KindCRD):
		facts.Defines = DefinitionOf(object)
	case key.Is(v1alpha1.KindConfigMap, v1alpha1.KindSecret):
		// Both came from JSON.
		data, _ := json.Marshal([]any{object.Object["data"], object.Object["binaryData"]})
		facts.DataHash = Hash(data)
	case key.Is("Deployment.apps", "StatefulSet.apps", "DaemonSet.apps"):
		facts.Uses = configsUsedBy(mapAt(spec, "template", "spec"))
	}
	return facts
}

// DefinitionOf reads a CRD.
func DefinitionOf(crd *unstructured.Unstructured) *Definition {
	spec := mapAt(crd.Object, "spec")
	definition := &Definition{
		Kind:       schema.GroupKind{Group: textAt(spec, "group"), Kind: textAt(spec, "names", "kind")},
		Resource:   textAt(spec, "names", "plural"),
		Namespaced: spec["scope"] == "Namespaced",
	}
	for _, version := range MapsAt(spec, "versions") {
		if version["served"] == true {
			definition.Versions = append(definition.Versions, textAt(version, "name"))
		}
	}
	return definition
}

func configsUsedBy(pod map[string]any) []v1alpha1.ObjectKey {
	var used []v1alpha1.ObjectKey
	use := func(kind string, in map[string]any, path ...string) {
		if name := textAt(in, path...); name != "" {
			used = append(used, v1alpha1.ObjectKey{Kind: kind, Name: name})
		}
	}
	for _, volume := range MapsAt(pod, "volumes") {
		use(v1alpha1.KindConfigMap, volume, "configMap", "name")
		use(v1alpha1.KindSecret, volume, "secret", "secretName")
		for _, projected := range MapsAt(volume, "projected", "sources") {
			use(v1alpha1.KindConfigMap, projected, "configMap", "name")
			use(v1alpha1.KindSecret, projected, "secret", "name")
		}
	}
	for _, container := range containersOf(pod) {
		for _, variable := range MapsAt(container, "env") {
			use(v1alpha1.KindConfigMap, variable, "valueFrom", "configMapKeyRef", "name")
			use(v1alpha1.KindSecret, variable, "valueFrom", "secretKeyRef", "name")
		}
		for _, all := range MapsAt(container, "envFrom") {
			use(v1alpha1.KindConfigMap, all, "configMapRef", "name")
			use(v1alpha1.KindSecret, all, "secretRef", "name")
		}
	}
	slices.SortFunc(used, v1alpha1.ObjectKey.Compare)
	return slices.Compact(used)
}

func containersOf(pod map[string]any) []map[string]any {
	return append(MapsAt(pod, "initContainers"), MapsAt(pod, "containers")...)
}
