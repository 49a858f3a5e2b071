package delivery

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// previewed is a dry run, kept until its inputs change or one of its failures may have ended.
type previewed struct {
	revision string
	preview  v1alpha1.Preview
	failure  *problem.Problem
	holds    []holdID
}

// dryRun carries out the plan for the current render as a server-side dry run.
func (p *pass) dryRun(ctx context.Context) error {
	next, _, err := p.wanted(p.inventory.Stored().Render)
	var graph *plan.Graph
	if err == nil {
		graph, err = p.placePreviewed(ctx, next)
	}
	if err != nil {
		p.inputFailed(err)
		return nil
	}
	if p.preview == nil || p.preview.revision != next.Revision || slices.ContainsFunc(p.preview.holds, p.lapsed) {
		p.epoch = -1
	}
	if situation := p.situation(next, graph); p.preview == nil {
		preview, err := p.makePreview(ctx, next, situation)
		if err != nil {
			return err
		}
		p.preview = preview
	}
	for _, id := range p.preview.holds {
		p.held(id)
	}
	if p.preview.failure != nil {
		p.problems = append(p.problems, p.preview.failure)
	}
	p.outcome.Revision, p.outcome.Preview = next.Revision, &p.preview.preview
	p.outcome.Counts.Desired, p.outcome.Warnings = count(next.Declared()), next.Warnings
	return nil
}

// placePreviewed places the render, and drops the preview when a kind that it lacked has arrived.
func (p *pass) placePreviewed(ctx context.Context, next *render.Render) (*plan.Graph, error) {
	id, before := holdID{purpose: forKinds}, p.candidate.graph
	if before != nil && !before.Complete && p.held(id) == nil {
		p.candidate = placement{}
	}
	graph, err := p.placeCandidate(ctx, next)
	if err != nil {
		return nil, err
	}
	if before != graph && (before == nil || !slices.EqualFunc(before.Nodes, graph.Nodes, func(a, b *plan.Node) bool { return a.Resource == b.Resource })) {
		p.preview = nil
	}
	if !graph.Complete {
		p.awaitKinds()
	}
	return graph, nil
}

func (p *pass) makePreview(ctx context.Context, next *render.Render, situation *plan.Situation) (*previewed, error) {
	p.applier.DryRun = true
	p.applier.Defines = func(kind schema.GroupKind) bool {
		return slices.ContainsFunc(next.Objects, func(object *render.Object) bool {
			return object.Manifest.Facts.Defines != nil && object.Manifest.Facts.Defines.Kind == kind
		})
	}
	p.applier.Earlier = func(entry *v1alpha1.Entry) *render.Object {
		if entry == nil || entry.Content == "" {
			return nil
		}
		return situation.Body(entry)
	}
	situation.Mode = v1alpha1.SyncDriftDetection
	result := &previewed{revision: next.Revision}
	steps := p.previewSteps(next, situation, result)
	for i, outcome := range p.execute(ctx, next, steps) {
		if outcome.Problem != nil && outcome.Problem.Sort == problem.Retry {
			return nil, outcome.Problem
		}
		if outcome.Problem != nil {
			id := holdID{forDryRun, steps[i].Key}
			p.fail(id, outcome.Problem, outcome.Await)
			result.holds = append(result.holds, id)
		}
		if steps[i].Held && outcome.Preview.Op == plan.Delete {
			outcome.Preview.Detail = "once the revision is approved"
		}
		result.add(steps[i].Key, outcome)
	}
	return result, nil
}

// previewSteps returns the steps that need the server, and counts the others.
func (p *pass) previewSteps(next *render.Render, situation *plan.Situation, result *previewed) []*plan.Step {
	changes := plan.Changes(situation)
	drifted := map[v1alpha1.ObjectKey]bool{}
	for _, repair := range plan.Repairs(situation, maps.Values(situation.Entries), func(v1alpha1.ObjectKey) time.Time { return time.Time{} }) {
		drifted[repair.Key] = repair.Op == plan.Repair
	}
	var steps []*plan.Step
	for i := range changes {
		switch step := &changes[i]; {
		case !step.Served():
			result.add(step.Key, apply.Result{Problem: apply.UnknownKind(step.Node)})
		case step.Op != plan.None:
			steps = append(steps, step)
		case drifted[step.Key]:
			step.Op = plan.Update
			steps = append(steps, step)
		case !render.IsMilestone(step.Key):
			result.preview.Unchanged++
		}
	}
	stored := p.inventory.Stored()
	removals := p.removalsFor(situation, next, plan.HeldSources(situation.Entries, stored.Render, next, stored.Held))
	for i := range removals {
		steps = append(steps, &removals[i])
	}
	return steps
}

func (r *previewed) add(key v1alpha1.ObjectKey, result apply.Result) {
	change := v1alpha1.PreviewChange{Object: key, Operation: string(result.Preview.Op), Detail: result.Preview.Detail}
	counts := map[plan.Op]*int32{
		plan.Create: &r.preview.Create, plan.Update: &r.preview.Update, plan.Recreate: &r.preview.Recreate,
		plan.Delete: &r.preview.Delete, plan.Release: &r.preview.Release,
	}
	switch counter := counts[result.Preview.Op]; {
	case result.Problem != nil:
		r.preview.Failed++
		r.failure = problem.Worst(r.failure, result.Problem)
		change.Operation, change.Detail = "Fail", result.Problem.Message
	case counter == nil && render.IsMilestone(key):
		return
	case counter == nil:
		r.preview.Unchanged++
		return
	case render.IsMilestone(key):
		change.Object.Kind = render.ReleaseEnd // It is shown, and is no object to count.
	default:
		*counter++
	}
	r.preview.Changes = append(r.preview.Changes, change)
}
