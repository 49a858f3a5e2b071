package plan

import (
	"slices"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// Unlisted returns an entry for each node that has none and may have been written. Such an
// entry has no UID, so it gives a right only to an object that carries the profile's annotation.
func Unlisted(nodes []*Node, entries map[v1alpha1.ObjectKey]*v1alpha1.Entry) []*v1alpha1.Entry {
	var unlisted []*v1alpha1.Entry
	for _, node := range nodes {
		if node.Served() && entries[node.Key] == nil && node.Object.Manifest.Policy.Apply != v1alpha1.ApplyExists {
			unlisted = append(unlisted, (&Step{Node: node}).Intent())
		}
	}
	return unlisted
}

// PlaceDropped settles the identity of objects that no render declares any more.
func PlaceDropped(objects []*render.Object, resolve Resolver) []*Node {
	nodes := make([]*Node, len(objects))
	for i, object := range objects {
		nodes[i] = placeObject(nil, object, nil, resolve)
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return a.Key.Compare(b.Key) })
	return nodes
}
