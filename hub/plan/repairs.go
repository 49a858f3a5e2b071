package plan

import (
	"slices"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
)

// Repairs returns a step for each object that has drifted or whose respite is
// over, in the order of kinds. A repair uses the body that is in force, so it
// neither waits for a rollout nor hurries one. backOff says until when to leave
// an object whose repairs keep being undone, or returns the zero time.
func Repairs(s *Situation, changes []Step, backOff func(v1alpha1.ObjectKey) time.Time) []Step {
	var steps []Step
	for _, entry := range s.Entries {
		if entry.State != v1alpha1.EntryApplied && entry.State != v1alpha1.EntryAbsent {
			continue
		}
		notice := s.notice(entry)
		if notice == nil && entry.Drift == "" && entry.Until == 0 && entry.State == v1alpha1.EntryApplied {
			continue
		}
		step := Step{
			Entry: entry, Notice: notice, Look: true, Wait: WaitNone, Reason: "it has drifted",
			Owner: s.Claimant.Profile, Configs: entry.Configs, Restart: entry.Restart,
		}
		if node := s.Graph.ByKey[entry.ObjectKey]; node != nil && changes[node.index].Content == entry.Content {
			step.Node, step.Owner, step.Shared = changes[node.index].Node, changes[node.index].Owner, changes[node.index].Shared
		} else if body := s.Body(entry); body != nil && body.Content() == entry.Content {
			step.Node = s.nodeOf(entry, body)
		} else {
			continue
		}
		if s.respond(&step, backOff); step.Op != None {
			steps = append(steps, step)
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { return compareLayers(a.Node, b.Node) })
	return steps
}

func (s *Situation) respond(step *Step, backOff func(v1alpha1.ObjectKey) time.Time) {
	entry, notice := step.Entry, step.Notice
	respiteOver := entry.Until != 0 && s.Now.Unix() >= entry.Until
	step.Op = None
	switch {
	case entry.Drift == v1alpha1.DriftContested && !respiteOver:
	case s.enforces(step.Object):
		// Drift that was merely noted, under another mode, is due as well.
		noted := entry.Drift == v1alpha1.DriftReported || entry.Drift == "" && entry.State == v1alpha1.EntryAbsent
		if notice == nil && !respiteOver && !noted {
			return
		}
		step.Op, step.Enforce = Repair, true
		if until := backOff(entry.ObjectKey); !until.IsZero() && entry.Drift != v1alpha1.DriftContested {
			step.Op, step.Enforce, step.Outcome, step.Until = Inspect, false, v1alpha1.DriftContested, until
		}
	case s.Mode.WatchesDrift() && step.Object.Manifest.Policy.Drift != v1alpha1.DriftIgnore:
		if notice != nil || respiteOver {
			step.Op, step.Outcome, step.Until = Inspect, v1alpha1.DriftReported, backOff(entry.ObjectKey)
		}
	case notice != nil && notice.Change != v1alpha1.ChangeModified:
		// Drift is of no interest here, but Ready must know what exists.
		step.Op, step.Until = Inspect, backOff(entry.ObjectKey)
		if step.Object.Manifest.Policy.Drift != v1alpha1.DriftIgnore {
			step.Outcome = v1alpha1.DriftReported
		}
	}
}
