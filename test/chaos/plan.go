package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"mooring.dev/mooring/test/sandbox"
)

const (
	changesPerSeed = 3
	longestLag     = 80 * time.Millisecond
	// shortGrace spares a seed without a handover the default's five seconds at each pruning.
	shortGrace = 200 * time.Millisecond
)

// plan is what a seed does: a first rollout, some changes and a withdrawal, each with a fault.
type plan struct {
	dice   *rand.Rand
	rounds []round
}

type round struct {
	step  step
	fault fault
	// The fault starts lag after the step, and lasts for length.
	lag, length time.Duration
	// settle is unset if the next step comes without waiting for this one.
	settle bool
}

// game is a plan being played.
type game struct {
	*fleet
	dice *rand.Rand
	// replaced is set once the present round has replaced the hub's data.
	replaced bool
}

func pick[T any](dice *rand.Rand, choices []T) T { return choices[dice.IntN(len(choices))] }

func drawPlan(seed int) *plan {
	dice := rand.New(rand.NewPCG(uint64(seed), 0))
	steps := []step{{name: "first rollout", take: (*game).firstRollout}}
	for range changesPerSeed {
		steps = append(steps, pick(dice, changes()))
	}
	steps = append(steps, step{name: "withdrawal", take: (*game).withdrawAll})

	p := &plan{dice: dice}
	// Each fault has its turn, so that a few seeds in a row cover them all. Slow ones come only then.
	due, dueAt := faults()[seed%len(faults())], dice.IntN(len(steps))
	for i, s := range steps {
		r := round{step: s, fault: due, lag: time.Duration(dice.Int64N(int64(longestLag))), settle: i == 0 || dice.IntN(2) == 0}
		unfit := func(f fault) bool { return f.forgets && s.needsHistory }
		if i != dueAt || unfit(due) {
			r.fault = pick(dice, slices.DeleteFunc(faults(), func(f fault) bool { return f.slow || unfit(f) }))
		}
		if r.length = time.Duration(20+dice.IntN(300)) * time.Millisecond; dice.IntN(25) == 0 {
			r.length *= 8
		}
		// Losing both records of an object that is not yet pruned leaves nothing to find it by.
		r.settle = r.settle || r.fault.forgets
		p.rounds = append(p.rounds, r)
	}
	return p
}

func (p *plan) String() string {
	var rounds []string
	for _, r := range p.rounds {
		rounds = append(rounds, r.step.name+" + "+r.fault.name)
	}
	return strings.Join(rounds, "; ")
}

func (p *plan) play(ctx context.Context, f *fleet) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if f.readies, err = watchReadies(ctx, f.management); err != nil {
		return err
	}
	if !slices.ContainsFunc(p.rounds, func(r round) bool { return r.step.handsOver }) {
		f.hubArgs = append(f.hubArgs, "--handover-grace="+shortGrace.String())
	}
	g := &game{fleet: f, dice: p.dice}
	for i, r := range p.rounds {
		if i == len(p.rounds)-1 {
			if err := g.proveSteady(ctx); err != nil {
				return fmt.Errorf("before the withdrawal: %w", err)
			}
		}
		if err := g.playRound(ctx, r); err != nil {
			return fmt.Errorf("round %d, %s + %s: %w", i+1, r.step.name, r.fault.name, err)
		}
	}
	for _, m := range f.members {
		err = errors.Join(err, f.deregister(ctx, m))
	}
	return err
}

func (g *game) playRound(ctx context.Context, r round) error {
	g.tally["step: "+r.step.name]++
	g.tally["fault: "+r.fault.name]++
	g.note("step: %s", r.step.name)
	g.replaced = false
	finish, err := r.step.take(g, ctx)
	if err := errors.Join(err, sandbox.Pause(ctx, r.lag)); err != nil {
		return err
	}
	g.note("fault: %s, for %s", r.fault.name, r.length)
	heal, err := r.fault.inject(g, ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(sandbox.Pause(ctx, r.length), heal()); err != nil {
		return err
	}
	g.note("healed")
	if finish != nil {
		if err := finish(); err != nil {
			return err
		}
	}
	if r.settle {
		return g.checkpoint(ctx)
	}
	return nil
}

// proveSteady shows that the silence is not that of a watch which has died.
func (g *game) proveSteady(ctx context.Context) error {
	if err := g.checkpoint(ctx); err != nil {
		return err
	}
	if err := g.awaitSilence(ctx); err != nil {
		return err
	}
	for _, profile := range g.declared.profiles() {
		if err := g.tamper(ctx, anchor(profile), false); err != nil {
			return err
		}
	}
	return g.checkpoint(ctx)
}
