package sveltos

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/api/v1alpha1"
)

const defaultTier = 100

// Plan is a handover, from wherever an earlier run has left it.
type Plan struct {
	// clusters are to be registered.
	clusters []*unstructured.Unstructured
	// waves hold the profiles, those that win conflicts first.
	waves [][]*move
	// staying holds the profiles that were asked for and cannot be handed over.
	staying []*move
}

// planner knows, for each cluster, what would keep a profile from changing hands there.
type planner struct {
	*Live
	Choice
	usable, paused map[types.NamespacedName]bool
}

// NewPlan plans the handover of the selected conversions.
func NewPlan(live *Live, selected []*Conversion, choice Choice) *Plan {
	plan := &Plan{}
	p := &planner{Live: live, Choice: choice, usable: map[types.NamespacedName]bool{}, paused: map[types.NamespacedName]bool{}}
	for key, cluster := range live.clusters {
		p.usable[key], p.paused[key] = true, isSet(cluster.Object, "spec", "paused")
	}
	conversions := map[types.NamespacedName]*Conversion{}
	for _, c := range selected {
		key := keyOf(c.Source)
		if isProfile(c.Source) {
			conversions[key] = c
			continue
		}
		p.paused[key] = p.paused[key] || isSet(c.Source.Object, "spec", "paused")
		if !p.usable[key] && p.accepts(c) && c.Source.GetDeletionTimestamp() == nil {
			p.usable[key], plan.clusters = true, append(plan.clusters, c.Object)
		}
	}
	moves := p.moves(conversions)
	link(moves)
	spread(moves)
	plan.arrange(moves)
	return plan
}

func (p *planner) accepts(c *Conversion) bool {
	return c.Object != nil && (c.Worst() == Note || p.AcceptLosses)
}

// moves returns one for each profile of Sveltos, and one for each of ours that Sveltos has let go of already.
func (p *planner) moves(conversions map[types.NamespacedName]*Conversion) []*move {
	byKey := map[types.NamespacedName]*move{}
	for key, ours := range p.profiles {
		if hasAnnotation(ours, rehearsedAnnotation) {
			byKey[key] = &move{key: key, ours: ours, wanted: true} // Whatever is named, nobody else looks after its add-ons.
		}
	}
	for _, theirs := range p.Objects {
		if !isProfile(theirs) {
			continue
		}
		key := keyOf(theirs)
		m := &move{key: key, theirs: theirs, ours: p.profiles[key], summaries: p.summaries[key], conflicts: conflictWords(p.summaries[key]), wanted: p.wants(key)}
		switch leaving := theirs.GetDeletionTimestamp() != nil && byKey[key] != nil; {
		case leaving:
			m.wanted = true
		case !m.wanted:
			m.obstacle = "it was not named"
		default:
			m.converted, m.obstacle = conversions[key].Object, cmp.Or(p.obstacle(m, conversions[key]), p.clusterObstacle(m))
		}
		byKey[key] = m
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b *move) int { return strings.Compare(a.String(), b.String()) })
}

func hasAnnotation(object *unstructured.Unstructured, key string) bool {
	_, found := object.GetAnnotations()[key]
	return found
}

func (p *planner) obstacle(m *move, c *Conversion) string {
	switch {
	case m.theirs.GetDeletionTimestamp() != nil:
		return "it is being deleted"
	case c.Object == nil:
		return "it cannot be converted"
	case len(m.theirs.GetOwnerReferences()) > 0:
		return "its owner would make it again"
	case !p.accepts(c):
		return "some of it would be lost; correct that, or give --accept-losses"
	case m.ours != nil && (!hasAnnotation(m.ours, modeAnnotation) || !inDryRun(m.ours)):
		return "Mooring has a profile of that name already"
	case isSet(c.Object.Object, "spec", "paused"):
		return "Sveltos does not let go of a paused profile; resume it first"
	case inDryRun(m.theirs):
		return "Sveltos does not let go of a profile in DryRun; give it its real syncMode, or apply the converted one yourself"
	}
	return ""
}

func inDryRun(profile *unstructured.Unstructured) bool {
	return textAt(profile.Object, "spec", "syncMode") == string(v1alpha1.SyncDryRun)
}

func (p *planner) clusterObstacle(m *move) string {
	for _, summary := range m.summaries {
		switch key := clusterOf(summary); {
		case p.paused[key] || isSet(summary.Object, "status", "reconciliationSuspended"):
			return fmt.Sprintf("the cluster %s is paused, or outside its window, and Sveltos does not let go until that ends", key)
		case p.usable[key] || summary.GetDeletionTimestamp() != nil:
		case textAt(summary.Object, "spec", "clusterType") == "Capi":
			return fmt.Sprintf("the Cluster API cluster %s has no WorkloadCluster; register it first", key)
		default:
			return fmt.Sprintf("the cluster %s cannot be carried whole; see above", key)
		}
	}
	return ""
}

// arrange sorts the moves into waves by rank. A dependency goes with its earliest dependant, which cannot be Ready without it.
func (p *Plan) arrange(all []*move) {
	var moves []*move
	for _, m := range all {
		switch {
		case !m.wanted:
		case m.obstacle != "":
			p.staying = append(p.staying, m)
		default:
			tier, _, _ := unstructured.NestedInt64(m.spec(), "tier")
			if m.rank, moves = 2*cmp.Or(tier, defaultTier), append(moves, m); len(m.conflicts) > 0 {
				m.rank++
			}
		}
	}
	for _, m := range moves {
		lowerDependencies(m)
	}
	byRank := map[int64][]*move{}
	for _, m := range moves {
		byRank[m.rank] = append(byRank[m.rank], m)
	}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		p.waves = append(p.waves, byRank[rank])
	}
}

// Complete reports whether every chosen profile can be handed over.
func (p *Plan) Complete() bool { return len(p.staying) == 0 }

// pending returns the moves that have yet to be rehearsed and let go of.
func (p *Plan) pending() []*move {
	return slices.DeleteFunc(slices.Concat(p.waves...), func(m *move) bool { return !m.movable() })
}

// Write prints the plan.
func (p *Plan) Write(out io.Writer) {
	say(out, "Plan:")
	all := slices.Concat(p.waves...)
	var clusters []string
	for _, cluster := range p.clusters {
		clusters = append(clusters, nameOf(keyOf(cluster)))
	}
	number := 0
	step := func(what string, names []string) {
		if len(names) > 0 {
			number++
			say(out, "  %d. %s: %s", number, what, strings.Join(names, ", "))
		}
	}
	step("Register", clusters)
	step("Create in DryRun, and go on only if that would change nothing", namesOf(p.pending()))
	step("Set LeavePolicies in Sveltos, and then delete there", namesOf(slices.DeleteFunc(slices.Clone(all), func(m *move) bool { return m.theirs == nil })))
	step("Adopt in place, and wait for Ready", namesOf(all))
	if number == 0 {
		say(out, "  Nothing to do.")
	}
	for _, m := range p.staying {
		say(out, "  %s stays with Sveltos: %s", m, m.obstacle)
	}
}

func namesOf(moves []*move) (names []string) {
	for _, m := range moves {
		names = append(names, m.String())
	}
	return names
}
