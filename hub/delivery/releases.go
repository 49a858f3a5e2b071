package delivery

import (
	"context"
	"fmt"
	"slices"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/helm"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// releaseWait is a release that has started and waits for its objects.
type releaseWait struct {
	content string
	since   time.Time
	// marked is set once its record says that it has failed.
	marked bool
}

func (p *pass) lifecycle(declared *render.Render) *helm.Lifecycle {
	return &helm.Lifecycle{
		Applier: p.applier, Render: declared,
		Known:       func(key v1alpha1.ObjectKey) bool { return p.inventory.Entries()[key] != nil },
		RollingBack: func(source string) bool { return p.order.Goal == Restore || p.rejected[source].Token != "" },
	}
}

// execute hands milestones to Helm's life cycle, and everything else to the applier.
func (p *pass) execute(ctx context.Context, declared *render.Render, steps []*plan.Step) []apply.Result {
	isMilestone := func(step *plan.Step) bool { return render.IsMilestone(step.Key) }
	ofObjects := p.applier.Run(ctx, slices.DeleteFunc(slices.Clone(steps), isMilestone))
	results := make([]apply.Result, len(steps))
	for i, step := range steps {
		if isMilestone(step) {
			results[i] = p.lifecycle(declared).Run(ctx, step)
		} else {
			results[i], ofObjects = ofObjects[0], ofObjects[1:]
		}
	}
	return results
}

// reopenRelease makes a release's end due along with its start. Otherwise a return
// to the last content would leave the new revision pending, as its end looks done.
func (p *pass) reopenRelease(step *plan.Step) {
	if !render.IsMilestone(step.Key) || step.Key.Kind != render.ReleaseStart || step.Op == plan.Delete {
		return
	}
	key := render.MilestoneOf(step.Key, render.ReleaseEnd)
	if at := slices.IndexFunc(p.changes, func(other plan.Step) bool { return other.Key == key }); at >= 0 {
		p.inventory.Put(p.changes[at].Intent())
	}
}

// inherit takes over what a release had before it was ours, for the next pass to prune.
func (p *pass) inherit(entries []*v1alpha1.Entry) {
	for _, entry := range entries {
		p.inventory.Put(entry)
	}
	if len(entries) > 0 {
		p.unrecorded = true
		p.problems = append(p.problems, problem.Wait(v1alpha1.ReasonProgressing, "%s: removing what it had before", entries[0].Source))
		p.againAt(p.now)
	}
}

// superviseReleases notes the failure of releases that cannot get to their end, in their records too.
func (p *pass) superviseReleases(ctx context.Context) {
	waits := map[string]*releaseWait{}
	defer func() { p.releaseWaits = waits }()
	for i := range p.changes {
		step := &p.changes[i]
		if !render.IsMilestone(step.Key) || p.standing(step) >= plan.Applied {
			continue
		}
		if h := p.kept[idOf(step)]; h != nil && (h.problem.Reason == v1alpha1.ReasonReleaseFailed || h.problem.Reason == v1alpha1.ReasonTooManyFailures) {
			p.reject(step, h.problem.Message)
		}
		start := p.inventory.Entries()[render.MilestoneOf(step.Key, render.ReleaseStart)]
		declared := p.inventory.Stored().Render.Find(render.MilestoneOf(step.Key, render.ReleaseStart))
		started := start != nil && declared != nil && start.State == v1alpha1.EntryExternal && start.Content == declared.Content()
		if step.Key.Kind != render.ReleaseEnd || !started || step.BlockedBy == nil || step.BlockedBy.Object.Source != step.Object.Source {
			continue
		}
		wait := p.releaseWaits[step.Object.Source]
		if wait == nil || wait.content != step.Content {
			wait = &releaseWait{content: step.Content, since: p.now}
		}
		waits[step.Object.Source] = wait
		if cause := p.releaseFailure(step, wait); cause != "" && ctx.Err() == nil {
			p.failRelease(step, wait, cause)
		}
	}
}

func (p *pass) releaseFailure(end *plan.Step, wait *releaseWait) string {
	for i := range p.changes {
		step := &p.changes[i]
		if step.Object.Source != end.Object.Source || step == end {
			continue
		}
		if h := p.kept[idOf(step)]; h != nil && h.problem.Sort == problem.Stalled && h.problem.Reason != v1alpha1.ReasonConflict {
			return h.problem.Message
		}
		if p.standing(step) == plan.Applied && slices.Contains(end.After, step.Node) {
			if verdict, known := p.health(step); known && verdict.State == v1alpha1.Failed {
				return apply.About(step.Node, step.Object.Mask(verdict.Message))
			}
		}
	}
	timeout := helm.Timeout(end.Chart.Options)
	if deadline := wait.since.Add(timeout); p.now.Before(deadline) {
		p.againAt(deadline)
		return ""
	}
	cause := fmt.Sprintf("%s was not %s within %s (options.timeout)", end.BlockedBy.Key, p.awaitedState(end.BlockedBy), timeout)
	p.problems = append(p.problems, problem.Stall(v1alpha1.ReasonReleaseFailed, "%s: %s; the release completes if that still happens", end.Object.Source, cause))
	return cause
}

func (p *pass) failRelease(end *plan.Step, wait *releaseWait, cause string) {
	if id := (holdID{forRecord, end.Key}); !wait.marked && p.held(id) == nil {
		if err := p.lifecycle(p.inventory.Stored().Render).Fail(end, cause); err != nil {
			p.fail(id, problem.From(err), nil)
			return
		}
		wait.marked = true
	}
	p.reject(end, cause)
}
