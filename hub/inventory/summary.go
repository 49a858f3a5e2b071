package inventory

import (
	"strconv"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// maxShards keeps a name from sizing an allocation.
const maxShards = 10_000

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

func reduceSummary(object *v1alpha1.ResourceSummary) *summary {
	status := &object.Status
	return &summary{
		name: object.Name, resourceVersion: object.ResourceVersion, generation: object.Generation,
		digest:             render.Hash(object.Spec.Objects...),
		observedGeneration: status.ObservedGeneration,
		drifted:            status.Drifted, unhealthy: status.Unhealthy, unwatched: status.Unwatched,
	}
}

func (s *summary) id() string { return s.name }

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
