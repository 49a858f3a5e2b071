package delivery

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// Outcome is how a profile stands on a cluster after a pass.
type Outcome struct {
	Revision  string
	Validated string
	Counts    v1alpha1.ObjectCounts
	Warnings  []string
	// Applied is set when every object of the current input is applied, healthy or not.
	Applied bool
	// InputBroken is set when a source, or a chart, could not be rendered.
	InputBroken bool
	// Problem is what most keeps the profile from being Ready, or nil.
	Problem *problem.Problem
	// Pending has the problems of single objects, the worst first.
	Pending          []v1alpha1.ObjectProblem
	AwaitingApproval string

	// Drift is what this pass has dealt with, and Standing describes what remains unrepaired.
	Drift     []v1alpha1.Drift
	Standing  string
	Suspended []v1alpha1.Suspension
	// AgentSilence says why nothing is known of drift, if that is so.
	AgentSilence string

	// Preview lists every change of a dry run.
	Preview *v1alpha1.Preview
	// Withdrawn is set once nothing of the profile remains to be removed.
	Withdrawn bool
	// Again, unless zero, is when the next pass is due if no event comes first.
	Again time.Time
}

func count(n int) int32 { return int32(min(n, math.MaxInt32)) } //nolint:gosec // It is bounded here.

// objectProblem defers the wording, as a large profile has many problems and shows ten.
type objectProblem struct {
	key v1alpha1.ObjectKey
	// rank puts causes before their consequences.
	rank     int
	describe func() *problem.Problem
}

const (
	rankStalled = iota
	rankRetry
	rankWaiting
	rankUnhealthy
	rankBlocked
	rankUnknown
)

func rankOf(failure *problem.Problem) int { return int(problem.Stalled - failure.Sort) }

func (p *pass) summarize() {
	stored := p.inventory.Stored().Render
	if stored != nil && p.order.Spec.SyncMode != v1alpha1.SyncDryRun {
		p.outcome.Revision, p.outcome.Warnings = stored.Revision, stored.Warnings
		p.outcome.Counts.Desired = count(stored.Declared())
		if token := p.validationToken(stored.Revision); token == p.order.Validated {
			p.outcome.Validated = token
		}
		p.summarizeApproval(stored.Revision)
		p.summarizeDrift()
	}
	pending := p.objectProblems()
	slices.SortStableFunc(pending, func(a, b objectProblem) int { return cmp.Compare(a.rank, b.rank) })
	for i, one := range pending[:min(len(pending), v1alpha1.MaxExamples)] {
		failure := *one.describe()
		p.outcome.Pending = append(p.outcome.Pending, v1alpha1.ObjectProblem{Object: one.key, Reason: failure.Reason, Message: failure.Message})
		if i > 0 {
			continue
		}
		if len(pending) > 1 {
			failure.Message += fmt.Sprintf(" (%d more pending)", len(pending)-1)
		}
		p.problems = append(p.problems, &failure)
	}
	p.outcome.Problem = problem.Worst(p.problems...)
}

func (p *pass) summarizeApproval(revision string) {
	held := plan.AwaitApproval(p.removals)
	if held == 0 {
		return
	}
	first := p.removals[slices.IndexFunc(p.removals, func(step plan.Step) bool { return step.Held })]
	p.outcome.AwaitingApproval = revision
	p.problems = append(p.problems, problem.Stall(v1alpha1.ReasonApprovalRequired,
		"%s is missing, is empty or has lost most of its objects, so the deletion of %d waits for approval; "+
			"restore the source, or run `mooring approve %s %s` (the annotation %s=%[4]s on the profile does the same)",
		first.Entry.Source, held, p.order.Profile, revision, v1alpha1.ApproveAnnotation))
}

func (p *pass) objectProblems() []objectProblem {
	var pending []objectProblem
	for _, steps := range [][]plan.Step{p.changes, p.removals} {
		for i := range steps {
			step := &steps[i]
			standing := p.standing(step)
			if declared := step.Op != plan.Delete && step.Op != plan.Release && !render.IsMilestone(step.Key); declared && standing >= plan.Applied {
				p.outcome.Counts.Applied++
				if standing == plan.Settled {
					p.outcome.Counts.Healthy++
				}
			}
			if rank, describe := p.problemOf(step, standing); describe != nil {
				pending = append(pending, objectProblem{step.Key, rank, describe})
			}
		}
	}
	return pending
}

func (p *pass) problemOf(step *plan.Step, standing plan.Standing) (rank int, describe func() *problem.Problem) {
	says := func(sort problem.Sort, reason, message string) func() *problem.Problem {
		return func() *problem.Problem {
			return &problem.Problem{Sort: sort, Reason: reason, Message: apply.About(step.Node, p.mask(step.Key, message))}
		}
	}
	for _, purpose := range []purpose{forChange, forRepair, forHealth} {
		if h := p.kept[holdID{purpose, step.Key}]; h != nil {
			return rankOf(h.problem), func() *problem.Problem { return h.problem }
		}
	}
	switch {
	case standing == plan.Settled:
		return 0, nil
	case step.Held:
		return rankBlocked, says(problem.Waiting, v1alpha1.ReasonApprovalRequired, "its removal waits for approval")
	case !step.Served():
		return rankWaiting, func() *problem.Problem { return apply.UnknownKind(step.Node) }
	case step.BlockedBy != nil:
		return rankBlocked, func() *problem.Problem {
			return problem.Wait(v1alpha1.ReasonWaitingForDependency, "%s waits for %s to be %s", step.Key, step.BlockedBy.Key, p.awaitedState(step.BlockedBy))
		}
	case standing == plan.Due:
		return rankUnknown, says(problem.Waiting, v1alpha1.ReasonProgressing, "it is due, as "+step.Reason)
	}
	verdict, known := p.health(step)
	p.awaitHealth(step, known)
	switch {
	case !known:
		return rankUnknown, says(problem.Waiting, v1alpha1.ReasonProgressing, "it is applied, and its health is not known yet")
	case verdict.State == v1alpha1.Failed:
		return rankStalled, says(problem.Stalled, v1alpha1.ReasonUnhealthy, verdict.Message)
	default:
		return rankUnhealthy, says(problem.Waiting, v1alpha1.ReasonUnhealthy, verdict.Message)
	}
}

func (p *pass) awaitedState(blocker *plan.Step) string {
	switch {
	case blocker.Op == plan.Delete || blocker.Op == plan.Release:
		return "gone"
	case blocker.Op == plan.Exists:
		return "created"
	case p.standing(blocker) == plan.Applied:
		return "healthy"
	}
	return "applied"
}

func (p *pass) summarizeDrift() {
	attendance := p.inventory.Attendance(time.Now())
	p.againAt(attendance.Deadline)
	p.outcome.AgentSilence = cmp.Or(attendance.Silence, p.site.AgentDown())
	if attendance.Silence != "" && p.report.Silence == "" {
		p.againAt(p.now)
	}
	if !p.order.Spec.SyncMode.WatchesDrift() {
		return
	}
	var noted []*v1alpha1.Entry
	for key, entry := range p.inventory.Entries() {
		if entry.Drift != "" || entry.Until != 0 || len(p.kept) > 0 && p.kept[holdID{forRepair, key}] != nil {
			noted = append(noted, entry)
		}
	}
	slices.SortFunc(noted, func(a, b *v1alpha1.Entry) int { return a.Compare(b.ObjectKey) })
	var examples []string
	for _, entry := range noted {
		if until := time.Unix(entry.Until, 0); until.After(p.now) {
			p.againAt(until)
			if entry.Drift != v1alpha1.DriftContested {
				p.outcome.Suspended = append(p.outcome.Suspended, v1alpha1.Suspension{Object: entry.ObjectKey, Until: metav1.NewTime(until)})
			}
		}
		if h := p.kept[holdID{forRepair, entry.ObjectKey}]; h != nil {
			examples = append(examples, "not repaired yet: "+h.problem.Message)
		} else if entry.Drift != "" {
			examples = append(examples, describeStanding(entry))
		}
	}
	p.outcome.Counts.Drifted = count(len(examples))
	if p.outcome.Standing = strings.Join(examples[:min(len(examples), 3)], ". "); len(examples) > 3 {
		p.outcome.Standing += fmt.Sprintf(" (and %d more)", len(examples)-3)
	}
}

func describeStanding(entry *v1alpha1.Entry) string {
	drift := v1alpha1.Drift{Object: entry.ObjectKey, Change: v1alpha1.ChangeModified, Manager: entry.Manager}
	if entry.State == v1alpha1.EntryAbsent {
		drift.Change = v1alpha1.ChangeDeleted
	}
	if entry.Fields != "" {
		drift.Fields = strings.Split(entry.Fields, ", ")
	}
	switch entry.Drift {
	case v1alpha1.DriftSuspended:
		return fmt.Sprintf("%s, and its repair is suspended until %s", drift, time.Unix(entry.Until, 0).UTC().Format(time.RFC3339))
	case v1alpha1.DriftLeft:
		return fmt.Sprintf("%s; keys added to a Secret are left, so remove them by hand or declare them", drift)
	case v1alpha1.DriftUnrepairable:
		if entry.HoldsData() {
			return fmt.Sprintf("%s, and the API server refuses to undo that; bring the source in line", drift)
		}
		return fmt.Sprintf("%s, and the API server refuses to undo that; bring the source in line, or delete the object", drift)
	case v1alpha1.DriftContested:
		if len(drift.Fields) == 0 {
			return fmt.Sprintf("%s again and again, so repairs are slowed; stop whatever does it, or annotate it %s: Ignore", drift, v1alpha1.DriftAnnotation)
		}
		return fmt.Sprintf("%s again and again, so repairs are slowed; to settle it, add to driftExclusions: {paths: [%s], target: {kind: %s, name: %s}}",
			drift, entry.Fields, entry.Kind, entry.Name)
	default:
		return drift.String()
	}
}
