package delivery

import (
	"context"
	"maps"
	"slices"
	"time"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/inventory"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// delivery is what one pass of a profile leaves to the next. All of it can be lost without harm.
type delivery struct {
	site      *Site
	profile   string
	inventory *inventory.Inventory
	tripwires *tripwires

	generation int64
	epoch      int64
	checks     compiledChecks
	// placed is the stored render's graph, and candidate that of a render not yet taken up.
	placed, candidate placement
	// contested lists the declared objects that other profiles declare too.
	contested []v1alpha1.ObjectKey
	// takenUpAt starts the grace period of what the stored render dropped.
	takenUpAt    time.Time
	crdChangedAt time.Time
	// atRest is set if the last pass had nothing left to apply or to remove.
	atRest bool

	holds  map[holdID]*hold
	fights fights
	// checked holds verdicts that the hub reached itself, until the agent has one.
	checked map[v1alpha1.ObjectKey]checkedHealth
	// handled dates the notices that were dealt with but whose entries stayed as they were.
	handled map[v1alpha1.ObjectKey]time.Time
	preview *previewed

	// releaseWaits and rejected are by source. The latter is stored with the render.
	releaseWaits map[string]*releaseWait
	rejected     map[string]inventory.Rejection
}

type checkedHealth struct {
	resourceVersion string
	verdict         health.Verdict
}

func newDelivery(site *Site, profile string) *delivery {
	rejected := map[string]inventory.Rejection{}
	maps.Copy(rejected, site.Book.Inventory(profile).Stored().Rejected)
	return &delivery{
		rejected: rejected, site: site, profile: profile, inventory: site.Book.Inventory(profile),
		tripwires: newTripwires(site.life, site.Cluster.Metadata, func() { site.Wake(profile) }),
		epoch:     -1, takenUpAt: time.Now(), fights: fights{},
		checked: map[v1alpha1.ObjectKey]checkedHealth{}, handled: map[v1alpha1.ObjectKey]time.Time{},
	}
}

// pass is one round of observing, planning, acting and reporting.
type pass struct {
	*delivery
	order   Order
	now     time.Time
	applier *apply.Applier
	report  *inventory.Report
	fired   map[apply.Awaited]bool

	newRevision bool
	changes     []plan.Step
	removals    []plan.Step
	// done holds the steps that succeeded in this pass.
	done map[*plan.Step]bool
	// intended holds the steps whose intent this pass has recorded and that have not run yet.
	intended map[*plan.Step]bool
	// unrecorded is set while some of that intent is in memory only.
	unrecorded bool

	// kept holds the holds that still stand; the rest lapse with this pass.
	kept    map[holdID]*hold
	awaited []apply.Awaited
	// problems are those of the profile as a whole; the holds have those of single objects.
	problems []*problem.Problem
	outcome  Outcome
}

func (d *delivery) sync(ctx context.Context, order Order) Outcome {
	cluster, err := d.site.clusterFor(order)
	if err != nil {
		return Outcome{Problem: problem.From(err)}
	}
	p := d.begin(order, cluster)
	switch {
	case order.Spec.SyncMode == v1alpha1.SyncDryRun && order.Goal != Deliver:
		p.outcome.Withdrawn = order.Goal != Keep
	case order.Spec.SyncMode == v1alpha1.SyncDryRun:
		err = p.dryRun(ctx)
	case order.Goal == Leave:
		err = p.discard(ctx)
	default:
		err = p.converge(ctx)
	}
	if err != nil {
		p.problems = append(p.problems, p.fail(holdID{purpose: forPass}, problem.From(err), nil).problem)
	}
	p.summarize()
	d.holds, d.atRest = p.kept, err == nil && p.outcome.Applied && len(p.removals) == 0
	p.againAt(d.tripwires.set(p.awaited))
	return p.outcome
}

func (d *delivery) begin(order Order, cluster *connect.Connection) *pass {
	p := &pass{
		delivery: d, order: order, now: time.Now(), fired: d.tripwires.take(),
		done: map[*plan.Step]bool{}, intended: map[*plan.Step]bool{}, kept: map[holdID]*hold{},
	}
	p.applier = &apply.Applier{
		Cluster: cluster, Tools: d.site.Tools,
		Claimant: plan.Claimant{
			Profile: d.profile, Agent: d.site.Namespace, Tier: order.Spec.Tier,
			TakeOwnership: order.Spec.TakeOwnership, SharesIdentical: d.site.Local,
		},
		Rivals: func(key v1alpha1.ObjectKey) []plan.Rival { return d.site.rivals(key, d.profile) },
	}
	if d.generation != order.Generation {
		d.generation, d.holds, d.atRest, d.checks = order.Generation, nil, false, compileChecks(order.Spec)
		d.site.claimsChanged(d.profile)
	}
	p.report = d.inventory.Report(p.now)
	maps.DeleteFunc(d.handled, func(key v1alpha1.ObjectKey, detectedAt time.Time) bool {
		notice := p.report.Notices[key]
		return notice == nil || !notice.DetectedAt.Time.Equal(detectedAt)
	})
	for key := range d.handled {
		delete(p.report.Notices, key)
	}
	return p
}

func (p *pass) converge(ctx context.Context) error {
	p.takeUp(ctx)
	if p.inventory.Stored().Render == nil {
		if p.order.Goal == Withdraw && len(p.problems) == 0 {
			return p.discard(ctx)
		}
		return p.inventory.Save(ctx)
	}
	graph, err := p.graph(ctx)
	if err != nil {
		return err
	}
	situation := p.situation(p.inventory.Stored().Render, graph)
	if p.atRest && !p.newRevision && len(p.contested) == 0 {
		p.repair(ctx, situation, situation.Noticed) // It need not wait for a plan that will find nothing due.
	}
	p.changes = plan.Changes(situation)
	p.removals = p.removalsFor(situation, p.inventory.Stored().Render, p.inventory.Stored().Held)

	p.checkHealth(ctx)
	err = p.rollOut(ctx, situation)
	p.repair(ctx, situation, maps.Values(situation.Entries))
	p.superviseReleases(ctx)
	if saveErr := p.inventory.Save(ctx); err == nil {
		err = saveErr
	}
	if err != nil {
		return err
	}
	return p.conclude(ctx)
}

// conclude does what is due once every object is applied and every leftover gone.
func (p *pass) conclude(ctx context.Context) error {
	stored := *p.inventory.Stored()
	p.restartLater()
	p.outcome.Applied = !p.outcome.InputBroken && p.all(p.changes, plan.Applied)
	complete := len(p.problems) == 0 && p.all(p.changes, plan.Applied) && p.all(p.removals, plan.Settled)
	if p.order.Goal == Withdraw && complete && !p.awaitsHeir() && p.passes(ctx, p.checks.postDelete) {
		return p.discard(ctx)
	}
	if p.order.Goal == Deliver && len(p.problems) == 0 && p.all(p.changes, plan.Settled) {
		p.validate(ctx, stored.Render.Revision)
	}
	final := p.order.Spec.SyncMode == v1alpha1.SyncOneTime && (stored.Final || complete && p.order.Goal == Deliver)
	if final != stored.Final || !p.inventory.Intact() || len(p.rejected) < len(stored.Rejected) {
		stored.Final, stored.Rejected = final, maps.Clone(p.rejected)
		return p.inventory.Store(ctx, stored)
	}
	return nil
}

// restartLater asks for the pass that rolls the workloads whose configuration this one has applied after them.
func (p *pass) restartLater() {
	for i := range p.changes {
		if workload := &p.changes[i]; workload.RestartLater && slices.ContainsFunc(workload.Reads, p.hasApplied) {
			p.againAt(p.now)
			p.problems = append(p.problems, problem.Wait(v1alpha1.ReasonProgressing, "%s is due, as its configuration has changed", workload.Key))
			return
		}
	}
}

func (p *pass) hasApplied(node *plan.Node) bool {
	for step := range p.done {
		if step.Node == node {
			return true
		}
	}
	return false
}

func (p *pass) discard(ctx context.Context) error {
	if err := p.inventory.Discard(ctx); err != nil {
		return err
	}
	p.site.KindsChanged()
	p.outcome.Withdrawn = true
	return nil
}

func (p *pass) situation(declared *render.Render, graph *plan.Graph) *plan.Situation {
	if epoch := p.site.epoch.Load(); epoch != p.epoch {
		p.epoch, p.contested, p.preview = epoch, nil, nil
		for _, node := range graph.Nodes {
			if len(p.site.Book.Claims(node.Key, p.profile)) > 0 {
				p.contested = append(p.contested, node.Key)
			}
		}
		maps.DeleteFunc(p.holds, func(_ holdID, h *hold) bool { return h.problem.Reason == v1alpha1.ReasonConflict })
	}
	rivals := map[v1alpha1.ObjectKey][]plan.Rival{}
	for _, key := range p.contested {
		rivals[key] = p.applier.Rivals(key)
	}
	return &plan.Situation{
		Claimant: p.applier.Claimant, Declared: declared, Graph: graph, Entries: p.inventory.Entries(), Body: p.inventory.Stored().Body,
		Notices: p.report.Notices, Rivals: rivals,
		Mode: p.order.Spec.SyncMode, NewRevision: p.newRevision, Reloader: p.order.Spec.Reloader, Now: p.now,
	}
}

// againAt asks for another pass no later than the given time, unless that is zero.
func (p *pass) againAt(at time.Time) {
	if !at.IsZero() && (p.outcome.Again.IsZero() || at.Before(p.outcome.Again)) {
		p.outcome.Again = at
	}
}
