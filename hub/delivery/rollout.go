package delivery

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

const (
	// withdrawalGrace lets a profile that replaces a deleted one in the same `kubectl apply` make its claims.
	withdrawalGrace = time.Second
	// heirPatience is how long a withdrawal waits for another profile to take over what it wants.
	heirPatience = 5 * time.Second
	// crdSettling is how long a refusal may be due to the API server still holding a CRD's old schema.
	crdSettling = 5 * time.Second
)

func (p *pass) removalsFor(situation *plan.Situation, r *render.Render, held map[string]int) []plan.Step {
	leftovers := plan.Leftovers(situation.Entries, r)
	for _, entry := range leftovers {
		situation.Rivals[entry.ObjectKey] = p.applier.Rivals(entry.ObjectKey)
	}
	if len(held) > 0 && p.order.Approved(r.Revision) {
		held = nil
	}
	removals := plan.Removals(situation, leftovers, held)
	p.applier.Occupied = func(namespace string) bool {
		return p.site.Book.Occupies(namespace, p.profile) || plan.Needs(namespace, situation.Graph, removals, p.inventory.Stored().Retained)
	}
	return removals
}

// rollOut applies what is due and then, if all of it is applied, prunes.
func (p *pass) rollOut(ctx context.Context, situation *plan.Situation) error {
	defer p.withdrawUnusedIntent()
	p.keepBooks()
	p.handOver(ctx)
	p.giveWay(situation)
	if err := p.walk(ctx, p.changes); err != nil || len(p.removals) == 0 || p.outcome.InputBroken || !p.mayPrune() {
		return err
	}
	if graceEnd := p.graceEnd(); p.now.Before(graceEnd) && slices.ContainsFunc(p.removals, func(s plan.Step) bool { return s.Op == plan.Delete }) {
		p.againAt(graceEnd)
		return nil
	}
	return p.walk(ctx, p.removals)
}

func (p *pass) graceEnd() time.Time {
	if p.order.Goal == Withdraw {
		return p.takenUpAt.Add(min(p.site.HandoverGrace, withdrawalGrace))
	}
	return p.takenUpAt.Add(p.site.HandoverGrace)
}

func (p *pass) mayPrune() bool {
	for i := range p.changes {
		step := &p.changes[i]
		if p.standing(step) >= plan.Applied {
			continue
		}
		if h := p.held(idOf(step)); h == nil || h.problem.Reason != v1alpha1.ReasonConflict || !p.order.Spec.ContinueOnConflict {
			return false
		}
	}
	return true
}

// keepBooks updates the entries of objects that moved between sources, which
// the brake goes by, and of unchanged workloads whose configuration changed.
func (p *pass) keepBooks() {
	for i := range p.changes {
		step := &p.changes[i]
		if step.Entry == nil || step.Entry.Source == step.Object.Source && step.Entry.Configs == step.Configs {
			continue
		}
		entry := *step.Entry
		if entry.Source = step.Object.Source; step.Op == plan.None {
			entry.Configs = step.Configs
		}
		step.Entry = &entry
		p.inventory.Put(&entry)
	}
}

func (p *pass) walk(ctx context.Context, steps []plan.Step) (err error) {
	if !slices.ContainsFunc(steps, func(step plan.Step) bool { return step.Op != plan.None || !step.Served() }) {
		return nil // A repair may be waiting.
	}
	p.foresee(steps)
	plan.Walk(steps, p.standing, func(free []*plan.Step) {
		if err != nil {
			return
		}
		if p.intend(free); p.unrecorded {
			p.unrecorded, err = false, p.inventory.Save(ctx)
		}
		if err == nil {
			p.run(ctx, free)
		}
	})
	return err
}

// foresee notes the intent of every step that this pass is likely to reach, so that one write records them all.
func (p *pass) foresee(steps []plan.Step) {
	assumed := map[*plan.Step]plan.Standing{}
	plan.Walk(steps, func(step *plan.Step) plan.Standing {
		if standing, found := assumed[step]; found {
			return standing
		}
		return p.standing(step)
	}, func(free []*plan.Step) {
		p.intend(free)
		for _, step := range free {
			switch {
			case p.holds[idOf(step)] != nil:
				assumed[step] = plan.Stuck
			case step.Wait == plan.WaitHealthy:
				assumed[step] = plan.Applied
			default:
				assumed[step] = plan.Settled
			}
		}
	})
	if len(assumed) > 0 {
		p.site.KindsChanged()
	}
}

func (p *pass) intend(steps []*plan.Step) {
	for _, step := range steps {
		if step.Op != plan.Exists && step.Op != plan.Release && !p.intended[step] {
			p.intended[step], p.unrecorded = true, true
			p.inventory.Put(step.Intent())
			p.reopenRelease(step)
		}
	}
}

// withdrawUnusedIntent puts back the entries of objects that were not written
// after all, so that the agent goes on comparing them with their fingerprints.
func (p *pass) withdrawUnusedIntent() {
	for step := range p.intended {
		if step.Entry == nil || step.Entry.UID == "" {
			continue // Without a UID, an entry gives no right to an object that lacks our annotation.
		}
		entry := *step.Entry
		if entry.State == v1alpha1.EntryPending && step.Op != plan.Delete && entry.Content != step.Content {
			entry.State = v1alpha1.EntryApplied
		}
		p.inventory.Put(&entry)
	}
}

func (p *pass) run(ctx context.Context, steps []*plan.Step) {
	log := logr.FromContextOrDiscard(ctx)
	for i, result := range p.execute(ctx, p.inventory.Stored().Render, steps) {
		step := steps[i]
		p.record(step, result)
		if result.Problem == nil {
			log.V(1).Info("Done", "operation", step.Op, "object", step.Key.String(), "reason", step.Reason)
			continue
		}
		failure := p.qualify(step, result.Problem)
		h := p.failAtLeast(result.Failures, idOf(step), failure, result.Await)
		if !result.RetryAt.IsZero() && h.problem == failure {
			h.retryAt = result.RetryAt
			p.keep(idOf(step), h)
		}
		if h.attempts == 1 && failure.Sort != problem.Waiting && ctx.Err() == nil {
			log.Info("Failed", "operation", step.Op, "problem", failure.Message)
		}
	}
}

func (p *pass) record(step *plan.Step, result apply.Result) {
	switch {
	case result.Drop:
		p.inventory.Drop(step.Key)
		delete(p.checked, step.Key)
		p.site.KindsChanged()
	case result.Entry != nil:
		p.inventory.Put(result.Entry)
		if p.order.Account.IsTenant() && (step.Entry == nil || step.Entry.UID == "") {
			p.site.KindsChanged() // The agent gets no right for what a tenant has only declared.
		}
		if result.Health != nil {
			p.checked[step.Key] = checkedHealth{result.Entry.ResourceVersion, *result.Health}
		}
	}
	// The intent stays while the object is on its way out, or a repair could bring back its old body.
	leaving := result.Problem != nil && result.Problem.Reason == v1alpha1.ReasonWaitingForDeletion && step.Op != plan.Delete
	if result.Drop || result.Entry != nil || result.Uncertain || leaving {
		delete(p.intended, step)
	}
	p.inherit(result.Inherited)
	p.tellRivals(step, result)
	if result.Drift != nil {
		p.outcome.Drift = append(p.outcome.Drift, *result.Drift)
	}
	if result.Problem != nil {
		return
	}
	p.done[step] = true
	if step.Op == plan.Update && step.Key.Is(v1alpha1.KindCRD) {
		p.crdChangedAt = time.Now()
	}
}

// qualify adds to a refusal what only the pass as a whole can know.
func (p *pass) qualify(step *plan.Step, failure *problem.Problem) *problem.Problem {
	if failure.Sort != problem.Stalled || failure.Reason == v1alpha1.ReasonConflict || render.IsMilestone(step.Key) {
		return failure
	}
	qualified := *failure
	if !render.IsBuiltIn(step.Key.Group) && time.Since(p.crdChangedAt) < crdSettling {
		qualified.Sort = problem.Retry
	}
	if at := slices.IndexFunc(p.removals, func(leftover plan.Step) bool {
		return leftover.Key != step.Key && leftover.Key.GroupKind() == step.Key.GroupKind()
	}); at >= 0 && failure.Reason != v1alpha1.ReasonImmutable {
		qualified.Message += fmt.Sprintf("; %s is due for pruning once all is applied, so if it holds what this needs, drop it in a revision of its own",
			p.removals[at].Key)
	}
	return &qualified
}

// standing says how far a change or a removal has got.
func (p *pass) standing(step *plan.Step) plan.Standing {
	removal := step.Op == plan.Delete || step.Op == plan.Release
	switch {
	case removal && (p.done[step] || step.Offered):
		return plan.Settled
	case step.Held:
		return plan.Excused
	case !step.Served():
		return p.excusedIf(p.order.Spec.ContinueOnError)
	case step.Op == plan.None || p.done[step]:
		if verdict, known := p.health(step); known && verdict.Healthy() {
			return plan.Settled
		}
		return plan.Applied
	}
	switch h := p.held(idOf(step)); {
	case h == nil:
		return plan.Due
	case step.Op == plan.Exists:
		return plan.Excused // It may be a later phase of this very profile that makes it.
	case h.problem.Reason == v1alpha1.ReasonConflict:
		return p.excusedIf(p.order.Spec.ContinueOnConflict)
	default:
		return p.excusedIf(p.order.Spec.ContinueOnError && !removal)
	}
}

func (p *pass) excusedIf(excused bool) plan.Standing {
	if excused {
		return plan.Excused
	}
	return plan.Stuck
}

func (p *pass) all(steps []plan.Step, least plan.Standing) bool {
	for i := range steps {
		if p.standing(&steps[i]) < least {
			return false
		}
	}
	return true
}
