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
	// prepare, if set, runs only when an output must be made. It returns what
	// else clusters must have in common to share one, or false if they cannot.
	prepare func() (variant string, shareable bool, err error)
	build   func(*asking) (*render.Output, error)
}

// output returns the stored output if it still stands, else one that another cluster has made, else a new one.
func (s *session) output(ctx context.Context, r recipe) (*render.Output, error) {
	key := r.basis + " " + string(s.Cluster.UID) + " " + string(s.Connection.Identity.UID)
	if stored, found := s.Stored.Part(r.source); found {
		stands, err := s.stands(ctx, stored.Output, r.basis)
		if stands || err != nil {
			s.next.pins[r.source] = s.Memory.pins[r.source]
			return stored.Output, err
		}
		key += " " + stored.Output.Revision
	}
	var held pins
	defer func() { s.next.pins[r.source] = held }()
	for {
		output, err := s.outputs.get(key, &held, func() (*render.Output, error) { return s.share(ctx, r, &held) })
		if err != nil {
			return nil, err
		}
		// One that has waited for a check to pass may have been overtaken meanwhile.
		if stands, err := s.stands(ctx, output, r.basis); stands || err != nil {
			return output, err
		}
		key += " " + output.Revision
	}
}

func (s *session) share(ctx context.Context, r recipe, held *pins) (output *render.Output, err error) {
	variant, shareable := "", true
	if r.prepare != nil {
		if variant, shareable, err = r.prepare(); err != nil {
			return nil, err
		}
	}
	// Clusters that give different answers each try the outputs that those before them have made.
	for key := r.basis + " " + variant; shareable; key += " " + output.Revision {
		made := false
		output, err = s.outputs.get(key, held, func() (*render.Output, error) {
			made = true
			return s.build(ctx, r)
		})
		if made {
			return output, err
		}
		if err != nil || output.Private {
			break
		}
		if stands, err := s.stands(ctx, output, r.basis); stands || err != nil {
			return output, err
		}
	}
	return s.build(ctx, r)
}

func (s *session) build(ctx context.Context, r recipe) (*render.Output, error) {
	asking := s.facts.ask(ctx)
	output, err := r.build(asking)
	asked, askErr := asking.done()
	switch {
	case askErr != nil:
		return nil, askErr
	case ctx.Err() != nil:
		return nil, problem.From(ctx.Err()) // Not the input's fault, and not to be remembered as such.
	case err != nil:
		return nil, err
	}
	output.Basis, output.Asked, output.Revision = r.basis, asked, hashAnswers(r.basis, asked)
	return output, nil
}

func (s *session) stands(ctx context.Context, output *render.Output, basis string) (bool, error) {
	if output.Basis != basis {
		return false, nil
	}
	return s.facts.confirm(ctx, output.Asked)
}

func hashAnswers(basis string, asked map[string]string) string {
	texts := []string{basis}
	for _, question := range slices.Sorted(maps.Keys(asked)) {
		texts = append(texts, question, asked[question])
	}
	return render.Hash(texts...)
}
