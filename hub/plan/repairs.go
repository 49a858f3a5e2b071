package plan

import (
	"iter"
	"slices"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
)

// Repairs returns a step for each of the entries whose object has drifted or whose respite is
// over, in the order of kinds. A repair uses the body that is in force, so it
// neither waits for a rollout nor hurries one. backOff says until when to leave
// an object whose repairs keep being undone, or returns the zero time.
func Repairs(s *Situation, entries iter.Seq[*v1alpha1.Entry], backOff func(v1alpha1.ObjectKey) time.Time) []Step {
	var steps []Step
	for entry := range entries {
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
		if step.Node = s.Graph.ByKey[entry.ObjectKey]; step.Node != nil {
			s.joinPartners(&step)
		}
		if step.Node == nil || step.Content != entry.Content {
			body := s.Body(entry)
			if body == nil || body.Content() != entry.Content {
				continue
			}
			step.Node, step.Owner, step.Shared = s.nodeOf(entry, body), s.Claimant.Profile, false
		}
		if s.respond(&step, backOff); step.Op != None {
			steps = append(steps, step)
		}
	}
	slices.SortFunc(steps, func(a, b Step) int { return compareLayers(a.Node, b.Node) })
	return steps
}

// Noticed yields the entries on which the agent has a notice.
func (s *Situation) Noticed(yield func(*v1alpha1.Entry) bool) {
	for key := range s.Notices {
		if entry := s.Entries[key]; entry != nil && !yield(entry) {
			return
		}
	}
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
