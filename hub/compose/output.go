package compose

import (
	"context"
	"maps"
	"slices"

	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// recipe says how to make an entry's output.
type recipe struct {
	source string
	// basis is a hash of all inputs that are known beforehand.
	basis string
	// private is set if one of those inputs holds a random value.
	private bool
	// prepare, if set, runs only when an output must be made. It returns what
	// else clusters must have in common to share one, or false if they cannot.
	prepare func() (variant string, shareable bool, err error)
	build   func(*asking) (*render.Output, error)
}

// attempt is the outcome of a build. Good or bad, it stands while the answers that it got do.
type attempt struct {
	output  *render.Output
	failure error
	asked   map[string]string
}

// draft is an attempt that is not in the stored render: it failed, or it waits for a check or another source.
type draft struct {
	*attempt
	// key says for which basis it was made, and which output it was to replace.
	key string
}

// output returns the stored output if it still stands, else one that another cluster has made, else a new one.
func (s *session) output(ctx context.Context, r recipe) (*render.Output, error) {
	s.next.pins[r.source] = s.Memory.pins[r.source]
	key := r.basis
	if stored, found := s.Stored.Part(r.source); found {
		if stored.Output.Basis == r.basis {
			if stands, err := s.facts.confirm(ctx, stored.Output.Asked); stands || err != nil {
				return stored.Output, err
			}
		}
		key += " " + stored.Output.Revision
	}
	if earlier := s.Memory.drafts[r.source]; earlier.key == key {
		s.next.drafts[r.source] = earlier
		if stands, err := s.facts.confirm(ctx, earlier.asked); err != nil {
			return nil, err
		} else if stands {
			return earlier.output, earlier.failure
		}
	}
	var held pins
	made, err := s.share(ctx, r, &held)
	if err != nil {
		return nil, err
	}
	s.next.pins[r.source], s.next.drafts[r.source] = held, draft{made, key}
	return made.output, made.failure
}

func (s *session) share(ctx context.Context, r recipe, held *pins) (made *attempt, err error) {
	variant, shareable := "", true
	if r.prepare != nil {
		if variant, shareable, err = r.prepare(); err != nil {
			return nil, err
		}
	}
	if !shareable || r.private || s.finisher.impure {
		return s.build(ctx, r, func() {})
	}
	// Clusters that give different answers each try the outputs that those before them have made.
	// The basis is a short hash, so what a tenant has made stays in its namespace.
	for key := s.Connection.Account.Namespace + " " + r.basis + " " + variant; ; key += " " + made.output.Revision {
		own := false
		made, err = s.attempts.get(key, held, func(heldUp func()) (*attempt, error) {
			own = true
			return s.build(ctx, r, heldUp)
		})
		if own {
			return made, err
		}
		if err != nil || made.failure != nil || made.output.Private {
			return s.build(ctx, r, func() {})
		}
		if stands, err := s.facts.confirm(ctx, made.asked); stands || err != nil {
			return made, err
		}
	}
}

// build returns an error only for what may pass by itself.
// It calls heldUp if its cluster is slow to answer, so that other clusters stop waiting for the result.
func (s *session) build(ctx context.Context, r recipe, heldUp func()) (*attempt, error) {
	asking := s.facts.ask(ctx)
	asking.heldUp = heldUp
	output, err := r.build(asking)
	asked, askErr := asking.done()
	switch {
	case askErr != nil:
		return nil, askErr
	case ctx.Err() != nil:
		return nil, problem.From(ctx.Err())
	case mayPass(err):
		return nil, err
	case err != nil:
		return &attempt{failure: err, asked: asked}, nil //nolint:nilerr // The attempt carries it.
	}
	output.Basis, output.Asked, output.Revision = r.basis, asked, hashAnswers(r.basis, asked)
	output.Private = output.Private || r.private || s.finisher.impure
	return &attempt{output: output, asked: asked}, nil
}

func hashAnswers(basis string, asked map[string]string) string {
	texts := []string{basis}
	for _, question := range slices.Sorted(maps.Keys(asked)) {
		texts = append(texts, question, asked[question])
	}
	return render.Hash(texts...)
}
