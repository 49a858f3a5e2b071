package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

const barWidth = 20

// rollouts has a row for each stage of each profile whose change has not reached every cluster.
func (v view) rollouts() string {
	table := terminal.NewTable("PROFILE", "STAGE", "PROGRESS", "UPDATED", "STATE", "STATUS").Tint("STATE", stageColour)
	var notes strings.Builder
	for _, p := range v.Profiles {
		stages := p.stages()
		running := slices.ContainsFunc(stages, func(s v1alpha1.StageStatus) bool { return s.State != v1alpha1.StageComplete })
		if running || v.scope.oneProfile() {
			for _, s := range stages {
				name := "(rest)"
				if len(stages) == 1 {
					name = "(all)"
				}
				table.Add(p.Name, cmp.Or(s.Name, name), bar(s), fraction(s.Updated, s.Clusters), string(s.State), s.Message)
			}
		}
		if p.Rollout.RolledBack > 0 {
			fmt.Fprintf(&notes, "%s is rolled back on %s, until its input changes or you run `mooring rollback %[1]s --undo`.\n",
				p.Name, terminal.Count(p.Rollout.RolledBack, "cluster"))
		}
	}
	return v.table(table) + notes.String()
}

// stages makes up one stage for a profile that has none, while it is on its way.
func (p Profile) stages() []v1alpha1.StageStatus {
	c := p.Clusters
	moving := c.Matched - c.Ready - c.Stalled
	if len(p.Rollout.Stages) > 0 || moving <= 0 || p.Ready != metav1.ConditionFalse || p.Paused || p.Rollout.RolledBack > 0 {
		return p.Rollout.Stages
	}
	return []v1alpha1.StageStatus{{State: v1alpha1.StageProgressing, Clusters: c.Matched, Updated: c.Ready, Moving: moving, Failed: c.Stalled}}
}

// bar draws a stage's clusters as updated (#), moving (>), failed (!), skipped (~) and waiting (.).
// Whatever occurs at all gets a mark, so that neither a failure nor a straggler is rounded away.
func bar(s v1alpha1.StageStatus) string {
	const marks = "#>!~."
	counts := []int32{s.Updated, s.Moving, s.Failed, s.Skipped, s.Clusters - s.Updated - s.Moving - s.Failed - s.Skipped}
	widths, used, total := make([]int, len(counts)), 0, 0
	for _, n := range counts {
		total += max(0, int(n))
	}
	for i, n := range counts {
		if n > 0 {
			widths[i] = max(1, int(n)*barWidth/total)
			used += widths[i]
		}
	}
	if total == 0 {
		return "[" + strings.Repeat(" ", barWidth) + "]"
	}
	widths[slices.Index(widths, slices.Max(widths))] += barWidth - used
	var drawn strings.Builder
	for i, width := range widths {
		drawn.WriteString(strings.Repeat(marks[i:i+1], width))
	}
	return "[" + drawn.String() + "]"
}

func stageColour(cell string) terminal.Colour {
	switch v1alpha1.StageState(cell) {
	case v1alpha1.StageComplete:
		return terminal.Green
	case v1alpha1.StageHalted:
		return terminal.Red
	case v1alpha1.StageAwaitingApproval:
		return terminal.Yellow
	case v1alpha1.StageProgressing, v1alpha1.StageSoaking:
		return terminal.Cyan
	}
	return ""
}
