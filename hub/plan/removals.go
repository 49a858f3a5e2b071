package plan

import (
	"slices"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/render"
)

// Leftovers lists the entries that a render does not declare. A nil render declares none.
func Leftovers(entries map[v1alpha1.ObjectKey]*v1alpha1.Entry, r *render.Render) []*v1alpha1.Entry {
	var leftovers []*v1alpha1.Entry
	for key, entry := range entries {
		if r.Find(key) == nil {
			leftovers = append(leftovers, entry)
		}
	}
	slices.SortFunc(leftovers, func(a, b *v1alpha1.Entry) int { return a.Compare(b.ObjectKey) })
	return leftovers
}

// Removals returns a step for each leftover, in the reverse of the order of
// applying. Deletions of objects from the held sources are marked as held.
func Removals(s *Situation, leftovers []*v1alpha1.Entry, held map[string]int) []Step {
	nodes := removalOrder(s, leftovers)
	steps := make([]Step, len(nodes))
	for i, node := range nodes {
		entry := s.Entries[node.Key]
		step := Step{Node: node, Entry: entry, Op: Release, Wait: WaitNone, Owner: s.Claimant.Profile}
		switch {
		case entry.State == v1alpha1.EntryExternal && !render.IsMilestone(node.Key):
			step.Reason = "it is someone else's"
		case s.Claimant.HasHeir(node.Key, s.Rivals[node.Key]):
			step.Reason = "another profile wants it"
			step.Offered = !Keeps(node.Key, declaredPolicy(node)) && !render.IsMilestone(node.Key) &&
				!slices.ContainsFunc(s.Rivals[node.Key], func(rival Rival) bool { return rival.hasTaken(entry) })
		case Keeps(node.Key, declaredPolicy(node)):
			// The live object may be annotated otherwise, but not in the midst of a mass deletion.
			step.Reason, step.Look = "its kind or its annotation keeps it", true
		default:
			step.Op, step.Wait, step.Reason, step.Look = Delete, WaitGone, "it is no longer declared", true
		}
		steps[i] = step
	}
	deleting := map[string]bool{}
	for i := range steps {
		deleting[steps[i].Entry.Source] = deleting[steps[i].Entry.Source] || steps[i].Op == Delete
	}
	for i := range steps {
		source := steps[i].Entry.Source
		_, isHeld := held[source]
		steps[i].Held = isHeld && deleting[source] && steps[i].Look
	}
	return steps
}

func (r Rival) hasTaken(entry *v1alpha1.Entry) bool {
	return r.Entry != nil && r.Entry.UID != "" && (entry.UID == "" || !follow.Newer(entry.ResourceVersion, r.Entry.ResourceVersion))
}

// Needs reports whether deleting a namespace would take along an object that
// the profile declares, that is not free to go yet, or that is never to be deleted.
func Needs(namespace string, graph *Graph, removals []Step, dropped map[v1alpha1.ObjectKey]*render.Object) bool {
	for key, object := range dropped {
		if key.Namespace == namespace && object.Manifest.Policy.Delete == v1alpha1.DeleteNever {
			return true
		}
	}
	return slices.ContainsFunc(graph.Nodes, func(node *Node) bool { return node.Key.Namespace == namespace }) ||
		slices.ContainsFunc(removals, func(step Step) bool {
			return step.Key.Namespace == namespace && (step.Held || step.Offered || declaredPolicy(step.Node) == v1alpha1.DeleteNever)
		})
}

// Wanted reports whether a profile that is still being delivered declares the object.
func Wanted(rivals []Rival) bool {
	return slices.ContainsFunc(rivals, func(rival Rival) bool { return rival.Active })
}

// Keeps reports whether an object that is no longer wanted stays in the cluster.
func Keeps(key v1alpha1.ObjectKey, policy v1alpha1.DeletePolicy) bool {
	return policy == v1alpha1.DeleteNever || key.HoldsData() && policy != v1alpha1.DeleteAlways
}

func declaredPolicy(node *Node) v1alpha1.DeletePolicy {
	if node.Object == nil {
		return ""
	}
	return node.Object.Manifest.Policy.Delete
}

func (s *Situation) nodeOf(entry *v1alpha1.Entry, body *render.Object) *Node {
	node := &Node{
		Key: entry.ObjectKey, Resource: entry.GroupVersionResource(),
		Object: body, Content: entry.Content, Phase: PhaseOf(entry.ObjectKey),
	}
	// A chart that is still listed, if only to be uninstalled, has the last word on its options.
	if part, listed := s.Declared.Part(entry.Source); listed {
		node.Chart = part.Chart
	} else if body != nil {
		node.Chart = body.Chart
	}
	node.placeAmongCharts()
	return node
}

func removalOrder(s *Situation, leftovers []*v1alpha1.Entry) []*Node {
	nodes := make([]*Node, len(leftovers))
	byKey := make(map[v1alpha1.ObjectKey]*Node, len(leftovers))
	for i, entry := range leftovers {
		nodes[i] = s.nodeOf(entry, s.Body(entry))
		byKey[entry.ObjectKey] = nodes[i]
	}
	for _, node := range nodes {
		if node.Phase == PhaseCustom && byKey[apiServiceOf(node)] != nil {
			node.Phase = PhaseAggregated
		}
		if node.Object == nil {
			continue
		}
		for _, key := range node.Object.Manifest.Policy.DependsOn {
			if dependency := byKey[key]; dependency != nil {
				node.After = append(node.After, dependency)
			}
		}
	}
	// Bodies of different revisions can disagree; cut what they disagree on.
	for cycle := arrange(nodes); cycle != nil; cycle = arrange(nodes) {
		cycle[0].After = nil
	}
	dependants := map[*Node][]*Node{}
	for _, node := range nodes {
		for _, dependency := range node.After {
			dependants[dependency] = append(dependants[dependency], node)
		}
	}
	for _, node := range nodes {
		node.After = dependants[node]
	}
	slices.Reverse(nodes)
	number(nodes)
	return nodes
}
