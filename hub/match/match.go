// Package match decides, without I/O, which clusters a profile is on and when it may leave one.
package match

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// Targeting is a profile's selector and cluster refs.
type Targeting struct {
	// namespace confines a Profile.
	namespace  string
	selector   labels.Selector
	dependants []Targeting
	refs       []v1alpha1.ClusterRef
	// holders names the profiles that depend on this one. To drop an entry of dependsOn is an edit of where this one goes.
	holders []string
}

// TargetingOf compiles a profile's targeting.
func TargetingOf(profile *v1alpha1.AnyProfile) (Targeting, error) {
	spec := &profile.Spec
	targeting := Targeting{namespace: profile.Namespace, selector: labels.Nothing(), refs: spec.ClusterRefs}
	if len(spec.ClusterSelector.MatchLabels)+len(spec.ClusterSelector.MatchExpressions) == 0 {
		return targeting, nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&spec.ClusterSelector)
	if err == nil {
		targeting.selector = selector
	}
	return targeting, err
}

// Matches reports whether the profile is meant for a cluster.
func (t Targeting) Matches(cluster *v1alpha1.WorkloadCluster) bool {
	if t.namespace != "" && t.namespace != cluster.Namespace {
		return false
	}
	if slices.ContainsFunc(t.dependants, func(dependant Targeting) bool { return dependant.Matches(cluster) }) {
		return true
	}
	return t.selector.Matches(labels.Set(cluster.Labels)) || slices.ContainsFunc(t.refs, func(ref v1alpha1.ClusterRef) bool {
		return ref.Namespace == cluster.Namespace && ref.Name == cluster.Name
	})
}

// revisionOf identifies a profile's targeting, and is what a person approves.
func revisionOf(spec *v1alpha1.ProfileSpec, targeting Targeting) string {
	selector, _ := json.Marshal(spec.ClusterSelector) // Both are plain strings.
	refs, _ := json.Marshal(spec.ClusterRefs)
	texts := [][]byte{selector, refs}
	for _, holder := range targeting.holders {
		texts = append(texts, []byte(holder))
	}
	return render.Hash(texts...)
}

// Approved reports whether a profile's annotation approves a revision.
func Approved(profile metav1.Object, revision string) bool {
	for approved := range strings.SplitSeq(profile.GetAnnotations()[v1alpha1.ApproveAnnotation], ",") {
		if strings.TrimSpace(approved) == revision {
			return true
		}
	}
	return false
}

// Abandoned reports whether any of the objects is annotated to skip its clean-up.
func Abandoned(objects ...metav1.Object) bool {
	return slices.ContainsFunc(objects, func(object metav1.Object) bool {
		return object.GetAnnotations()[v1alpha1.AbandonAnnotation] == "true"
	})
}

// SummaryName returns the name of the ClusterSummary for a profile, given by its ID, and a cluster.
func SummaryName(profile, cluster string) string {
	name := profile + "--" + cluster
	if strings.Contains(profile, "--") || strings.Contains(cluster, "--") {
		return name + "-" + render.Hash(profile, cluster)[:6]
	}
	return name
}
