package plan

import (
	"cmp"
	"slices"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/render"
)

// Changes returns a step for every declared object, in order.
func Changes(s *Situation) []Step {
	steps := make([]Step, len(s.Graph.Nodes))
	for i, node := range s.Graph.Nodes {
		step := &steps[i]
		entry := s.Entries[node.Key]
		*step = Step{
			Node: node, Wait: waitFor(node), Entry: entry, Notice: s.notice(entry),
			Owner: s.Claimant.Profile, Enforce: s.enforces(node.Object), Configs: node.configs,
		}
		rivals := s.joinPartners(step)
		if entry != nil {
			step.Restart = entry.Restart
			switch {
			case !s.Reloader || !configsChanged(entry.Configs, node.configs):
			case s.awaitsLaterConfig(node):
				step.Configs, step.RestartLater = entry.Configs, true
			default:
				// Unique to this change, the same on a second try, and made of nothing secret.
				step.Restart = render.Hash(entry.Restart, string(entry.UID), entry.ResourceVersion)
			}
		}
		if s.hasRun(step) {
			step.Op, step.Reason = None, "it has run"
		} else if step.Op, step.Reason = decide(step, rivals); step.Op != None {
			step.Look = len(rivals) > 0 || s.needsLook(step)
		}
	}
	endWhatStarts(s.Graph, steps)
	return steps
}

// joinPartners makes a step serve all profiles that hold its object together. If there are none, it returns the rivals.
func (s *Situation) joinPartners(step *Step) []Rival {
	rivals := s.Rivals[step.Key]
	partners := s.Claimant.partners(step.Node, rivals)
	if len(partners) == 0 {
		return rivals
	}
	step.share(s.Claimant, partners)
	return nil
}

// hasRun reports whether this very manifest is a Job that its TTL has removed. New driftExclusions are no cause to run it again.
func (s *Situation) hasRun(step *Step) bool {
	if step.Entry == nil || step.Entry.State != v1alpha1.EntryFinished && step.Entry.State != v1alpha1.EntryFailed {
		return false
	}
	ran := s.Body(step.Entry)
	return ran != nil && ran.Manifest.Hash == step.Object.Manifest.Hash
}

// awaitsLaterConfig reports whether depends-on has put a config that is yet to be applied behind a workload that uses it.
func (s *Situation) awaitsLaterConfig(workload *Node) bool {
	return slices.ContainsFunc(workload.Reads, func(config *Node) bool {
		entry := s.Entries[config.Key]
		return compareLayers(config, workload) >= 0 && (entry == nil || entry.Content != config.Content)
	})
}

func decide(step *Step, rivals []Rival) (op Op, reason string) {
	entry, strategy := step.Entry, step.Object.Manifest.Policy.Apply
	switch {
	case strategy == v1alpha1.ApplyExists && (entry == nil || entry.State != v1alpha1.EntryExternal || entry.Content != step.Content):
		return Exists, "someone else makes it"
	case entry == nil || entry.State == v1alpha1.EntryPending && entry.UID == "":
		return Create, "it is new"
	case entry.Content != step.Content && strategy == v1alpha1.ApplyAlwaysRecreate:
		return Recreate, "it has changed, and is annotated AlwaysRecreate"
	case entry.Content != step.Content:
		return Update, "it has changed"
	case entry.State == v1alpha1.EntryPending:
		return Update, "an earlier write may not have finished"
	case render.IsMilestone(step.Key) && slices.ContainsFunc(rivals, Rival.hasReached):
		return Update, "another profile has taken the release"
	case entry.State == v1alpha1.EntryExternal:
		return None, "someone else has made it"
	case step.Restart != entry.Restart:
		return Update, "its configuration has changed"
	case slices.ContainsFunc(rivals, func(rival Rival) bool { return rival.wroteAfter(entry) }):
		return Update, "another profile has written it"
	}
	return None, "it is unchanged"
}

func (r Rival) wroteAfter(entry *v1alpha1.Entry) bool {
	return r.Entry != nil && r.Entry.State == v1alpha1.EntryApplied && follow.Newer(r.Entry.ResourceVersion, entry.ResourceVersion)
}

// needsLook reports whether an apply without a read could do the wrong thing unnoticed.
func (s *Situation) needsLook(step *Step) bool {
	entry, manifest := step.Entry, step.Object.Manifest
	if entry == nil {
		return false
	}
	if entry.State != v1alpha1.EntryApplied || entry.Drift != "" || step.Notice != nil || step.Op != Update ||
		len(step.Object.Exclusions) > 0 || manifest.Policy.Apply == v1alpha1.ApplyCreateOnly {
		return true
	}
	before := s.Body(entry)
	return before == nil || before.Manifest.Facts.SetsReplicas && !manifest.Facts.SetsReplicas
}

// share makes the step apply what all profiles declare of an object. Each of
// them computes the same body, so none undoes another.
func (s *Step) share(me Claimant, rivals []Rival) {
	all := append([]Rival{{Profile: me.Profile, Tier: me.Tier, Object: s.Object}}, rivals...)
	slices.SortFunc(all, func(a, b Rival) int { return cmp.Or(cmp.Compare(a.Tier, b.Tier), cmp.Compare(a.Profile, b.Profile)) })
	var others []*render.Object
	for _, rival := range all[1:] {
		others = append(others, rival.Object)
	}
	united := render.Unite(all[0].Object, others...)

	manifest, object, node := *s.Object.Manifest, *s.Object, *s.Node
	manifest.Body, manifest.Hash = united.Manifest.Body, united.Manifest.Hash
	object.Manifest, object.Sensitive = &manifest, united.Sensitive
	node.Object, node.Content = &object, render.Hash(object.Content(), all[0].Profile)
	s.Node, s.Owner, s.Shared = &node, all[0].Profile, true
}

// configsOf gives each config as two short hashes, of its identity and of its data.
func configsOf(configs []*Node) string {
	pairs := make([]string, len(configs))
	for i, config := range configs {
		pairs[i] = render.Hash(config.Key.Kind, config.Key.Name)[:8] + "-" + config.Object.Manifest.Facts.DataHash[:8]
	}
	return strings.Join(pairs, ".")
}

// configsChanged ignores a config that merely joins the profile, as adopting it must restart nothing.
func configsChanged(before, now string) bool {
	if before == now {
		return false
	}
	for pair := range strings.SplitSeq(now, ".") {
		identity, _, found := strings.Cut(pair, "-")
		if found && strings.Contains(before, identity+"-") && !strings.Contains(before, pair) {
			return true
		}
	}
	return false
}
