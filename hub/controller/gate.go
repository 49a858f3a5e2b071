package controller

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/compose"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/rollout"
)

// rerenderInterval spaces the attempts at a new input that may yet render, while its predecessor is rolled back.
const rerenderInterval = 15 * time.Second

// proposal is what the input renders to for one destination, beside the revision that is in force there.
type proposal struct {
	wanted  *render.Render
	broken  error
	inForce string
}

func (p proposal) revision() string {
	if p.wanted == nil {
		return ""
	}
	return p.wanted.Revision
}

// course is what one pass does about the profile's input.
type course struct {
	remote, local proposal
	// wanted is the revision of both, or empty if the input was not rendered in full.
	wanted string
	// step is the goal of this pass, which is Keep or Restore while a change is held.
	step delivery.Goal
	// held says why, and phase what that means to a rollout.
	held  *problem.Problem
	phase v1alpha1.Phase
	// again, unless zero, is when a window opens.
	again  time.Time
	policy rollout.Policy
}

// failure says why the input was not rendered in full, if so.
func (c *course) failure() *problem.Problem {
	return problem.From(cmp.Or(c.remote.broken, c.local.broken))
}

// wayBack returns the revisions that a rollback of the wanted one returns to.
func (p *pairing) wayBack() (remote, local string) {
	remote, local, _ = strings.Cut(rollout.WayBack(p.summary.Status.Progress, p.summary.Spec.Rejected), "+")
	return remote, local
}

// dropsLocal reports whether the last local entry has left the spec. A dry run only previews that, and OneTime takes up no edit.
func (p *pairing) dropsLocal() bool {
	mode := p.profile.Spec.SyncMode
	return !compose.HasLocal(&p.profile.Spec) && mode != v1alpha1.SyncDryRun && mode != v1alpha1.SyncOneTime
}

// propose renders the input for both destinations before either is touched, so that they change as one.
func (r *summaryReconciler) propose(ctx context.Context, p *pairing, site *delivery.Site) {
	at := func(target *delivery.Site, id string, destination v1alpha1.DeploymentType, last *compose.Memory) (made proposal) {
		stored := target.Stored(id)
		if stored.Render != nil {
			made.inForce = stored.Render.Revision
		}
		if made.wanted = stored.Render; p.profile.Spec.SyncMode != v1alpha1.SyncOneTime || !stored.Final {
			made.wanted, made.broken = r.compose(ctx, p, site, destination, stored.Render)
		} else {
			last.Inputs = nil // It follows no source now, so the versions that it once read hold nobody up.
		}
		return made
	}
	c := &p.course
	c.remote, c.local = at(site, p.id, v1alpha1.DeployRemote, &p.remote), proposal{inForce: p.localRevision}
	if p.hasLocal() && !p.dropsLocal() {
		c.local.broken = problem.Wait(v1alpha1.ReasonConnecting, "connecting")
		if management, _ := r.fleet.Local(); management != nil {
			c.local = at(management, p.localID, v1alpha1.DeployLocal, &p.local)
		}
	}
	if c.remote.broken == nil && c.local.broken == nil {
		c.wanted = rollout.JoinRevisions(c.remote.revision(), c.local.revision())
	}
}

// steer sets the course of a pass.
func (r *summaryReconciler) steer(ctx context.Context, p *pairing, site *delivery.Site) {
	p.course.step = p.goal
	switch dryRun := p.profile.Spec.SyncMode == v1alpha1.SyncDryRun; {
	case p.goal == delivery.Deliver:
		if r.propose(ctx, p, site); !dryRun {
			r.gateChange(ctx, p, site)
		}
	case p.goal == delivery.Withdraw && !dryRun:
		// A withdrawal that has begun, by storing an empty render, goes on. A profile with only Local content, or none, has always had one.
		wanted, _, _ := strings.Cut(p.summary.Status.Progress.Wanted, "+")
		if stored := site.Stored(p.id).Render; stored != nil && (len(stored.Inputs.Parts) > 0 || stored.Revision == wanted) {
			p.hold(v1alpha1.PhaseBlocked, cmp.Or(r.awaitedDependant(ctx, p), p.closedWindow()))
		}
	}
}

func (p *pairing) hold(phase v1alpha1.Phase, cause *problem.Problem) {
	if cause != nil {
		p.course.step, p.course.phase, p.course.held = delivery.Keep, phase, cause
	}
}

func (r *summaryReconciler) gateChange(ctx context.Context, p *pairing, site *delivery.Site) {
	c, spec := &p.course, p.summary.Spec
	if spec.Rejected != "" && spec.Rejected == cmp.Or(c.wanted, p.summary.Status.Progress.Wanted) {
		c.step, c.phase = delivery.Restore, v1alpha1.PhaseRolledBack
		return
	}
	obstacle := problem.Worst(p.cycle(), p.closedWindow())
	if c.wanted == rollout.JoinRevisions(c.remote.inForce, c.local.inForce) && c.wanted != "" {
		if c.again = (time.Time{}); obstacle != nil && obstacle.Sort == problem.Stalled {
			p.hold(v1alpha1.PhaseInvalid, obstacle)
		}
		return
	}
	if obstacle == nil {
		obstacle = r.awaitedDependency(ctx, p, site)
	}
	switch {
	case c.wanted == "" && (obstacle != nil || c.policy.TakesTurns(p.profile)):
		// The pass reports what is broken. The charts that did render do not go ahead alone.
		broken := cmp.Or(c.remote.broken, c.local.broken)
		c.remote.wanted, c.remote.broken = nil, cmp.Or(c.remote.broken, broken)
		c.local.wanted, c.local.broken = nil, cmp.Or(c.local.broken, broken)
	case obstacle != nil && obstacle.Sort == problem.Stalled:
		p.hold(v1alpha1.PhaseInvalid, obstacle)
	case obstacle != nil:
		p.hold(v1alpha1.PhaseBlocked, obstacle)
	case c.policy.TakesTurns(p.profile) && spec.Admitted != c.wanted:
		p.hold(v1alpha1.PhaseWaiting, problem.Wait(v1alpha1.ReasonWaitingForTurn, "revision %s waits for its turn in the rollout", c.wanted))
	}
}

// closedWindow says which window keeps a change waiting, if any, and notes when it opens.
func (p *pairing) closedWindow() (closed *problem.Problem) {
	owners := []string{"profile", "cluster"}
	for i, window := range []*v1alpha1.ActiveWindow{p.profile.Spec.ActiveWindow, p.cluster.Spec.ActiveWindow} {
		opens, err := rollout.Opens(window, time.Now())
		if err != nil {
			return problem.Stall(v1alpha1.ReasonInvalidWindow, "the %s's activeWindow: %v; changes wait until that is corrected", owners[i], err)
		}
		if opens.After(p.course.again) {
			p.course.again = opens
			closed = problem.Wait(v1alpha1.ReasonOutsideWindow, "the change waits for the %s's activeWindow, which opens at %s", owners[i], opens.Format(time.RFC3339))
		}
	}
	return closed
}

// conclude adds what held the change to the outcome of a pass, and returns what the pass means to a rollout.
func (p *pairing) conclude(outcome *delivery.Outcome) rollout.Observation {
	c := &p.course
	seen := p.observation(cmp.Or(c.phase, phaseOf(c, outcome)))
	seen.Unwatched, seen.WasUnwatched = outcome.AgentSilence != "", p.unwatched
	progress, due := rollout.Advance(p.summary.Status.Progress, seen, time.Now())
	outcome.Again = earlier(outcome.Again, earlier(c.again, due))
	switch {
	case c.step == delivery.Restore:
		if broken := c.failure(); broken != nil && broken.Sort != problem.Waiting {
			outcome.Problem = ahead(problem.Stall(broken.Reason, "the present input does not render: %s", broken.Message), outcome.Problem)
			if broken.Sort == problem.Retry {
				outcome.Again = earlier(outcome.Again, time.Now().Add(rerenderInterval))
			}
		}
		outcome.Problem = ahead(p.rolledBack(outcome), outcome.Problem)
	case c.held != nil:
		outcome.Problem = ahead(c.held, outcome.Problem)
	case p.inRollout() && progress.Phase == v1alpha1.PhaseFailed && outcome.Problem.Sort != problem.Stalled:
		outcome.Problem = problem.Stall(v1alpha1.ReasonRolloutFailed, "it has stalled before, or was not healthy within the progress deadline of %s: %s", seen.Deadline, outcome.Problem.Message)
	}
	return seen
}

func phaseOf(c *course, outcome *delivery.Outcome) v1alpha1.Phase {
	switch broken := c.failure(); {
	case broken != nil && broken.Sort == problem.Waiting:
		return v1alpha1.PhaseUnknown
	case broken != nil:
		return v1alpha1.PhaseInvalid
	case outcome.Problem == nil:
		return v1alpha1.PhaseHealthy
	case outcome.Problem.Reason == v1alpha1.ReasonApprovalRequired:
		return v1alpha1.PhaseBlocked
	case outcome.Problem.Sort == problem.Stalled:
		return v1alpha1.PhaseFailed
	}
	return v1alpha1.PhaseMoving
}

func (p *pairing) observation(phase v1alpha1.Phase) rollout.Observation {
	seen := rollout.Observation{Phase: phase, Wanted: p.course.wanted, Timing: p.course.policy.TimingOf(p.cluster.Labels)}
	if seen.Wanted != "" {
		seen.Inputs = slices.Concat([]string{rollout.SpecInput(p.profile.Generation)}, p.remote.Inputs, p.local.Inputs)
	}
	return seen
}

func (p *pairing) inRollout() bool {
	return p.goal == delivery.Deliver && p.profile.Spec.SyncMode != v1alpha1.SyncDryRun
}

// advance notes an observation in the summary's status.
func (p *pairing) advance(seen rollout.Observation) {
	if p.inRollout() {
		p.summary.Status.Progress, _ = rollout.Advance(p.summary.Status.Progress, seen, time.Now())
	}
}

func (p *pairing) rolledBack(outcome *delivery.Outcome) *problem.Problem {
	const held = "revision %s is rolled back and held until the input changes, or `mooring rollback --undo`; "
	if remote, _ := p.wayBack(); remote == "" || remote != outcome.Revision {
		return problem.Stall(v1alpha1.ReasonRolledBack, held+"this cluster has no healthy render to go back to, and keeps what it has", p.summary.Spec.Rejected)
	}
	return problem.Stall(v1alpha1.ReasonRolledBack, held+"revision %s is enforced", p.summary.Spec.Rejected, outcome.Revision)
}

// ahead tells what holds a change first, and then what is wrong with the revision in force, if anything.
func ahead(held, inForce *problem.Problem) *problem.Problem {
	if inForce == nil {
		return held
	}
	return &problem.Problem{Sort: held.Sort, Reason: held.Reason, Message: held.Message + "; meanwhile " + inForce.Message}
}
