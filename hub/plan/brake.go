package plan

import (
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// A source of fewer objects may lose most of them in an ordinary edit.
const massDeletionFloor = 10

// HeldSources returns the sources whose losses in the next render need
// approval, each with the number of objects that it had. The entries are as
// they stand under the current render, whose own held sources are given.
func HeldSources(entries map[v1alpha1.ObjectKey]*v1alpha1.Entry, current, next *render.Render, held map[string]int) map[string]int {
	had, lost, stillHeld := map[string]int{}, map[string]int{}, map[string]bool{}
	for key, entry := range entries {
		had[entry.Source]++
		if next.Find(key) == nil {
			lost[entry.Source]++
		}
		if current.Find(key) == nil {
			stillHeld[entry.Source] = true
		}
	}
	var nowHeld map[string]int
	for _, part := range next.Inputs.Parts {
		size, losses := had[part.Source], lost[part.Source]
		// Objects that a held revision added must not dilute what it lost.
		if before, wasHeld := held[part.Source]; wasHeld && stillHeld[part.Source] {
			size = before
		}
		massive := size >= massDeletionFloor && losses*2 > size
		if len(part.Output.Manifests) == 0 {
			massive = losses > 0 && !part.Options.AllowEmpty
		}
		if massive {
			if nowHeld == nil {
				nowHeld = map[string]int{}
			}
			nowHeld[part.Source] = size
		}
	}
	return nowHeld
}

// AwaitApproval counts the held steps that would delete something.
func AwaitApproval(removals []Step) int {
	count := 0
	for i := range removals {
		if removals[i].Held && removals[i].Op == Delete {
			count++
		}
	}
	return count
}
