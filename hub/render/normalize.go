package render

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
)

// normalize rewrites what plain creation accepts but server-side apply would
// refuse, lose track of, or take away from a controller.
func normalize(object *unstructured.Unstructured) (warnings []string, err error) {
	key := KeyOf(object)
	dropServerFields(key, object)
	for _, path := range textMapsOf(key) {
		if err := checkTextMap(object.Object, path); err != nil {
			return nil, err
		}
	}
	dropNulls(object.Object["metadata"])
	if !IsBuiltIn(key.Group) {
		return nil, nil // In a custom resource a null can mean something.
	}
	dropNulls(object.Object)
	dropWhatControllersFill(key, object.Object)
	if key.Is(v1alpha1.KindSecret) {
		return nil, encodeStringData(object.Object)
	}
	return dropRepeatedItems(key, mapAt(object.Object, "spec")), nil
}

// IsBuiltIn reports whether an API group is served by Kubernetes itself.
func IsBuiltIn(group string) bool {
	name, ours := strings.CutSuffix(group, ".k8s.io")
	return !strings.Contains(group, ".") || ours && (name == "rbac.authorization" || name == "flowcontrol.apiserver" ||
		slices.Contains([]string{
			"admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination",
			"discovery", "events", "networking", "node", "resource", "scheduling", "storage",
		}, name))
}

// dropServerFields makes the output of `kubectl get` fit for another cluster.
func dropServerFields(key v1alpha1.ObjectKey, object *unstructured.Unstructured) {
	metadata, spec := mapAt(object.Object, "metadata"), mapAt(object.Object, "spec")
	if exported := metadata["uid"] != nil; exported {
		// An owner's UID means nothing elsewhere, and the garbage collector would delete the object.
		delete(metadata, "ownerReferences")
		if key.Is("Service") && spec["clusterIP"] != corev1.ClusterIPNone {
			deleteKeys(spec, "clusterIP", "clusterIPs")
		}
		dropBinding(key, mapAt(metadata, "annotations"), spec)
		if key.Is(v1alpha1.KindJob) && spec["manualSelector"] != true {
			delete(spec, "selector")
			for _, labels := range []map[string]any{mapAt(metadata, "labels"), mapAt(spec, "template", "metadata", "labels")} {
				deleteKeys(labels, "controller-uid", "batch.kubernetes.io/controller-uid")
			}
		}
	}
	delete(object.Object, "status")
	deleteKeys(metadata, "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "selfLink")
	deleteKeys(mapAt(metadata, "labels"), v1alpha1.AgentLabel)
	deleteKeys(mapAt(metadata, "annotations"), v1alpha1.OwnerAnnotation, corev1.LastAppliedConfigAnnotation,
		"deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation")
	for _, name := range []string{"labels", "annotations"} {
		if entries, ok := metadata[name].(map[string]any); ok && len(entries) == 0 {
			delete(metadata, name)
		}
	}
}

// dropBinding frees a claim from the volume that it got in its old cluster, without which it would be Lost.
func dropBinding(key v1alpha1.ObjectKey, annotations, spec map[string]any) {
	const boundByController = "pv.kubernetes.io/bound-by-controller"
	switch {
	case key.Is("PersistentVolumeClaim"):
		if annotations[boundByController] != nil {
			delete(spec, "volumeName")
		}
		deleteKeys(annotations, boundByController, "pv.kubernetes.io/bind-completed", "volume.kubernetes.io/selected-node")
	case key.Is("PersistentVolume"):
		deleteKeys(mapAt(spec, "claimRef"), "uid", "resourceVersion")
	}
}

func deleteKeys(from map[string]any, keys ...string) {
	for _, key := range keys {
		delete(from, key)
	}
}

func textMapsOf(key v1alpha1.ObjectKey) []string {
	paths := []string{"metadata.labels", "metadata.annotations"}
	if key.Is(v1alpha1.KindConfigMap, v1alpha1.KindSecret) {
		paths = append(paths, "data", "stringData", "binaryData")
	}
	return paths
}

// checkTextMap catches here what the API server would refuse with the value in its message.
func checkTextMap(object map[string]any, path string) error {
	value, _, _ := unstructured.NestedFieldNoCopy(object, strings.Split(path, ".")...)
	entries, ok := value.(map[string]any)
	if !ok && value != nil {
		return fmt.Errorf("%s must be a mapping", path)
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		switch entries[name].(type) {
		case string:
		case nil:
			entries[name] = ""
		default:
			return fmt.Errorf("%s.%.253s must be a string; quote it", path, name)
		}
	}
	return nil
}

func dropNulls(value any) {
	EachMap(value, func(entries map[string]any) {
		maps.DeleteFunc(entries, func(_ string, child any) bool { return child == nil })
	})
}

func dropWhatControllersFill(key v1alpha1.ObjectKey, object map[string]any) {
	var clientConfigs []map[string]any
	switch key.Kind {
	case "ClusterRole":
		if object["aggregationRule"] != nil {
			delete(object, "rules")
		}
	case "PersistentVolumeClaim":
		if spec := mapAt(object, "spec"); spec["volumeName"] == "" {
			delete(spec, "volumeName")
		}
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		clientConfigs = MapsAt(object, "webhooks", "clientConfig")
	case "CustomResourceDefinition":
		clientConfigs = MapsAt(object, "spec", "conversion", "webhook", "clientConfig")
	case "APIService":
		clientConfigs = MapsAt(object, "spec")
	}
	for _, config := range clientConfigs {
		// The second is an encoded newline, the customary placeholder.
		if bundle := config["caBundle"]; bundle == "" || bundle == "Cg==" {
			delete(config, "caBundle")
		}
	}
}

// encodeStringData is needed because the server records the ownership of
// stringData as such, so that edits to data would go unseen.
func encodeStringData(secret map[string]any) error {
	data := mapAt(secret, "data")
	for _, name := range slices.Sorted(maps.Keys(data)) {
		if _, err := base64.StdEncoding.DecodeString(textAt(data, name)); err != nil {
			return fmt.Errorf("data.%.253s is not base64; encode it, or put it under stringData", name)
		}
	}
	plain := mapAt(secret, "stringData")
	for name := range plain {
		if data == nil {
			data = map[string]any{}
			secret["data"] = data
		}
		data[name] = base64.StdEncoding.EncodeToString([]byte(textAt(plain, name)))
	}
	delete(secret, "stringData")
	return nil
}

func dropRepeatedItems(key v1alpha1.ObjectKey, spec map[string]any) (warnings []string) {
	keepLast := func(parent map[string]any, list string, identify func(map[string]any) string) {
		items, last := MapsAt(parent, list), map[string]int{}
		for i, item := range items {
			last[identify(item)] = i
		}
		if len(last) == len(items) {
			return
		}
		var kept []any
		for i, item := range items {
			if id := identify(item); last[id] == i {
				kept = append(kept, item)
			} else {
				warnings = append(warnings, fmt.Sprintf("%s: %s has %.253s more than once; the last one is used", key, list, id))
			}
		}
		parent[list] = kept
	}
	port := func(field string) func(map[string]any) string {
		return func(item map[string]any) string {
			return fmt.Sprintf("%v/%s", item[field], cmp.Or(textAt(item, "protocol"), string(corev1.ProtocolTCP)))
		}
	}
	name := func(item map[string]any) string { return textAt(item, "name") }
	if key.Is("Service") {
		keepLast(spec, "ports", port("port"))
	}
	for _, pod := range []map[string]any{spec, mapAt(spec, "template", "spec"), mapAt(spec, "jobTemplate", "spec", "template", "spec")} {
		keepLast(pod, "imagePullSecrets", name)
		for _, container := range containersOf(pod) {
			keepLast(container, "env", name)
			keepLast(container, "ports", port("containerPort"))
		}
	}
	return warnings
}
