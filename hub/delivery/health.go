package delivery

import (
	"context"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/plan"
)

// health returns the verdict on an applied object as it was last written, if there is one yet.
func (p *pass) health(step *plan.Step) (verdict health.Verdict, known bool) {
	entry := p.inventory.Entries()[step.Key]
	switch {
	case step.Object.Manifest.Policy.NoWait, entry.State == v1alpha1.EntryExternal, entry.State == v1alpha1.EntryFinished:
		return health.Fine(), true
	case entry.State == v1alpha1.EntryFailed:
		return health.Verdict{State: v1alpha1.Failed, Message: "the Job failed, and its TTL has removed it"}, true
	case entry.State == v1alpha1.EntryAbsent:
		return health.Gone(), true
	}
	if verdict, known = p.report.Health(step.Key); known {
		delete(p.checked, step.Key)
	} else if checked, found := p.checked[step.Key]; found && checked.resourceVersion == entry.ResourceVersion {
		verdict, known = checked.verdict, true
	}
	if step.Wait == plan.WaitNone && verdict.State != v1alpha1.Missing {
		return health.Fine(), true
	}
	return verdict, known
}

// checkHealth stands in for an agent that does not report: the add-on may be the CNI that it needs.
func (p *pass) checkHealth(ctx context.Context) {
	if p.report.Silence == "" {
		return
	}
	var unknown []*plan.Step
	for i := range p.changes {
		step := &p.changes[i]
		if step.Op != plan.None {
			continue
		}
		if p.fired[awaitedOf(step)] {
			delete(p.checked, step.Key)
		}
		if _, known := p.health(step); !known && p.held(holdID{forHealth, step.Key}) == nil {
			unknown = append(unknown, step)
		}
	}
	for i, result := range p.applier.CheckHealth(ctx, unknown) {
		if step := unknown[i]; result.Problem != nil {
			p.fail(holdID{forHealth, step.Key}, result.Problem, nil)
		} else {
			p.checked[step.Key] = checkedHealth{step.Entry.ResourceVersion, *result.Health}
		}
	}
}

// awaitHealth arranges to hear of an object's health while no agent reports it.
func (p *pass) awaitHealth(step *plan.Step, known bool) {
	switch {
	case p.report.Silence == "":
	case known:
		p.awaited = append(p.awaited, awaitedOf(step))
	case p.kept[holdID{forHealth, step.Key}] == nil && p.kept[holdID{purpose: forPass}] == nil:
		p.againAt(p.now)
	}
}

func awaitedOf(step *plan.Step) apply.Awaited {
	return apply.Awaited{Resource: step.Resource, Namespace: step.Key.Namespace, Name: step.Key.Name}
}
