package status

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

// These keep one part of a large fleet from pushing the rest off the screen.
const (
	maxRows   = 20
	maxCauses = 10
	maxNames  = 3
	maxDrifts = 5
)

// Style says how to write a Fleet for a person.
type Style struct {
	Palette terminal.Palette
	// Wide adds columns, and leaves out no row.
	Wide bool
	Now  time.Time
}

type view struct {
	Report
	Style
	scope Scope
}

// Text writes the fleet's report for a person to read.
func (f *Fleet) Text(report Report, style Style) string {
	v := view{report, style, f.Scope}
	sections := [][2]string{{"Profile", v.profiles()}, {"Clusters", cmp.Or(v.deliveries(), "None.\n")}}
	if !f.Scope.oneProfile() {
		sections = [][2]string{
			{"Clusters", cmp.Or(v.clusters(), f.none("WorkloadClusters", "None. Add one with `mooring register`.\n"))},
			{"Profiles", cmp.Or(v.profiles(), f.none("Profiles", "None.\n"))},
		}
	}
	sections = append(sections, [][2]string{
		{"Rollouts", v.rollouts()}, {"Not ready", v.causes()}, {"Waiting for `mooring approve`", v.holds()}, {"Recent drift", v.drifts(f.Drifts(time.Time{}))},
	}...)
	var parts []string
	for _, section := range sections {
		if title, body := section[0], section[1]; body != "" {
			parts = append(parts, style.Palette.Paint(terminal.Bold, title+":")+"\n"+body)
		}
	}
	return strings.Join(parts, "\n")
}

func (f *Fleet) none(kind, otherwise string) string {
	if f.hides(kind) {
		return "You may not list " + kind + ".\n"
	}
	return otherwise
}

func (v view) table(table *terminal.Table) string {
	if table.Empty() {
		return ""
	}
	return table.Tint("READY", readyColour).Flush(v.Palette)
}

func (v view) header(always []string, wide ...string) *terminal.Table {
	if v.Wide {
		always = append(always, wide...)
	}
	return terminal.NewTable(always...)
}

// shorten cuts a long list down to its first rows that are not fine, and says what it left out.
func shorten[Row any](v view, rows []Row, limit int, noun string, fine func(Row) bool) (shown []Row, note string) {
	if v.Wide || len(rows) <= limit {
		return rows, ""
	}
	shown = slices.DeleteFunc(slices.Clone(rows), fine)
	var omitted []string
	if len(shown) > limit {
		omitted = append(omitted, terminal.Count(len(shown)-limit, "more "+noun))
	}
	if well := len(rows) - len(shown); well > 0 {
		omitted = append(omitted, terminal.Count(well, "ready "+noun))
	}
	return shown[:min(len(shown), limit)], strings.Join(omitted, " and ") + " not shown; -o wide lists all.\n"
}

func (v view) clusters() string {
	table := v.header([]string{"CLUSTER", "READY", "VERSION", "PLACEMENT", "AGENT", "STATUS"}, "LABELS")
	shown, note := shorten(v, v.Clusters, maxRows, "cluster", func(c Cluster) bool { return c.IsReady() && !c.agentSilent })
	for _, c := range shown {
		table.Add(c.Name, string(c.Ready), c.Version, string(c.Placement), c.Agent, c.Message, labels.Set(c.Labels).String())
	}
	return v.table(table) + note
}

func (v view) profiles() string {
	table := v.header([]string{"PROFILE", "READY", "CLUSTERS", "STALLED", "DRIFTED", "STATUS"}, "MODE", "TIER")
	shown, note := shorten(v, v.Profiles, maxRows, "profile", func(p Profile) bool { return p.IsReady() && p.Clusters.Drifted == 0 })
	for _, p := range shown {
		message := p.Message
		if !v.Wide && len(v.Causes) > 0 && strings.Contains(message, " clusters ready; ") {
			message = p.Reason // The causes have the rest.
		}
		table.Add(p.Name, string(p.Ready), fraction(p.Clusters.Ready, p.Clusters.Matched), count(p.Clusters.Stalled), count(p.Clusters.Drifted),
			message, string(p.SyncMode), count(p.Tier))
	}
	return v.table(table) + note
}

func (v view) deliveries() string {
	if !v.scope.oneProfile() {
		return ""
	}
	table := v.header([]string{"CLUSTER", "READY", "REVISION", "APPLIED", "HEALTHY", "DRIFTED", "REASON"}, "PHASE", "MESSAGE")
	shown, note := shorten(v, v.Deliveries, maxRows, "cluster", func(d Delivery) bool { return d.IsReady() && d.Objects.Drifted == 0 })
	for _, d := range shown {
		drifted := count(d.Objects.Drifted)
		if d.Drifted == metav1.ConditionUnknown {
			drifted = string(d.Drifted) // With no agent reporting, zero would be a guess.
		}
		table.Add(d.Cluster, string(d.Ready), d.Revision, fraction(d.Objects.Applied, d.Objects.Desired),
			fraction(d.Objects.Healthy, d.Objects.Desired), drifted, d.Reason, string(d.Phase), d.Message)
	}
	return v.table(table) + note
}

func (v view) causes() string {
	var text strings.Builder
	shown, note := shorten(v, v.Causes, maxCauses, "cause", func(Cause) bool { return false })
	for _, c := range shown {
		names, example := maxNames, c.Example
		if v.Wide {
			names = max(len(c.Clusters), len(c.Profiles))
		}
		where, from := terminal.Some(c.Clusters, names), ""
		if len(c.Clusters) > 1 {
			where, from = terminal.Count(len(c.Clusters), "cluster")+" ("+where+")", example.Cluster+": "
		}
		fmt.Fprintf(&text, "%s: %s\n  %s\n", Headline(example.State, v.Palette),
			terminal.Safe(terminal.Some(c.Profiles, names)+" on "+where), terminal.Safe(from+example.Message))
		if v.Wide || v.scope.oneProfile() {
			for _, line := range Obstacles(example.Message, example.Pending) {
				fmt.Fprintf(&text, "    %s\n", terminal.Safe(line))
			}
		}
	}
	return text.String() + note
}

// Headline is a state's reason, and whether it needs a person.
func Headline(state State, palette terminal.Palette) string {
	switch reason := terminal.Safe(state.Reason); {
	case state.IsReady():
		return palette.Paint(terminal.Green, reason)
	case state.Stalled:
		return palette.Paint(terminal.Red, reason+" (stalled)")
	default:
		return palette.Paint(terminal.Yellow, reason)
	}
}

// Obstacles describes the pending objects that a condition's message does not.
func Obstacles(message string, pending []v1alpha1.ObjectProblem) (lines []string) {
	for _, p := range pending {
		if !strings.Contains(message, p.Object.String()) || !strings.Contains(message, p.Message) {
			lines = append(lines, fmt.Sprintf("%s (%s): %s", p.Object, p.Reason, p.Message))
		}
	}
	return lines
}

func (v view) holds() string {
	shown, note := shorten(v, v.Holds, maxRows, "hold", func(Hold) bool { return false })
	return v.table(HoldTable(shown)) + note
}

func (v view) drifts(drifts []Drift) string {
	table := terminal.NewTable("AGE", "PROFILE", "CLUSTER", "OUTCOME", "CHANGE").Tint("OUTCOME", outcomeColour)
	older := max(0, len(drifts)-maxDrifts)
	for _, d := range slices.Backward(drifts[older:]) {
		table.Add(duration.HumanDuration(max(0, v.Now.Sub(d.DetectedAt.Time))), d.Profile, d.Cluster, outcome(d.Drift), d.String())
	}
	if older > 0 {
		return v.table(table) + "`mooring drift` lists " + strconv.Itoa(older) + " more.\n"
	}
	return v.table(table)
}

func readyColour(cell string) terminal.Colour {
	switch metav1.ConditionStatus(cell) {
	case metav1.ConditionTrue:
		return terminal.Green
	case metav1.ConditionFalse:
		return terminal.Red
	case metav1.ConditionUnknown:
		return terminal.Yellow
	}
	return ""
}

func count(n int32) string { return strconv.Itoa(int(n)) }

func fraction(part, whole int32) string { return count(part) + "/" + count(whole) }
