package sveltos

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Sveltos' API.
const (
	domain      = "projectsveltos.io"
	configGroup = "config." + domain
	libGroup    = "lib." + domain
	apiVersion  = "v1beta1"

	kindCluster = "SveltosCluster"
	kindSummary = "ClusterSummary"

	accountLabel          = domain + "/serviceaccount-name"
	accountNamespaceLabel = domain + "/serviceaccount-namespace"
	clusterProfileLabel   = domain + "/cluster-profile-name"
	profileLabel          = domain + "/profile-name"
	pausedAnnotation      = "profile." + domain + "/paused"
	capiPausedAnnotation  = "cluster.x-k8s.io/paused"
)

// The marks of a handover.
const (
	// earlierAnnotation, on a profile of Sveltos, keeps as JSON the fields of its spec that disarming has changed.
	earlierAnnotation = "mooring.dev/import-earlier-spec"
	// modeAnnotation, on a profile of ours, holds the syncMode that it is to have. It goes when the profile is Ready.
	modeAnnotation = "mooring.dev/import-sync-mode"
	// rehearsedAnnotation joins it once the dry run has passed.
	rehearsedAnnotation = "mooring.dev/import-rehearsed"
	// ownRefsAnnotation counts the clusterRefs that are its own, if more were added for the dry run.
	ownRefsAnnotation = "mooring.dev/import-own-cluster-refs"
)

const kindWorkloadCluster = "WorkloadCluster"

func configKind(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: configGroup, Version: apiVersion, Kind: kind}
}

// inDomain reports whether an API group, or the key of a label or annotation, is Sveltos'.
func inDomain(name string) bool {
	prefix, _, _ := strings.Cut(name, "/")
	return prefix == domain || strings.HasSuffix(prefix, "."+domain)
}

// nameOf gives a key as a command line does: NAME, or NAMESPACE/NAME.
func nameOf(key types.NamespacedName) string { return strings.TrimPrefix(key.String(), "/") }

func keyOf(object *unstructured.Unstructured) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func describe(object *unstructured.Unstructured) string {
	return object.GetKind() + " " + nameOf(keyOf(object))
}

func textAt(content map[string]any, path ...string) string {
	text, _, _ := unstructured.NestedString(content, path...)
	return text
}

func isSet(content map[string]any, path ...string) bool {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	return !isZero(value)
}

func isZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	default:
		return value == nil || value == false || value == "" || value == int64(0)
	}
}

// mappingAt returns the mapping itself, not a copy, or nil.
func mappingAt(content map[string]any, path ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	mapping, _ := value.(map[string]any)
	return mapping
}

// itemsAt returns the items of a list of mappings, with nil for one that is no mapping.
func itemsAt(content map[string]any, path ...string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	list, _ := value.([]any)
	items := make([]map[string]any, len(list))
	for i := range list {
		items[i], _ = list[i].(map[string]any)
	}
	return items
}

// fill sets a field that is absent or empty. Where a parent is no mapping, it leaves that for validation to report.
func fill(content map[string]any, value any, path ...string) {
	for _, name := range path[:len(path)-1] {
		if content != nil && content[name] == nil {
			content[name] = map[string]any{}
		}
		content = mappingAt(content, name)
	}
	if name := path[len(path)-1]; content != nil && (content[name] == nil || content[name] == "") {
		content[name] = value
	}
}
