package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// sequel is what remains to do after a fault.
type sequel func() error

// step sets the hub to work. Its sequel may be nil.
type step struct {
	name         string
	take         func(*game, context.Context) (sequel, error)
	handsOver    bool
	needsHistory bool
}

func changes() []step {
	return []step{
		{name: "edit a source", take: (*game).editSource},
		{name: "edit a spec", take: (*game).editSpec},
		{name: "add", take: (*game).add},
		{name: "drop", take: (*game).drop},
		{name: "hand over, drop first", handsOver: true, take: func(g *game, ctx context.Context) (sequel, error) { return nil, g.handOver(ctx, true) }},
		{name: "hand over, add first", handsOver: true, take: func(g *game, ctx context.Context) (sequel, error) { return nil, g.handOver(ctx, false) }},
		{name: "upgrade the chart", take: (*game).upgrade},
		{name: "drift by edit", take: func(g *game, ctx context.Context) (sequel, error) { return nil, g.drift(ctx, false) }},
		{name: "drift by deletion", take: func(g *game, ctx context.Context) (sequel, error) { return nil, g.drift(ctx, true) }},
		{name: "recreate a profile", take: (*game).recreate},
		{name: "switch maxUpdate", take: (*game).switchMaxUpdate},
		{name: "roll back", needsHistory: true, take: (*game).rollBack},
	}
}

func (g *game) newValue() string { return fmt.Sprint("v", g.dice.IntN(1_000_000)) }

func (g *game) either() string { return pick(g.dice, []string{left, right}) }

// some returns up to three of the pool's objects that a profile, or with no name no profile, declares.
func (g *game) some(profile string) []object {
	objects := slices.DeleteFunc(pool(), func(o object) bool { return g.declared.owner(o) != profile })
	g.dice.Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
	return objects[:min(len(objects), 1+g.dice.IntN(3))]
}

// firstRollout returns once the hub has begun to deliver.
func (g *game) firstRollout(ctx context.Context) (sequel, error) {
	for _, o := range pool() {
		if g.dice.IntN(4) > 0 {
			g.declared[g.either()].values[o] = g.newValue()
		}
	}
	for _, profile := range g.declared.profiles() {
		g.declared[profile].oneByOne = g.dice.IntN(4) == 0
	}
	if err := g.start(ctx); err != nil {
		return nil, err
	}
	return nil, g.await(ctx, "not begun", func() error {
		renders, _, err := g.readAddOns(ctx, g.members[0].agentNamespace(), "", secret)
		if err == nil && len(renders) == 0 {
			return errors.New("no render is stored")
		}
		return err
	})
}

func (g *game) editSource(ctx context.Context) (sequel, error) {
	profile := g.either()
	for _, o := range append(g.some(profile), anchor(profile)) {
		g.declared[profile].values[o] = g.newValue()
	}
	return nil, g.declare(ctx, g.declared, profile)
}

func (g *game) editSpec(ctx context.Context) (sequel, error) {
	return nil, g.nextEdition(ctx, pick(g.dice, g.declared.profiles()))
}

func (g *game) nextEdition(ctx context.Context, profile string) error {
	g.declared[profile].edition++
	return g.declare(ctx, g.declared, profile)
}

func (g *game) add(ctx context.Context) (sequel, error) {
	profile := g.either()
	for _, o := range g.some("") {
		g.declared[profile].values[o] = g.newValue()
	}
	return nil, g.nextEdition(ctx, profile)
}

func (g *game) drop(ctx context.Context) (sequel, error) {
	profile := g.either()
	for _, o := range g.some(profile) {
		delete(g.declared[profile].values, o)
	}
	return nil, g.declare(ctx, g.declared, profile)
}

// handOver makes two writes in a row, as one `kubectl apply` does.
func (g *game) handOver(ctx context.Context, dropFirst bool) error {
	from, to := left, right
	if g.dice.IntN(2) == 0 {
		from, to = to, from
	}
	for _, o := range g.some(from) {
		delete(g.declared[from].values, o)
		g.declared[to].values[o] = g.newValue()
	}
	if dropFirst {
		return g.declare(ctx, g.declared, from, to)
	}
	return g.declare(ctx, g.declared, to, from)
}

func (g *game) upgrade(ctx context.Context) (sequel, error) {
	chart := g.declared[charted]
	chart.version = (chart.version + 1) % chartVersions
	chart.values = chartObjects(chart.version)
	return nil, g.nextEdition(ctx, charted)
}

func (g *game) drift(ctx context.Context, remove bool) (err error) {
	for _, profile := range g.declared.profiles() {
		err = errors.Join(err, g.tamper(ctx, pick(g.dice, g.declared[profile].objects()), remove))
	}
	return err
}

func (g *game) switchMaxUpdate(ctx context.Context) (sequel, error) {
	profile := pick(g.dice, g.declared.profiles())
	g.declared[profile].oneByOne = !g.declared[profile].oneByOne
	return nil, g.nextEdition(ctx, profile)
}

func (g *game) recreate(ctx context.Context) (sequel, error) {
	profile := pick(g.dice, g.declared.profiles())
	declaration := g.declared[profile]
	withdrawn, err := g.withdraw(ctx, profile)
	return func() error {
		if err := withdrawn(); err != nil {
			return err
		}
		g.declared[profile] = declaration
		g.ledger.begin(g.declared)
		return g.nextEdition(ctx, profile)
	}, err
}

func (g *game) withdrawAll(ctx context.Context) (sequel, error) {
	return g.withdraw(ctx, g.declared.profiles()...)
}

// withdraw deletes profiles. Its sequel waits until nothing is left of them.
func (g *game) withdraw(ctx context.Context, profiles ...string) (sequel, error) {
	order := func() (err error) {
		for _, profile := range profiles {
			g.note("deleting %s", profile)
			g.ledger.withdraw(g.declared[profile])
			err = errors.Join(err, g.management.Client.Delete(ctx, profileNamed(profile)))
		}
		return err
	}
	return func() error {
		if g.replaced { // The new hub has the profiles again, and knows of no order.
			if err := errors.Join(g.checkpoint(ctx), order()); err != nil {
				return err
			}
		}
		for _, profile := range profiles {
			delete(g.declared, profile)
		}
		return g.checkpoint(ctx)
	}, order()
}

// rollBack makes a change and takes it back. Its sequel waits for the old state, and releases the change again.
func (g *game) rollBack(ctx context.Context) (sequel, error) {
	name := pick(g.dice, g.declared.profiles())
	before, profile := g.declared.clone(), profileNamed(name)
	if err := g.checkpoint(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(g.nextEdition(ctx, name), g.checkpoint(ctx), g.management.Client.Get(ctx, client.ObjectKeyFromObject(profile), profile)); err != nil {
		return nil, err
	}
	order := func(value string) error {
		g.note("annotating %s with %s", name, value)
		return g.management.Client.Patch(ctx, profile, mergePatch(`{"metadata": {"annotations": {%q: %q}}}`, v1alpha1.RollbackAnnotation, value))
	}
	return func() error {
		err := g.await(ctx, "not rolled back", func() error {
			for _, m := range g.members {
				live, _, err := g.readAddOns(ctx, m.name, "", allKinds()...)
				if err := errors.Join(err, differences(before, live, g.ledger.foreign[m.name])); err != nil {
					return err
				}
			}
			return nil
		})
		return errors.Join(err, order(v1alpha1.RollbackUndo), g.checkpoint(ctx))
	}, order(profile.Status.Rollout.ChangedAt.In(time.UTC).Format(metav1.RFC3339Micro))
}
