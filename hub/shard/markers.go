package shard

import "maps"

// The labels and annotations that place a WorkloadCluster.
const (
	// Label names the shard that a cluster belongs on. Set by a person, it is a pin.
	Label = "mooring.dev/shard"
	// SpreadAnnotation repeats the Label where the hub chose it.
	SpreadAnnotation = "mooring.dev/spread-to"
	// ServedByLabel names the one shard that may write to a cluster now. Its ClusterSummaries have it too.
	ServedByLabel = "mooring.dev/served-by"
	// MovingAnnotation asks that shard to let go, and names the Deployment that is next.
	MovingAnnotation = "mooring.dev/moving-to"
	// SveltosKey, as an annotation or a label, keeps the clusters with one value together.
	SveltosKey = "sharding.projectsveltos.io/key"
)

// Unmarked returns a copy of labels or annotations without those that place a cluster.
func Unmarked(all map[string]string) map[string]string {
	kept := maps.Clone(all)
	for _, key := range []string{Label, SpreadAnnotation, ServedByLabel, MovingAnnotation, SveltosKey} {
		delete(kept, key)
	}
	return kept
}
