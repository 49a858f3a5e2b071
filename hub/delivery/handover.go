package delivery

import (
	"context"
	"slices"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/inventory"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
)

// handOver lets go of the leftovers that are someone else's by now. It waits
// for no pruning, since a repair of one would fight its new owner.
func (p *pass) handOver(ctx context.Context) {
	var taken []*plan.Step
	for i := range p.removals {
		step := &p.removals[i]
		if step.Op == plan.Delete && !step.Held && p.heirIsComing(step.Key) {
			step.Op, step.Wait, step.Reason, step.Look, step.Offered = plan.Release, plan.WaitNone, "another profile is about to want it", false, true
		}
		switch {
		case step.Offered:
			delete(p.report.Notices, step.Key) // It may be the heir's write.
		case step.Op == plan.Release && !step.Look:
			taken = append(taken, step)
		}
	}
	p.run(ctx, taken)
}

// announceComing tells the other profiles of a render that waits: for its turn, a window, a check or a retry.
func (p *pass) announceComing() {
	next, stored := p.order.Wanted, p.inventory.Stored()
	if next == nil && p.order.Broken != nil {
		return // What was coming still is, as absence is no order.
	}
	if p.order.Goal != Deliver && p.order.Goal != Keep || next != nil && stored.Render != nil && next.Revision == stored.Render.Revision {
		next = nil
	}
	if p.inventory.Expect(next) {
		p.site.wakeOthers(p.profile)
	}
}

// heirIsComing reports whether such a render declares an object, which then outlasts the grace.
func (p *pass) heirIsComing(key v1alpha1.ObjectKey) bool {
	return slices.ContainsFunc(p.site.Book.ComingClaims(key, p.profile), func(claim inventory.Claim) bool {
		_, active := p.site.Rank(claim.Profile)
		// A tenant may have no right to what it has only declared, so it holds up nobody's deletion.
		return active && !plan.IsTenant(claim.Profile, p.site.Local) && claim.Object.Manifest.Policy.Apply != v1alpha1.ApplyExists
	})
}

// awaitsHeir reports whether a withdrawal should wait a little for another profile to take an object over.
func (p *pass) awaitsHeir() bool {
	deadline := p.takenUpAt.Add(heirPatience)
	at := slices.IndexFunc(p.removals, func(step plan.Step) bool { return step.Offered })
	if at < 0 || !p.now.Before(deadline) {
		return false
	}
	p.againAt(deadline)
	p.problems = append(p.problems, problem.Wait(v1alpha1.ReasonWithdrawing, "%s is being handed to another profile", p.removals[at].Key))
	return true
}

// giveWay holds the changes to objects that a profile of the same or a lower tier has.
func (p *pass) giveWay(situation *plan.Situation) {
	if len(p.contested) == 0 {
		return
	}
	for i := range p.changes {
		step := &p.changes[i]
		if conflict := problem.From(p.applier.Claimant.Outranked(step, situation.Rivals[step.Key])); conflict != nil {
			conflict.Message = apply.About(step.Node, conflict.Message)
			p.keep(idOf(step), &hold{problem: conflict, replanned: true})
		}
	}
}

// tellRivals wakes the other profiles that declare an object which this one has
// written or given up, and those that have dropped it and wait for it to be taken.
func (p *pass) tellRivals(step *plan.Step, result apply.Result) {
	moved := result.Entry != nil && step.Entry != nil && result.Entry.ResourceVersion != step.Entry.ResourceVersion
	written := result.Problem == nil && (moved || step.Op != plan.Repair && step.Op != plan.Inspect)
	conceded := result.Entry != nil && result.Entry.UID == "" && step.Entry != nil && step.Entry.UID != ""
	if !written && !conceded {
		return
	}
	for _, profile := range p.site.Book.Concerned(step.Key, p.profile) {
		p.site.Wake(profile)
	}
}
