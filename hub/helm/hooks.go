package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
)

// failedHookError is a hook that has run and failed, as opposed to an error on the way.
type failedHookError struct{ error }

func (o *operation) hooksFor(record *release.Release, event release.HookEvent) []*release.Hook {
	enabled := !o.options.DisableHooks
	switch event {
	case release.HookPreInstall, release.HookPostInstall:
		enabled = enabled && !o.options.InstallOptions.DisableHooks
	case release.HookPreDelete, release.HookPostDelete:
		enabled = enabled && !o.options.UninstallOptions.DisableHooks
	case release.HookTest:
		enabled = o.options.RunTests && actionOf(record) != rollback
	default:
		enabled = enabled && !o.options.UpgradeOptions.DisableHooks
	}
	hooks := slices.DeleteFunc(slices.Clone(record.Hooks), func(hook *release.Hook) bool { return !enabled || !slices.Contains(hook.Events, event) })
	slices.SortStableFunc(hooks, func(a, b *release.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return hooks
}

// runHooks advances an event's hooks as far as it can without waiting. It returns nil once all have succeeded.
func (o *operation) runHooks(ctx context.Context, record *release.Release, event release.HookEvent) error {
	hooks := o.hooksFor(record, event)
	if len(hooks) == 0 {
		return nil
	}
	before := progressOf(record, hooks)
	o.prepare(record, event, hooks)
	var err error
	for _, hook := range hooks {
		if err = o.advance(ctx, record, event, hook); err != nil {
			err = fmt.Errorf("the %s hook %s %s (%s) %w", event, hook.Kind, hook.Name, hook.Path, err)
			break
		}
	}
	_, failed := errors.AsType[failedHookError](err)
	if failed {
		err = o.noteFailure(record, err)
	}
	// Progress is recorded before hooks are cleaned up, or a restart would run them again.
	if progressOf(record, hooks) != before {
		if saveErr := o.save(record); saveErr != nil {
			o.result.Await = nil
			return saveErr
		}
	}
	if err != nil && !failed {
		return err
	}
	cleanUpErr := o.cleanUp(ctx, record, hooks)
	return cmp.Or(err, cleanUpErr)
}

func progressOf(record *release.Release, hooks []*release.Hook) string {
	progress := string(record.Info.Status) + record.Labels[eventLabel] + record.Labels[failuresLabel]
	for _, hook := range hooks {
		progress += " " + string(hook.LastRun.Phase)
	}
	return progress
}

func failuresOf(record *release.Release) int {
	failures, _ := strconv.Atoi(record.Labels[failuresLabel])
	return failures
}

// prepare clears the state of the hooks that are to run (again).
func (o *operation) prepare(record *release.Release, event release.HookEvent, hooks []*release.Hook) {
	retry := slices.ContainsFunc(hooks, func(hook *release.Hook) bool { return hook.LastRun.Phase == release.HookPhaseFailed })
	limit := int(o.options.InstallOptions.RecoverAfterConsecutiveFailures)
	afresh := record.Labels[eventLabel] != string(event) || retry && actionOf(record) == install && limit > 0 && failuresOf(record)%limit == 0
	for _, hook := range hooks {
		// A Job that has succeeded stays done. What it needed may have been cleaned up, and is made again.
		if afresh || retry && (hook.LastRun.Phase != release.HookPhaseSucceeded || !runs(hook)) {
			hook.LastRun = release.HookExecution{}
		}
	}
	record.Labels[eventLabel] = string(event)
	if record.Info.Status == common.StatusFailed {
		record.SetStatus(actionOf(record).pending(), fmt.Sprintf("The %s is being tried again", actionOf(record)))
	}
}

func (o *operation) noteFailure(record *release.Release, err error) error {
	record.Labels[failuresLabel] = strconv.Itoa(failuresOf(record) + 1)
	if !removed(record) {
		record.SetStatus(common.StatusFailed, problem.Clip(err.Error(), 300))
	}
	o.result.Failures = failuresOf(record)
	// Slowly, as a retry deletes the failed Job and its logs.
	o.result.Await, o.result.RetryAt = nil, time.Now().Add(problem.Backoff(failuresOf(record), 15*time.Second, 30*time.Minute))
	return problem.Stall(v1alpha1.ReasonReleaseFailed, "%v; it is tried again later, and at once if the chart or its values change", err)
}

func (o *operation) cleanUp(ctx context.Context, record *release.Release, hooks []*release.Hook) error {
	for _, hook := range slices.Backward(hooks) {
		policy := map[release.HookPhase]release.HookDeletePolicy{
			release.HookPhaseSucceeded: release.HookSucceeded, release.HookPhaseFailed: release.HookFailed,
		}[hook.LastRun.Phase]
		if policy == "" || !deletedOn(hook, policy) {
			continue
		}
		object, err := o.locate(ctx, record, hook)
		if err == nil && o.Applier.Cluster.Account.IsTenant() {
			_, err = object.get(ctx)
			if _, foreign := errors.AsType[failedHookError](err); foreign {
				continue
			}
		}
		if err == nil {
			err = object.delete(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot delete the hook %s %s: %w", hook.Kind, hook.Name, err)
		}
	}
	return nil
}

func deletedOn(hook *release.Hook, policy release.HookDeletePolicy) bool {
	return hook.Kind != "CustomResourceDefinition" &&
		(slices.Contains(hook.DeletePolicies, policy) || len(hook.DeletePolicies) == 0 && policy == release.HookBeforeHookCreation)
}

// runs reports whether a hook has an end to wait for. The others have succeeded once they exist.
func runs(hook *release.Hook) bool { return hook.Kind == "Job" || hook.Kind == "Pod" }
