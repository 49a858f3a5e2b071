package helm

import (
	"context"
	"errors"
	"fmt"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/apply"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

const defaultTimeout = 5 * time.Minute

// Lifecycle takes one profile's releases in one cluster through their milestones.
type Lifecycle struct {
	// Applier supplies the cluster, the claimant and its rivals.
	Applier *apply.Applier
	// Render is what the profile declares, and Known reports whether its inventory lists an object.
	Render *render.Render
	Known  func(v1alpha1.ObjectKey) bool
	// RollingBack reports whether a source is returning to an earlier output after a failure.
	RollingBack func(source string) bool
}

// operation is one milestone being reached or left.
type operation struct {
	*Lifecycle
	step    *plan.Step
	options v1alpha1.HelmOptions
	history History
	result  apply.Result
}

// Run carries out the step of a milestone.
func (l *Lifecycle) Run(ctx context.Context, step *plan.Step) apply.Result {
	if step.Op == plan.Release {
		return apply.Result{Drop: true, Preview: apply.Preview{Op: plan.Release, Detail: step.Reason}}
	}
	o, err := l.open(step)
	switch {
	case step.Op == plan.Delete && apierrors.IsForbidden(err) && o.tenantHasNoRecords(ctx):
		return apply.Result{Drop: true}
	case err != nil:
	case step.Op == plan.Delete:
		err = o.leave(ctx)
		o.result.Drop = err == nil
	default:
		if err = o.reach(ctx); err == nil {
			o.result.Entry = step.Achieved()
			o.result.Entry.State = v1alpha1.EntryExternal
		}
	}
	o.result.Problem = o.explain(err)
	return o.result
}

func (l *Lifecycle) open(step *plan.Step) (o *operation, err error) {
	o = &operation{Lifecycle: l, step: step}
	if step.Chart != nil {
		o.options = step.Chart.Options
	}
	o.history, err = ReadHistory(l.Applier.Cluster, step.Key.Namespace, step.Key.Name)
	return o, err
}

func (o *operation) reach(ctx context.Context) error {
	body, err := readMilestone(o.step.Object.Manifest)
	switch {
	case err != nil:
		return err
	case o.step.Key.Kind == render.ReleaseAbsence:
		return o.ensureAbsent(ctx)
	case o.step.Key.Kind == render.ReleaseStart:
		return o.start(ctx, body)
	case o.Applier.DryRun:
		return nil
	default:
		return o.end(ctx, body)
	}
}

// Fail marks the revision that a ReleaseEnd step waits to complete as failed. It can still be completed later.
func (l *Lifecycle) Fail(step *plan.Step, reason string) error {
	o, err := l.open(step)
	if err != nil {
		return err
	}
	body, err := readMilestone(step.Object.Manifest)
	if record := o.current(body); record != nil && record.Info.Status.IsPending() {
		record.SetStatus(common.StatusFailed, problem.Clip(reason, 300))
		return o.save(record)
	}
	return err
}

// EverDeployed reports whether the release of a milestone has had a revision that ran.
func (l *Lifecycle) EverDeployed(step *plan.Step) (bool, error) {
	o, err := l.open(step)
	return o.history.deployed() != nil, err
}

// Timeout returns how long a hook, or the wait for a release's objects, may take.
func Timeout(options v1alpha1.HelmOptions) time.Duration {
	if options.Timeout == nil || options.Timeout.Duration <= 0 {
		return defaultTimeout
	}
	return options.Timeout.Duration
}

// current returns the latest record if it is the one that the milestone belongs to.
func (o *operation) current(body milestone) *release.Release {
	latest := o.history.latest()
	if latest == nil || !ours(latest) || latest.Labels[tokenLabel] != body.Token || removed(latest) || latest.Info.Status == common.StatusSuperseded {
		return nil
	}
	return latest
}

// checkTitle returns the conflict, if the release is someone else's.
func (o *operation) checkTitle() error {
	latest := o.history.latest()
	if latest == nil || latest.Info.Status == common.StatusUninstalled {
		return nil
	}
	rivals := o.Applier.Rivals(render.MilestoneOf(o.step.Key, render.ReleaseEnd))
	err := o.Applier.Claimant.TitleToRelease(o.step, latest.Labels[ownerLabel], latest.Labels[registrationLabel], rivals)
	if err != nil {
		o.result.Await = o.records()
	}
	return err
}

// awaitOthers respects an operation of the Helm CLI, for as long as one could take.
func (o *operation) awaitOthers() error {
	latest := o.history.latest()
	if latest == nil || ours(latest) || !latest.Info.Status.IsPending() {
		return nil
	}
	deadline := latest.Info.LastDeployed.Add(max(Timeout(o.options), defaultTimeout))
	if time.Now().After(deadline) {
		return nil
	}
	o.result.Await, o.result.RetryAt = o.records(), deadline
	return problem.Wait(v1alpha1.ReasonReleaseBusy, "someone else's operation has revision %d %s; waiting for it until %s",
		latest.Version, latest.Info.Status, deadline.UTC().Format(time.RFC3339))
}

func (o *operation) records() *apply.Awaited {
	return &apply.Awaited{
		Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: o.step.Key.Namespace, Labels: "owner=helm,name=" + o.step.Key.Name,
	}
}

func (o *operation) save(record *release.Release) error {
	if err := recordsIn(o.Applier.Cluster, record.Namespace).Update(record); err != nil {
		return fmt.Errorf("cannot record revision %d: %w", record.Version, err)
	}
	return nil
}

func (o *operation) explain(err error) *problem.Problem {
	failure := problem.From(err)
	if failure == nil {
		return nil
	}
	if _, sorted := errors.AsType[*problem.Problem](err); !sorted && (apierrors.IsForbidden(err) || apierrors.IsInvalid(err)) {
		failure.Sort = problem.Stalled
	}
	if o.step.Object != nil {
		failure.Message = o.step.Object.MaskValues(failure.Message)
	}
	if apierrors.IsForbidden(err) && o.Applier.Cluster.Account.IsTenant() {
		failure.Reason = v1alpha1.ReasonForbidden
		failure.Message += "; " + o.Applier.ForbiddenHint(err, o.step.Op)
	}
	failure.Message = fmt.Sprintf("%s: %s", SourceOf(o.step.Key.Namespace, o.step.Key.Name), problem.Clip(failure.Message, 1000))
	return failure
}

// SourceOf names a release in messages and inventories.
func SourceOf(namespace, name string) string { return "Helm release " + namespace + "/" + name }
