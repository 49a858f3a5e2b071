package plan

import (
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// Each chart is a stage of its own, numbered by its place in the profile. Other
// content goes ahead of the charts, whose hooks may need it, except for custom
// resources and webhooks, which may need the charts.
const (
	stageAhead  = 0
	stageBehind = math.MaxInt32
)

// A chart's own phases, around those of its objects.
const (
	phaseChartCRDs    = PhaseDefinitions - 2
	phaseReleaseStart = PhaseDefinitions - 1
	phaseReleaseEnd   = PhaseAggregated + 1
)

// milestoneResource stands in for the resource that a milestone does not have.
const milestoneResource = "releases"

// placeAmongCharts sets a node's stage and, in a chart, its phase.
func (n *Node) placeAmongCharts() {
	switch {
	case n.Key.Kind == render.ReleaseEnd && render.IsMilestone(n.Key):
		n.Phase = phaseReleaseEnd
	case render.IsMilestone(n.Key):
		n.Phase = phaseReleaseStart
	case n.Object != nil && n.Object.FromCRDsFolder():
		n.Phase = phaseChartCRDs
	}
	switch {
	case n.Chart != nil:
		n.Stage = n.Chart.Place
	case n.Phase > PhaseWorkloads:
		n.Stage = stageBehind
	default:
		n.Stage = stageAhead
	}
}

// linkReleases puts each chart's objects between its milestones. Unlike the
// order of phases, that holds under continueOnError too.
func (g *Graph) linkReleases() {
	starts, ends := map[string]*Node{}, map[string]*Node{}
	for _, node := range g.Nodes {
		switch node.Phase {
		case phaseReleaseStart:
			starts[node.Object.Source] = node
		case phaseReleaseEnd:
			ends[node.Object.Source] = node
		default:
		}
	}
	for _, node := range g.Nodes {
		start, end := starts[node.Object.Source], ends[node.Object.Source]
		switch {
		case start == nil || end == nil || node == end:
		case node == start:
			end.Needs = append(end.Needs, start)
		case node.Phase == phaseChartCRDs:
			start.Needs = append(start.Needs, node)
		case node.Chart.Waits() && (node.Chart.Options.WaitForJobs || !node.Key.Is(v1alpha1.KindJob)):
			node.Needs, end.After = append(node.Needs, start), append(end.After, node)
		default:
			node.Needs, end.Needs = append(node.Needs, start), append(end.Needs, node)
		}
	}
}

// endWhatStarts makes the end of a release due whenever its start is.
func endWhatStarts(graph *Graph, steps []Step) {
	for i := range steps {
		if start := &steps[i]; start.Op != None && render.IsMilestone(start.Key) && start.Key.Kind == render.ReleaseStart {
			if end := graph.ByKey[render.MilestoneOf(start.Key, render.ReleaseEnd)]; end != nil && steps[end.index].Op == None {
				steps[end.index].Op, steps[end.index].Reason = Update, start.Reason
			}
		}
	}
}

func (r Rival) hasReached() bool {
	return r.Active && r.Entry != nil && r.Entry.State == v1alpha1.EntryExternal
}

// inSameRelease reports whether a live object was made by the Helm CLI for the release that declares it now.
func inSameRelease(step *Step, live metav1.Object) bool {
	if step.Chart == nil {
		return false
	}
	declared, found := step.Object.Manifest.Unstructured().GetAnnotations(), live.GetAnnotations()
	return found[render.ReleaseNameAnnotation] != "" &&
		found[render.ReleaseNameAnnotation] == declared[render.ReleaseNameAnnotation] &&
		found[render.ReleaseNamespaceAnnotation] == declared[render.ReleaseNamespaceAnnotation]
}

// TitleToRelease returns the conflict, if any, with a release whose latest record names that owner and agent namespace.
func (c Claimant) TitleToRelease(step *Step, owner, agent string, rivals []Rival) error {
	c.TakeOwnership = c.TakeOwnership || step.Object.TakesOwnership()
	if at := slices.IndexFunc(rivals, func(rival Rival) bool { return c.Defers(rival.Profile) && rival.hasReached() }); at >= 0 {
		return belongsToSuperior(rivals[at].Profile)
	}
	switch {
	case c.Defers(owner):
		return belongsToSuperior(owner)
	case c.Overrides(owner):
		// Its records hold the tenant's hooks and values, which would be run with the hub's rights.
		return conflict("it belongs to profile %s, and a tenant's release is never taken over; remove it from that Profile, or uninstall it with Helm", owner)
	}
	if owner == "" || agent != c.Agent {
		if c.TakeOwnership {
			return nil
		}
		return conflict("it exists and does not belong to this hub; set takeOwnership to adopt it")
	}
	for _, rival := range rivals {
		if rival.Profile == owner {
			return c.outranks(rival)
		}
	}
	return nil
}
