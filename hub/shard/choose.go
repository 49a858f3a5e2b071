package shard

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Condition is on a WorkloadCluster, and False, while the cluster is not served where its Label says.
const Condition = "Placed"

// The reasons of that condition.
const (
	ReasonUnknownShard = "UnknownShard"
	ReasonLocalContent = "LocalContent"
	ReasonShardDown    = "ShardDown"
)

// Choice is where a cluster belongs.
type Choice struct {
	// Shard is empty if the hub has no shards.
	Shard string
	// Reason and Message say what stands in the way of the cluster's Label, if anything.
	Reason, Message string
}

// Choose places a cluster on one of count shards. local says whether it delivers to the management cluster.
func Choose(cluster metav1.Object, count int, local bool) Choice {
	pin := pinOf(cluster)
	switch {
	case count == 1:
		return Choice{}
	case local && pin != "" && pin != Local:
		return Choice{Local, ReasonLocalContent, fmt.Sprintf(
			"the label %s=%s is overruled: shard %s serves every cluster that has content with deploymentType Local", Label, pin, Local)}
	case local:
		return Choice{Shard: Local}
	case pin == "":
		return Choice{Shard: spread(cluster, count)}
	case Exists(pin, count):
		return Choice{Shard: pin}
	}
	// A slip of the pen moves nothing.
	shard := ServedBy(cluster)
	if !Exists(shard, count) {
		shard = spread(cluster, count)
	}
	return Choice{shard, ReasonUnknownShard, fmt.Sprintf(
		"there is no shard %s, so shard %s serves this cluster; remove the label %s, or set it to a number from 0 to %d", pin, shard, Label, count-1)}
}

// ServedBy returns the shard that holds a cluster or a ClusterSummary, if any does.
func ServedBy(object metav1.Object) string { return object.GetLabels()[ServedByLabel] }

// Moving reports whether a cluster's shard has been asked to let go of it.
func Moving(cluster metav1.Object) bool { return cluster.GetAnnotations()[MovingAnnotation] != "" }

func pinOf(cluster metav1.Object) string {
	if label := cluster.GetLabels()[Label]; label != cluster.GetAnnotations()[SpreadAnnotation] {
		return label
	}
	return ""
}

// spread is rendezvous hashing: a new shard takes the clusters that it scores highest on, and no other cluster moves.
func spread(cluster metav1.Object, count int) (best string) {
	key := cmp.Or(cluster.GetAnnotations()[SveltosKey], cluster.GetLabels()[SveltosKey], cluster.GetNamespace()+"/"+cluster.GetName())
	if Exists(key, count) {
		return key
	}
	var highest [sha256.Size]byte
	for number := range count {
		shard := strconv.Itoa(number)
		if score := sha256.Sum256([]byte(shard + "/" + key)); bytes.Compare(score[:], highest[:]) > 0 {
			best, highest = shard, score
		}
	}
	return best
}

// Record shows a choice in a cluster's Label, unless that is a pin. An empty one is someone else's too, and Cluster API's mirror would put it back.
func Record(cluster *metav1.ObjectMeta, choice Choice) {
	if label, set := cluster.Labels[Label]; pinOf(cluster) != "" || set && label == "" {
		delete(cluster.Annotations, SpreadAnnotation)
		return
	}
	Set(&cluster.Labels, Label, choice.Shard)
	Set(&cluster.Annotations, SpreadAnnotation, choice.Shard)
}

// Set sets a label or an annotation, or removes it if the value is empty.
func Set(markers *map[string]string, key, value string) {
	if value == "" {
		delete(*markers, key)
		return
	}
	if *markers == nil {
		*markers = map[string]string{}
	}
	(*markers)[key] = value
}
