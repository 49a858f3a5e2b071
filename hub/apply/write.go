package apply

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/diff"
	"mooring.dev/mooring/hub/plan"
)

// write applies over a live object that we may write. With enforce, it then removes what intruders added.
func (a *attempt) write(ctx context.Context, live *unstructured.Unstructured, enforce bool) error {
	fit, err := a.fit(ctx, live)
	if err != nil {
		return err
	}
	if a.Op == plan.Recreate && a.Object.Recreatable() && !a.deleted && !a.adopting {
		after, err := a.applyOver(ctx, fit.body, live.GetUID(), "", true)
		if immutable(err) || err == nil && len(diff.Objects(live.Object, after.Object)) > 0 {
			return a.recreate(ctx, live)
		}
	}
	after, err := a.applyFitted(ctx, live, fit)
	if err != nil {
		return a.refused(ctx, live, fit, err)
	}
	a.wrote = true
	if a.DryRun {
		a.preview(live, after, fit, enforce)
		return nil
	}

	intrusions := a.intrusions(after, fit, enforce)
	if !intrusions.Empty() {
		reclaimed, err := a.reclaim(ctx, after, fit, intrusions)
		switch {
		case apierrors.IsInvalid(err):
			return a.standBy(ctx, err, intrusions.Leaves())
		case err != nil:
			return err
		}
		after = reclaimed
	}
	a.conclude(after, fit, intrusions)
	return nil
}

func (a *attempt) applyFitted(ctx context.Context, live *unstructured.Unstructured, fit fitting) (*unstructured.Unstructured, error) {
	owners := fields.Parse(live.GetManagedFields())
	if !fit.giveUp.Empty() {
		if err := a.setOwners(ctx, live, owners.Disown(fit.giveUp)); err != nil {
			return nil, err
		}
		return nil, errLookAgain
	}
	if inherited := inheritance(a.Key, owners, fit); a.adopting && !inherited.Empty() && !a.DryRun {
		after, err := a.reclaim(ctx, live, fit, inherited)
		if !apierrors.IsInvalid(err) {
			return after, err
		}
		// The earlier tool set something that cannot be unset, so its fields keep their values.
		if live, err = a.get(ctx); err == nil && live != nil {
			err = a.setOwners(ctx, live, fields.Parse(live.GetManagedFields()).Disown(inherited))
		}
		return nil, errors.Join(errLookAgain, err)
	}
	version := live.GetResourceVersion()
	if a.last {
		version = ""
	}
	after, err := a.applyOver(ctx, fit.body, live.GetUID(), version, false)
	switch {
	case staleVersion(err) && !a.DryRun:
		return nil, a.migrateOwners(ctx, live, err)
	case !apierrors.IsInvalid(err) || immutable(err):
		return after, err
	}
	named := obstacles(err, live, fit.body, a.culprit())
	switch {
	case a.DryRun && named.Empty():
		return nil, err
	case a.DryRun:
		return fit.body, nil // The server cannot show the result without a write.
	}
	return a.clearWay(ctx, live, fit, a.clearings(live, fit, named), err)
}

// clearWay removes one set of fields after another until the server accepts the body. A
// failed try is undone, which still changes the object, so live is kept up to date.
func (a *attempt) clearWay(ctx context.Context, live *unstructured.Unstructured, fit fitting, clearings []*fieldpath.Set, refusal error) (*unstructured.Unstructured, error) {
	for _, paths := range clearings {
		if after, err := a.reclaim(ctx, live, fit, paths); !apierrors.IsInvalid(err) {
			return after, err
		}
		fresh, err := a.get(ctx)
		if err != nil || fresh == nil || fresh.GetUID() != live.GetUID() || len(diff.Objects(live.Object, fresh.Object)) > 0 {
			return nil, cmp.Or(err, errLookAgain)
		}
		live.SetResourceVersion(fresh.GetResourceVersion())
		live.SetManagedFields(fresh.GetManagedFields())
	}
	return nil, refusal
}

// reclaim removes fields that are not ours, by moving them into our entry and applying without them.
func (a *attempt) reclaim(ctx context.Context, live *unstructured.Unstructured, fit fitting, paths *fieldpath.Set) (*unstructured.Unstructured, error) {
	claimed := fields.Parse(live.GetManagedFields()).Claim(paths, fit.body.GetAPIVersion())
	if err := a.setOwners(ctx, live, claimed); err != nil {
		return nil, err
	}
	after, err := a.applyOver(ctx, fit.body, live.GetUID(), "", false)
	if Answered(err) {
		// Left in our entry, the fields would make every later apply fail the same way.
		if _, undo := a.patchMetadata(ctx, metadataPatch{UID: live.GetUID(), ManagedFields: orNone(live)}); undo != nil {
			return nil, undo
		}
	}
	return after, err
}

// migrateOwners rewrites entries that name an API version which the CRD has dropped.
func (a *attempt) migrateOwners(ctx context.Context, live *unstructured.Unstructured, refusal error) error {
	owners, stale := fields.Parse(live.GetManagedFields()), false
	for i := range owners {
		stale = stale || owners[i].APIVersion != live.GetAPIVersion()
		owners[i].APIVersion = live.GetAPIVersion()
	}
	if !stale {
		return refusal
	}
	if err := a.setOwners(ctx, live, owners); err != nil {
		return err
	}
	return errLookAgain
}

func (a *attempt) refused(ctx context.Context, live *unstructured.Unstructured, fit fitting, err error) error {
	switch {
	case immutable(err) && a.Object.Recreatable() && !a.deleted:
		return a.recreate(ctx, live)
	case apierrors.IsInvalid(err) && a.Op == plan.Repair:
		return a.repairAround(ctx, live, fit, err)
	}
	return err
}

// repairAround repairs what it can of an object in which some fields cannot go back.
func (a *attempt) repairAround(ctx context.Context, live *unstructured.Unstructured, fit fitting, refusal error) error {
	taken := contested(live, fit.body)
	stuck := refusedAmong(taken, refusal)
	if stuck.Empty() {
		return a.standBy(ctx, refusal, taken)
	}
	for path := range stuck.All() {
		fields.Remove(fit.body.Object, path)
	}
	after, err := a.applyOver(ctx, fit.body, live.GetUID(), live.GetResourceVersion(), false)
	switch {
	case apierrors.IsInvalid(err):
		return a.standBy(ctx, refusal, taken)
	case err != nil:
		return err
	}
	if found := a.compare(live, after, fieldpath.NewSet()); len(found.names) > 0 && a.Entry.Drift == v1alpha1.DriftUnrepairable {
		a.noteRepaired(found)
	}
	return a.standBy(ctx, refusal, stuck)
}

func (a *attempt) recreate(ctx context.Context, live *unstructured.Unstructured) error {
	if a.DryRun {
		a.result.Preview = Preview{Op: plan.Recreate}
		return nil
	}
	if err := a.delete(ctx, live); err != nil {
		return err
	}
	a.deleted = true
	return errLookAgain
}

func (a *attempt) preview(live, after *unstructured.Unstructured, fit fitting, enforce bool) {
	changes := diff.Objects(live.Object, after.Object)
	removed := a.intrusions(after, fit, enforce)
	if a.adopting {
		removed = removed.Union(inheritance(a.Key, fields.Parse(after.GetManagedFields()), fit))
	}
	for path := range topmost(removed).All() {
		if _, declared := fields.Lookup(fit.body.Object, path); !declared {
			if value, exists := fields.Lookup(after.Object, path); exists {
				changes = append(changes, diff.Change{Path: path.Copy(), Before: value})
			}
		}
	}
	a.result.Preview = Preview{plan.Update, diff.Describe(changes, a.Earlier(a.Entry), a.Object)}
	if len(changes) == 0 {
		a.result.Preview.Op = plan.None
	}
}

// conclude records a successful write, what it put right, and what it left.
func (a *attempt) conclude(after *unstructured.Unstructured, fit fitting, removed *fieldpath.Set) {
	entry := a.record(after)
	if a.Op == plan.Repair {
		if found := a.compare(a.found, after, removed); found.isDrift() {
			a.noteRepaired(found)
		}
	} else if a.Notice != nil && a.Enforce {
		// An update has overtaken the repair.
		undone := fields.Filter(contested(a.found, fit.body).Union(removed), func(path fieldpath.Path) bool {
			was, _ := fields.Lookup(a.found.Object, path)
			is, _ := fields.Lookup(after.Object, path)
			return !reflect.DeepEqual(was, is)
		})
		if found := a.findingOf(a.found, undone); found.isDrift() {
			a.noteRepaired(found)
		}
	}
	if entry.Watch == v1alpha1.WatchExistence {
		return
	}
	additions := fit.additions(a.task, after)
	outcome := v1alpha1.DriftLeft
	if !additions.Remove.Empty() {
		outcome = v1alpha1.DriftReported
	}
	if left := a.findingOf(after, additions.All()); left.isDrift() {
		a.noteStanding(entry, left, outcome)
	}
}
