package status

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

const maxFields = 3

// Drift is a drift with the place where it happened.
type Drift struct {
	Profile string `json:"profile"`
	Cluster string `json:"cluster"`
	v1alpha1.Drift
}

// Drifts returns the drifts that were detected after a time, oldest first.
func (f *Fleet) Drifts(after time.Time) []Drift {
	drifts := []Drift{}
	for _, s := range f.Summaries {
		for _, d := range slices.Backward(s.Status.RecentDrift) {
			if d.DetectedAt.After(after) {
				drifts = append(drifts, Drift{find.Name(s.ProfileKey()), s.ClusterKey().String(), d})
			}
		}
	}
	slices.SortStableFunc(drifts, func(a, b Drift) int { return a.DetectedAt.Compare(b.DetectedAt.Time) })
	return drifts
}

// Unseen picks out, from one list of drifts after another, those that are new.
type Unseen struct {
	seen map[driftID]bool
}

type driftID struct {
	profile, cluster string
	object           v1alpha1.ObjectKey
	detected         int64
	outcome          v1alpha1.DriftOutcome
}

// Of returns the drifts that the last call did not have.
func (u *Unseen) Of(drifts []Drift) (fresh []Drift) {
	seen := make(map[driftID]bool, len(drifts))
	for _, d := range drifts {
		id := driftID{d.Profile, d.Cluster, d.Object, d.DetectedAt.UnixMicro(), d.Outcome}
		if seen[id] = true; !u.seen[id] {
			fresh = append(fresh, d)
		}
	}
	u.seen = seen
	return fresh
}

// NewDriftTable returns a table for AddDrifts.
func NewDriftTable() *terminal.Table {
	return terminal.NewTable("TIME", "CLUSTER", "PROFILE", "OBJECT", "CHANGE", "MANAGER", "OUTCOME", "FIELDS").Tint("OUTCOME", outcomeColour)
}

// AddDrifts adds a row for each drift. A wide one has every field.
func AddDrifts(table *terminal.Table, drifts []Drift, wide bool) {
	for _, d := range drifts {
		fields := terminal.Some(d.Fields, maxFields)
		if wide {
			fields = strings.Join(d.Fields, ", ")
		}
		table.Add(d.DetectedAt.UTC().Format(time.RFC3339), d.Cluster, d.Profile, d.Object.String(), string(d.Change), d.Manager, outcome(d.Drift), fields)
	}
}

func outcome(d v1alpha1.Drift) string {
	// The two times come from the agent's clock and the hub's, which may disagree.
	if d.RepairedAt == nil || d.RepairedAt.Time.Before(d.DetectedAt.Time) {
		return string(d.Outcome)
	}
	return fmt.Sprintf("%s in %s", d.Outcome, d.RepairedAt.Sub(d.DetectedAt.Time).Round(100*time.Microsecond))
}

func outcomeColour(cell string) terminal.Colour {
	word, _, _ := strings.Cut(cell, " ")
	switch v1alpha1.DriftOutcome(word) {
	case v1alpha1.DriftRepaired:
		return terminal.Green
	case v1alpha1.DriftContested, v1alpha1.DriftUnrepairable:
		return terminal.Red
	case v1alpha1.DriftReported, v1alpha1.DriftLeft, v1alpha1.DriftSuspended:
		return terminal.Yellow
	}
	return ""
}
