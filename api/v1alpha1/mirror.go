package v1alpha1

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// MirrorAnnotation holds a Mirror, as JSON, on a WorkloadCluster that the hub made for a Cluster API Cluster.
const MirrorAnnotation = "mooring.dev/mirror"

// Mirror is what the hub last took from a Cluster API Cluster. It tells the hub's edits from a user's.
// +kubebuilder:object:generate=false
type Mirror struct {
	// Owner is the Cluster's UID, from the owner reference.
	Owner types.UID `json:"-"`
	// Labels are the keys of the Cluster's labels.
	Labels []string `json:"labels,omitempty"`
	// ShardKey is set while the Cluster has Sveltos' sharding annotation.
	ShardKey bool `json:"shardKey,omitempty"`
	// Initialized is set once the control plane is.
	Initialized bool `json:"initialized,omitempty"`
	// Paused is set while the Cluster is paused.
	Paused bool `json:"paused,omitempty"`
	// PausedBefore is set if a user had paused the WorkloadCluster by then.
	PausedBefore bool `json:"pausedBefore,omitempty"`
}

// MirrorOf returns nil unless the hub made the WorkloadCluster for a Cluster API Cluster that still owns it.
func MirrorOf(cluster *WorkloadCluster) *Mirror {
	recorded, marked := cluster.Annotations[MirrorAnnotation]
	owner := metav1.GetControllerOfNoCopy(cluster)
	if !marked || owner == nil || owner.Kind != "Cluster" || owner.Name != cluster.Name || !strings.HasPrefix(owner.APIVersion, "cluster.x-k8s.io/") {
		return nil
	}
	mirror := &Mirror{Owner: owner.UID}
	_ = json.Unmarshal([]byte(recorded), mirror) // A damaged record is written anew.
	return mirror
}
