package rollout

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

// Observation is what one pass has found on a cluster.
type Observation struct {
	// Phase is as if the cluster had no past: never Soaking or Degraded, and Failed only if it has stalled.
	Phase v1alpha1.Phase
	// Wanted and Inputs are empty if the input was not rendered.
	Wanted string
	Inputs []string
	// Unwatched is set while no agent would report a loss of health, and WasUnwatched if that held at the observation before.
	Unwatched, WasUnwatched bool
	Timing
}

// JoinRevisions spells the revisions of a cluster's render and of its Local content as Progress does.
func JoinRevisions(remote, local string) string { return strings.TrimSuffix(remote+"+"+local, "+") }

// Advance returns a cluster's progress after an observation, and when time alone changes it next, if ever.
func Advance(before v1alpha1.Progress, seen Observation, now time.Time) (after v1alpha1.Progress, again time.Time) {
	stamp := metav1.NewMicroTime(now.Truncate(time.Microsecond))
	after = before
	if seen.Wanted != "" && seen.Wanted != before.Wanted {
		after = v1alpha1.Progress{Wanted: seen.Wanted, ChangedAt: stamp, Changed: changedSince(before, seen.Inputs), Healthy: before.Healthy}
		if len(before.Healthy) > 0 && before.Healthy[0] == seen.Wanted {
			after.Healthy = before.Healthy[:1] // The one before it may no longer be stored.
		}
	}
	if seen.Wanted != "" {
		after.Inputs = seen.Inputs
	}
	if phase := phaseAfter(after, seen, now); phase != after.Phase || phase == v1alpha1.PhaseSoaking && seen.WasUnwatched && !seen.Unwatched {
		after.Phase, after.Since = phase, stamp
	}
	others := slices.DeleteFunc(slices.Clone(after.Healthy), func(revision string) bool { return revision == after.Wanted })
	switch after.Phase {
	case v1alpha1.PhaseHealthy:
		after.Healthy = append([]string{after.Wanted}, others[:min(len(others), 1)]...)
	case v1alpha1.PhaseRolledBack:
		after.Healthy = others
	case v1alpha1.PhaseSoaking:
		if !seen.Unwatched {
			again = after.Since.Add(seen.Soak)
		}
	case v1alpha1.PhaseMoving, v1alpha1.PhaseDegraded:
		if seen.Deadline > 0 {
			again = after.Since.Add(seen.Deadline)
		}
	}
	return after, again
}

// changedSince lists the inputs that are new since the cluster last settled.
func changedSince(before v1alpha1.Progress, inputs []string) []string {
	settled := before.Phase == v1alpha1.PhaseRolledBack || slices.Contains(before.Healthy, before.Wanted)
	changed := slices.DeleteFunc(slices.Clone(inputs), func(input string) bool {
		return slices.Contains(before.Inputs, input) && (settled || !slices.Contains(before.Changed, input))
	})
	// The edit that moved the others may be one that it was away for.
	present := generationIn(inputs)
	for missed := max(generationIn(before.Inputs)+1, present-maxMissedSpecs); missed < present; missed++ {
		changed = append(changed, SpecInput(missed))
	}
	return changed
}

func phaseAfter(before v1alpha1.Progress, seen Observation, now time.Time) v1alpha1.Phase {
	elapsed := now.Sub(before.Since.Time)
	switch seen.Phase {
	case v1alpha1.PhaseHealthy:
		soaked := before.Phase == v1alpha1.PhaseSoaking && elapsed >= seen.Soak && !seen.Unwatched && !seen.WasUnwatched
		if seen.Soak > 0 && !soaked && before.Phase != v1alpha1.PhaseHealthy {
			return v1alpha1.PhaseSoaking
		}
	case v1alpha1.PhaseBlocked:
		// A revision that has failed and is not in force, such as an atomic chart's, is no better for a closed window.
		if before.Phase == v1alpha1.PhaseFailed {
			return before.Phase
		}
	case v1alpha1.PhaseMoving:
		switch before.Phase {
		case v1alpha1.PhaseHealthy, v1alpha1.PhaseSoaking:
			return v1alpha1.PhaseDegraded
		case v1alpha1.PhaseMoving, v1alpha1.PhaseDegraded, v1alpha1.PhaseFailed:
			if seen.Deadline > 0 && elapsed >= seen.Deadline {
				return v1alpha1.PhaseFailed
			}
			if seen.Deadline > 0 || before.Phase != v1alpha1.PhaseFailed {
				return before.Phase
			}
		}
	}
	return seen.Phase
}

// WayBack returns the last healthy revision other than the given one, if there is any.
func WayBack(progress v1alpha1.Progress, from string) string {
	for _, revision := range progress.Healthy {
		if revision != from {
			return revision
		}
	}
	return ""
}
