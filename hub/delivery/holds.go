package delivery

import (
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
)

type purpose string

const (
	forChange purpose = "change"
	forRepair purpose = "repair"
	forHealth purpose = "health"
	forKinds  purpose = "kinds"
	forInput  purpose = "input"
	forRecord purpose = "record"
	forPass   purpose = "pass"
	forDryRun purpose = "dry run"
)

// holdID names something that can be held up. A list of checks has its own name as its purpose.
type holdID struct {
	purpose purpose
	key     v1alpha1.ObjectKey
}

func idOf(step *plan.Step) holdID {
	if step.Op == plan.Repair || step.Op == plan.Inspect {
		return holdID{forRepair, step.Key}
	}
	return holdID{forChange, step.Key}
}

// hold is a problem that is not tried again until its time comes or what it awaits changes.
type hold struct {
	problem  *problem.Problem
	attempts int
	// retryAt is zero if only an event ends the hold.
	retryAt time.Time
	await   *apply.Awaited
	// replanned marks a hold that lasts one pass, as each plan finds it anew.
	replanned bool
}

// held returns the hold that stands against an attempt, or nil if one may be made.
func (p *pass) held(id holdID) *hold {
	if standing := p.kept[id]; standing != nil {
		return standing
	}
	if p.lapsed(id) {
		return nil
	}
	p.keep(id, p.holds[id])
	return p.holds[id]
}

// lapsed reports whether the last pass left no hold that still stands.
func (p *pass) lapsed(id holdID) bool {
	h := p.holds[id]
	return h == nil || h.replanned || h.await != nil && p.fired[*h.await] || !h.retryAt.IsZero() && !p.now.Before(h.retryAt)
}

func (p *pass) keep(id holdID, h *hold) {
	p.kept[id] = h
	p.againAt(h.retryAt)
	if h.await != nil {
		p.awaited = append(p.awaited, *h.await)
	}
}

// fail notes that an attempt ran into a problem.
func (p *pass) fail(id holdID, failure *problem.Problem, await *apply.Awaited) *hold {
	return p.failAtLeast(1, id, failure, await)
}

// failAtLeast is fail for an attempt that is known to be the latest of so many.
func (p *pass) failAtLeast(attempts int, id holdID, failure *problem.Problem, await *apply.Awaited) *hold {
	h := &hold{problem: failure, attempts: 1, await: await}
	if earlier := p.holds[id]; earlier != nil && earlier.problem.Sort == failure.Sort && (await == nil || !p.fired[*await]) {
		h.attempts += earlier.attempts
	}
	h.attempts = max(h.attempts, attempts)
	limit := int(p.order.Spec.MaxConsecutiveFailures)
	if delay := retryDelay(h); id.purpose == forChange && failure.Sort != problem.Waiting && delay > 0 && limit > 0 && h.attempts >= limit {
		h.problem = problem.Stall(v1alpha1.ReasonTooManyFailures,
			"%s; stopped after %d failures in a row (maxConsecutiveFailures), until the profile or its source changes", failure.Message, h.attempts)
	} else if delay > 0 {
		h.retryAt = time.Now().Add(delay)
	}
	p.keep(id, h)
	return h
}

// retryDelay returns 0 for a hold that only an event ends.
func retryDelay(h *hold) time.Duration {
	switch {
	case h.problem.Reason == v1alpha1.ReasonUnknownKind:
		// Discovery lags a little behind the CRD's events, and an aggregated API has none.
		return problem.Backoff(h.attempts, 20*time.Millisecond, 5*time.Minute)
	case h.await != nil:
		return 0
	case h.problem.Sort == problem.Stalled:
		// A refusal can depend on state: a quota, a policy, a port in use.
		return problem.Backoff(h.attempts, 2*time.Second, 5*time.Minute)
	default:
		return problem.Backoff(h.attempts, 100*time.Millisecond, time.Minute)
	}
}
