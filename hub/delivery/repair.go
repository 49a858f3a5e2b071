package delivery

import (
	"context"
	"iter"
	"maps"
	"time"

	"github.com/go-logr/logr"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
)

const (
	// fightAfter repairs of one object, each within fightGap of the last, make the hub back off.
	fightAfter = 10
	fightGap   = 10 * time.Second
)

func (p *pass) repair(ctx context.Context, situation *plan.Situation, entries iter.Seq[*v1alpha1.Entry]) {
	// What is about to be deleted is not worth making again.
	doomed := map[v1alpha1.ObjectKey]bool{}
	for i := range p.removals {
		doomed[p.removals[i].Key] = !p.removals[i].Held && p.now.Before(p.graceEnd())
	}
	p.applier.Leftover = func(key v1alpha1.ObjectKey) bool { _, listed := doomed[key]; return listed }
	known := len(p.outcome.Drift)
	for layer := range plan.Layers(plan.Repairs(situation, entries, p.fights.backOff(p.now))) {
		var due []*plan.Step
		for i := range layer {
			if step := &layer[i]; !doomed[step.Key] && p.held(idOf(step)) == nil {
				due = append(due, step)
			}
		}
		p.run(ctx, due)
		for _, step := range due {
			if p.done[step] && step.Notice != nil {
				p.handled[step.Key] = step.Notice.DetectedAt.Time
				delete(p.report.Notices, step.Key)
			}
			h := p.kept[idOf(step)]
			if h != nil && h.problem.Reason == v1alpha1.ReasonConflict || p.inventory.Entries()[step.Key] == nil {
				p.againAt(p.now) // The object has changed hands, which the next plan takes up.
			}
		}
	}
	p.fights.note(p.outcome.Drift[known:], time.Now())
	for _, drift := range p.outcome.Drift[known:] {
		logr.FromContextOrDiscard(ctx).Info("Drift", "what", drift.String(), "outcome", drift.Outcome)
	}
}

// fights counts, for each object, the repairs that followed one another closely.
type fights map[v1alpha1.ObjectKey]fight

type fight struct {
	repairs int
	last    time.Time
}

func (f fight) pause() time.Duration {
	if f.repairs < fightAfter {
		return 0
	}
	return problem.Backoff(f.repairs-fightAfter+1, 2*time.Second, 5*time.Minute)
}

func (all fights) note(drifts []v1alpha1.Drift, now time.Time) {
	maps.DeleteFunc(all, func(_ v1alpha1.ObjectKey, f fight) bool { return now.Sub(f.last) > fightGap+f.pause() })
	for _, drift := range drifts {
		if drift.Outcome == v1alpha1.DriftRepaired {
			all[drift.Object] = fight{all[drift.Object].repairs + 1, now}
		}
	}
}

func (all fights) backOff(now time.Time) func(v1alpha1.ObjectKey) time.Time {
	return func(key v1alpha1.ObjectKey) time.Time {
		if f := all[key]; f.pause() > 0 && now.Sub(f.last) <= fightGap {
			return now.Add(f.pause())
		}
		return time.Time{}
	}
}
