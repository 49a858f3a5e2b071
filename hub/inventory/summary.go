package inventory

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// maxShards keeps a name from sizing an allocation.
const maxShards = 10_000

func summaryResource() schema.GroupVersionResource {
	return v1alpha1.GroupVersion().WithResource("resourcesummaries")
}

// summary is the latest that is known of one ResourceSummary in the cluster.
type summary struct {
	name            string
	resourceVersion string
	gone            bool
	generation      int64
	// digest is a hash of the inventory lines.
	digest string

	observedGeneration int64
	drifted            []v1alpha1.DriftNotice
	unhealthy          []v1alpha1.HealthNotice
	unwatched          []string
}

func reduceSummary(object *unstructured.Unstructured) *summary {
	var status v1alpha1.ResourceSummaryStatus
	if reported, ok := object.Object["status"].(map[string]any); ok {
		if runtime.DefaultUnstructuredConverter.FromUnstructured(reported, &status) != nil {
			status = v1alpha1.ResourceSummaryStatus{} // As good as no report.
		}
	}
	return &summary{
		name: object.GetName(), resourceVersion: object.GetResourceVersion(), generation: object.GetGeneration(),
		digest:             render.Hash(linesOf(object)...),
		observedGeneration: status.ObservedGeneration,
		drifted:            status.Drifted, unhealthy: status.Unhealthy, unwatched: status.Unwatched,
	}
}

func linesOf(object *unstructured.Unstructured) []string {
	lines, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "objects")
	return lines
}

func (s *summary) tombstone(resourceVersion string) *summary {
	return &summary{name: s.name, resourceVersion: resourceVersion, gone: true}
}

func (s *summary) exists() bool { return s != nil && !s.gone }

func summaryName(profile string, index int) string { return profile + "-" + strconv.Itoa(index) }

func parseSummaryName(name string) (profile string, index int, ok bool) {
	dash := strings.LastIndexByte(name, '-')
	index, err := strconv.Atoi(name[dash+1:])
	if dash <= 0 || err != nil || index >= maxShards || summaryName(name[:dash], index) != name {
		return "", 0, false
	}
	return name[:dash], index, true
}
