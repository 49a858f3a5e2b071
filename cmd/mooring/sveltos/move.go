package sveltos

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"mooring.dev/mooring/api/v1alpha1"
)

// move is one profile's way from Sveltos to Mooring.
type move struct {
	key types.NamespacedName
	// theirs is nil once Sveltos has let go, and ours is nil until it is made.
	theirs, ours *unstructured.Unstructured
	// converted is nil once it is too late to change ours.
	converted *unstructured.Unstructured
	summaries []*unstructured.Unstructured
	// conflicts holds the words of Sveltos' messages about its conflicts.
	conflicts sets.Set[string]
	// dependencies and dependants are the moves that dependsOn ties it to directly.
	dependencies, dependants []*move
	// rank is its tier, refined by who has won a tie.
	rank int64
	// obstacle says why it stays with Sveltos.
	obstacle string
	wanted   bool
}

func (m *move) String() string { return v1alpha1.ProfileKind(m.key) + " " + nameOf(m.key) }

func (m *move) spec() map[string]any { return mappingAt(cmp.Or(m.theirs, m.ours).Object, "spec") }

// movable reports whether it is yet to be rehearsed and let go of, and nothing stands in the way.
func (m *move) movable() bool { return m.obstacle == "" && m.converted != nil }

// clusters returns those on which Sveltos keeps the profile.
func (m *move) clusters() (keys []types.NamespacedName) {
	for _, summary := range m.summaries {
		if summary.GetDeletionTimestamp() == nil {
			keys = append(keys, clusterOf(summary))
		}
	}
	return keys
}

// neededOn returns those of its clusters that a dependant which is yet to be rehearsed is on too.
func (m *move) neededOn() []types.NamespacedName {
	needed := map[types.NamespacedName]bool{}
	for _, dependant := range m.dependants {
		if dependant.movable() {
			for _, cluster := range dependant.clusters() {
				needed[cluster] = true
			}
		}
	}
	return slices.DeleteFunc(m.clusters(), func(cluster types.NamespacedName) bool { return !needed[cluster] })
}

func clusterOf(summary *unstructured.Unstructured) types.NamespacedName {
	return types.NamespacedName{Namespace: summary.GetNamespace(), Name: textAt(summary.Object, "spec", "clusterName")}
}
