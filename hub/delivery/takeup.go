package delivery

import (
	"context"
	"maps"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// placement is the result of placing one render in the cluster.
type placement struct {
	revision string
	graph    *plan.Graph
	invalid  *problem.Problem
}

// takeUp replaces the stored render if a new one is due and good. Whatever
// goes wrong here leaves the stored one in force.
func (p *pass) takeUp(ctx context.Context) {
	defer p.announceComing()
	if err := p.vouchForDropped(ctx); err != nil {
		p.inputFailed(err)
		return
	}
	stored := p.inventory.Stored()
	next, gate, err := p.wanted(stored.Render)
	if err != nil {
		p.inputFailed(err)
	}
	if next, err = p.withoutRejected(next, next != nil && err == nil); err == nil && next != nil && (stored.Render == nil || next.Revision != stored.Render.Revision) {
		if _, err = p.placeCandidate(ctx, next); err == nil {
			if next = p.pastGate(ctx, next, gate); next != nil {
				err = p.store(ctx, next)
			}
		}
	}
	if err != nil {
		p.inputFailed(err)
	}
}

func (p *pass) inputFailed(err error) {
	failure := problem.From(err)
	p.outcome.InputBroken = true
	if p.problems = append(p.problems, failure); failure.Sort == problem.Retry {
		p.fail(holdID{purpose: forInput}, failure, nil)
	}
}

// wanted returns the render that should be in force, or nil for the stored one, and the checks
// that gate it. If only charts have failed, there is both a render and an error.
func (p *pass) wanted(stored *render.Render) (*render.Render, checkList, error) {
	switch {
	case p.order.Goal == Withdraw && stored == nil && len(p.inventory.Entries()) == 0:
		return nil, checkList{}, nil
	case p.order.Goal == Withdraw:
		// Withdrawing is delivering nothing. Once that is stored, a restart does not go back on it.
		nothing, err := render.Assemble(render.Inputs{})
		return nothing, p.checks.preDelete, err
	case p.order.Goal == Restore:
		previous := p.inventory.Stored().Find(p.order.Healthy)
		if previous == nil || stored.Revision == p.order.Healthy {
			return nil, checkList{}, nil
		}
		restored, err := render.Assemble(*previous)
		return restored, checkList{}, err
	case p.order.Goal == Keep, p.order.Spec.SyncMode == v1alpha1.SyncOneTime && p.inventory.Stored().Final:
		return nil, checkList{}, nil
	}
	if invalid := p.checks.invalid(); invalid != nil {
		return nil, checkList{}, invalid
	}
	return p.order.Wanted, p.checks.preDeploy, p.order.Broken
}

func (p *pass) placeCandidate(ctx context.Context, next *render.Render) (*plan.Graph, error) {
	if p.candidate.revision != next.Revision {
		placed, err := p.place(ctx, next)
		if err != nil {
			return nil, err
		}
		p.candidate = placed
	}
	if p.candidate.invalid != nil {
		return nil, p.candidate.invalid
	}
	return p.candidate.graph, nil
}

func (p *pass) resolver(ctx context.Context, r *render.Render) (plan.Resolver, error) {
	mappings, err := p.site.Cluster.Kinds.Resolve(ctx, plan.ForeignKinds(r)...)
	return func(kind schema.GroupVersionKind) (string, bool) {
		return mappings[kind].Resource, mappings[kind].Namespaced
	}, err
}

func (p *pass) place(ctx context.Context, r *render.Render) (placement, error) {
	resolve, err := p.resolver(ctx, r)
	if err != nil {
		return placement{}, err
	}
	graph, err := plan.Place(r, resolve)
	if err != nil {
		return placement{revision: r.Revision, invalid: problem.Stall(v1alpha1.ReasonInvalidSource, "%v", err)}, nil
	}
	if p.site.Local && p.order.Account.IsTenant() {
		if err := graph.Confine(p.order.Account.Namespace); err != nil {
			return placement{revision: r.Revision, invalid: problem.Stall(v1alpha1.ReasonForbidden, "%v", err)}, nil
		}
	}
	return placement{revision: r.Revision, graph: graph}, nil
}

func (p *pass) store(ctx context.Context, next *render.Render) error {
	if err := p.vouchForStored(ctx); err != nil {
		return err
	}
	if err := p.order.Starting(next.Revision); err != nil {
		return err
	}
	stored, entries := p.inventory.Stored(), p.inventory.Entries()
	successor := stored.Succeed(next, p.order.Healthy, entries)
	successor.Held = plan.HeldSources(entries, stored.Render, next, stored.Held)
	successor.Fallbacks, successor.Rejected = p.fallbacksFor(next), maps.Clone(p.rejected)
	maps.DeleteFunc(successor.Held, func(source string, _ int) bool { return p.rejected[source].Token != "" })
	if err := p.inventory.Store(ctx, successor); err != nil {
		return err
	}
	logr.FromContextOrDiscard(ctx).Info("Taking up a revision", "revision", next.Revision, "objects", len(next.Objects))
	p.placed, p.candidate = p.candidate, placement{}
	p.newRevision, p.takenUpAt, p.holds = true, time.Now(), nil
	p.forgetFindings(next)
	p.site.claimsChanged(p.profile)
	return nil
}

// forgetFindings drops what the hub found out once and nothing has kept up to
// date since, so that a new revision does not build on an object that has failed or gone.
func (p *pass) forgetFindings(next *render.Render) {
	clear(p.checked)
	for key, entry := range p.inventory.Entries() {
		if entry.State != v1alpha1.EntryExternal {
			continue
		}
		if declared := next.Find(key); declared != nil && declared.Manifest.Policy.Apply == v1alpha1.ApplyExists {
			p.inventory.Drop(key)
		}
	}
}

// graph returns the stored render's graph, asking again about missing kinds when there is cause.
func (p *pass) graph(ctx context.Context) (*plan.Graph, error) {
	current, id := p.inventory.Stored().Render, holdID{purpose: forKinds}
	incomplete := func() bool { return p.placed.graph == nil || !p.placed.graph.Complete }
	if p.placed.revision != current.Revision || incomplete() && !p.newRevision && p.held(id) == nil {
		placed, err := p.place(ctx, current)
		if err != nil {
			return nil, err
		}
		p.placed, p.epoch = placed, -1
	}
	if incomplete() {
		p.awaitKinds()
	}
	if p.placed.invalid != nil {
		return nil, p.placed.invalid
	}
	return p.placed.graph, nil
}

func (p *pass) awaitKinds() {
	if id := (holdID{purpose: forKinds}); p.kept[id] == nil {
		p.fail(id, problem.Wait(v1alpha1.ReasonUnknownKind, ""), apply.AnyCRD())
	}
}
