package render

import "mooring.dev/mooring/api/v1alpha1"

// A milestone is a point in a Helm release's life cycle. It is rendered,
// stored, claimed and planned like an object, and exists in no cluster.
const (
	MilestoneGroup = "helm.mooring.dev"

	// ReleaseStart comes before a chart's objects: the new record and the pre hooks.
	ReleaseStart = "ReleaseStart"
	// ReleaseEnd comes after them: the post hooks, and the record marked as deployed.
	ReleaseEnd = "Release"
	// ReleaseAbsence makes sure that a release is uninstalled.
	ReleaseAbsence = "ReleaseAbsence"
)

// IsMilestone reports whether a key is that of a milestone.
func IsMilestone(key v1alpha1.ObjectKey) bool { return key.Group == MilestoneGroup }

// MilestoneOf returns the key of another milestone of the same release.
func MilestoneOf(key v1alpha1.ObjectKey, kind string) v1alpha1.ObjectKey {
	key.Kind = kind
	return key
}

// The annotations that tie an object to its release, for the Helm CLI too.
const (
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// Declared counts the manifests that are objects, and not milestones.
func (o *Output) Declared() int {
	count := 0
	for _, manifest := range o.Manifests {
		if !IsMilestone(manifest.Key) {
			count++
		}
	}
	return count
}

// Declared counts the objects that are not milestones.
func (r *Render) Declared() int {
	count := len(r.Objects)
	for _, part := range r.Inputs.Parts {
		if part.Chart != nil {
			count -= len(part.Output.Manifests) - part.Output.Declared()
		}
	}
	return count
}
