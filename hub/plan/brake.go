package plan

import (
	"strings"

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
		if render.IsMilestone(key) {
			continue
		}
		had[entry.Source]++
		if next.Find(key) == nil {
			lost[entry.Source]++
		}
		if current.Find(key) == nil {
			stillHeld[entry.Source] = true
		}
	}
	var nowHeld map[string]int
	for source, losses := range lost {
		size, wasHeld := held[source]
		// Objects that a held revision added must not dilute what it lost.
		if wasHeld = wasHeld && stillHeld[source]; !wasHeld {
			size = had[source]
		}
		part, listed := successorOf(source, current, next, wasHeld)
		if !listed || part.Chart != nil && part.Chart.Uninstall {
			continue
		}
		massive := size >= massDeletionFloor && losses*2 > size
		if part.Output.Declared() == 0 {
			massive = !part.Options.AllowEmpty
		}
		if massive {
			if nowHeld == nil {
				nowHeld = map[string]int{}
			}
			nowHeld[source] = size
		}
	}
	return nowHeld
}

// successorOf returns the part that stands in a source's place. Removing an
// entry is an order, but pointing it at another path, or at nothing, may be a slip.
func successorOf(source string, current, next *render.Render, wasHeld bool) (render.Part, bool) {
	if part, listed := next.Part(source); listed {
		return part, true
	}
	origin, _, _ := strings.Cut(source, render.PathSeparator)
	// A source that is held and no longer listed was replaced by an earlier edit, so its successor is not new.
	_, wasListed := current.Part(source)
	for _, part := range next.Inputs.Parts {
		if _, known := current.Part(part.Source); known && (wasListed || !wasHeld) || part.Chart != nil {
			continue
		}
		if other, _, _ := strings.Cut(part.Source, render.PathSeparator); other == origin || part.Output.Declared() == 0 && !part.Options.AllowEmpty {
			return part, true
		}
	}
	return render.Part{}, false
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
