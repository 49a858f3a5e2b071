package plan

import "iter"

// Standing is how far a step has got.
type Standing int

// The standings.
const (
	// Due steps run as soon as nothing blocks them.
	Due Standing = iota
	// Stuck steps have failed or wait, and hold up every later phase.
	Stuck
	// Excused steps have failed or wait, and hold up only their dependants.
	Excused
	// Applied steps are done, but their objects are not healthy yet.
	Applied
	// Settled steps are done, and what they wait for has come about.
	Settled
)

// Walk takes steps in order. It passes run the steps of each layer that are
// due and free to go, and sets BlockedBy on those that are due and are not.
func Walk(steps []Step, standing func(*Step) Standing, run func([]*Step)) {
	w := walk{steps: steps, standings: make([]Standing, len(steps)), unsettled: make([]*Step, len(steps))}
	var previous *Node
	var barrier, firstStuck lanes
	for layer := range Layers(steps) {
		if previous == nil || layer[0].Stage != previous.Stage || layer[0].Phase != previous.Phase {
			previous, barrier = layer[0].Node, firstStuck
		}
		var free []*Step
		for i := range layer {
			step := &layer[i]
			if step.BlockedBy = nil; standing(step) != Due {
				continue
			}
			if step.BlockedBy = w.blocker(step); step.BlockedBy == nil {
				step.BlockedBy = *barrier.of(step)
			}
			if step.BlockedBy == nil {
				free = append(free, step)
			}
		}
		if len(free) > 0 {
			run(free)
		}
		for i := range layer {
			if w.note(&layer[i], standing(&layer[i])) == Stuck && *firstStuck.of(&layer[i]) == nil {
				*firstStuck.of(&layer[i]) = &layer[i]
			}
		}
	}
}

// lanes keeps charts and other content from holding each other up, as either may wait for the other's CRDs.
// Removal is strictly in order.
type lanes struct{ charts, others *Step }

func (l *lanes) of(step *Step) **Step {
	if step.Chart != nil && step.Op != Delete && step.Op != Release {
		return &l.charts
	}
	return &l.others
}

// Layers yields the runs of steps that may go in parallel.
func Layers(steps []Step) iter.Seq[[]Step] {
	return func(yield func([]Step) bool) {
		for start, end := 0, 0; start < len(steps); start = end {
			for end < len(steps) && compareLayers(steps[start].Node, steps[end].Node) == 0 {
				end++
			}
			if !yield(steps[start:end]) {
				return
			}
		}
	}
}

type walk struct {
	steps     []Step
	standings []Standing
	// unsettled holds, for each step, itself or a dependency at any distance that is not settled.
	unsettled []*Step
}

func (w *walk) unsettledDependency(step *Step) *Step {
	for _, dependency := range step.After {
		if culprit := w.unsettled[dependency.index]; culprit != nil {
			return culprit
		}
	}
	return nil
}

func (w *walk) blocker(step *Step) *Step {
	if culprit := w.unsettledDependency(step); culprit != nil {
		return culprit
	}
	for _, needed := range step.Needs {
		if w.standings[needed.index] < Applied {
			return &w.steps[needed.index]
		}
	}
	if step.Entry != nil && step.Restart != step.Entry.Restart {
		for _, config := range step.Reads {
			if compareLayers(config, step.Node) < 0 && w.standings[config.index] < Applied {
				return &w.steps[config.index]
			}
		}
	}
	return nil
}

func (w *walk) note(step *Step, standing Standing) Standing {
	if standing == Due {
		standing = Stuck
		if step.BlockedBy != nil && w.standings[step.BlockedBy.index] == Excused {
			standing = Excused
		}
	}
	w.standings[step.index], w.unsettled[step.index] = standing, step
	if standing == Settled {
		w.unsettled[step.index] = w.unsettledDependency(step)
	}
	return standing
}
