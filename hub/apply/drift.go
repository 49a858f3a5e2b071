package apply

import (
	"cmp"
	"context"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/diff"
	"mooring.dev/mooring/hub/problem"
)

// An entry keeps fewer fields than a drift record, as it is part of every status write's cost.
const maxEntryFields = 3

// finding is what the hub has confirmed about a notice.
type finding struct {
	change  v1alpha1.Change
	manager string
	// names are for reading, and pointers for driftExclusions.
	names, pointers []string
}

func (f *finding) isDrift() bool { return f.change != v1alpha1.ChangeModified || len(f.names) > 0 }

func (f *finding) add(path fieldpath.Path, objects ...*unstructured.Unstructured) {
	if len(f.names) == v1alpha1.MaxExamples {
		return
	}
	var longest string
	for _, object := range objects {
		if pointer, _ := fields.Pointer(object.Object, path); len(pointer) > len(longest) {
			longest = pointer
		}
	}
	f.names, f.pointers = append(f.names, diff.Name(path)), append(f.pointers, problem.Clip(longest, 200))
}

func (t *task) culprit() string {
	if t.Notice == nil {
		return t.earlierCulprit()
	}
	return cmp.Or(t.Notice.Manager, t.earlierCulprit())
}

// earlierCulprit names who caused drift whose repair was put off.
func (t *task) earlierCulprit() string {
	if t.Entry == nil || t.Entry.Drift == v1alpha1.DriftLeft || t.Entry.Drift == v1alpha1.DriftUnrepairable {
		return ""
	}
	return t.Entry.Manager
}

func healthOf(live *unstructured.Unstructured) v1alpha1.HealthState { return health.Of(live).State }

// compare says what separates the object as it was found from the object as it should be.
func (t *task) compare(found, wanted *unstructured.Unstructured, added *fieldpath.Set) finding {
	before := fields.Parse(found.GetManagedFields())
	regained := fields.Parse(wanted.GetManagedFields()).Ours().Difference(before.Ours())
	f := finding{change: v1alpha1.ChangeModified, manager: cmp.Or(before.LastWriter(regained.Leaves().Union(added)), t.culprit())}
	if found.GetUID() != t.Entry.UID {
		f.change = v1alpha1.ChangeRecreated
	}
	body := t.body()
	for _, change := range diff.Objects(found.Object, wanted.Object) {
		// Controllers write their own labels and annotations between our requests.
		if _, declared := fields.Lookup(body.Object, change.Path); declared || !fields.Under(change.Path, "metadata") {
			f.add(change.Path, body, found)
		}
	}
	return f
}

// findingOf describes fields of the live object that others own.
func (t *task) findingOf(live *unstructured.Unstructured, paths *fieldpath.Set) finding {
	f := finding{change: v1alpha1.ChangeModified, manager: cmp.Or(fields.Parse(live.GetManagedFields()).LastWriter(paths), t.culprit())}
	f.addExisting(live, paths)
	return f
}

func (f *finding) addExisting(live *unstructured.Unstructured, paths *fieldpath.Set) {
	for path := range topmost(paths).All() {
		if _, exists := fields.Lookup(live.Object, path); exists {
			f.add(path, live)
		}
	}
}

// inspect finds out by a dry run what a repair would change, and records it under the given outcome.
func (a *attempt) inspect(ctx context.Context, live *unstructured.Unstructured, outcome v1alpha1.DriftOutcome) error {
	if live.GetUID() != a.Entry.UID && !a.marked(live) {
		// Recording this UID would entitle us to delete somebody else's object.
		a.noteAbsent(finding{change: v1alpha1.ChangeRecreated, manager: a.culprit()}, outcome)
		return nil
	}
	live, err := a.keepInSight(ctx, live)
	if err != nil {
		return err
	}
	if a.Entry.Watch == v1alpha1.WatchExistence {
		a.record(live)
		return nil
	}
	fit, err := a.fit(ctx, live)
	if err != nil {
		return err
	}
	var found finding
	switch wanted, err := a.applyOver(ctx, fit.body, live.GetUID(), live.GetResourceVersion(), true); {
	case apierrors.IsInvalid(err):
		paths := contested(live, fit.body).Union(obstacles(err, live, fit.body, a.culprit())).Union(fit.additions(a.task, live).All())
		for _, substitute := range a.substitutes(live, fit) {
			paths = paths.Union(substitute)
		}
		found = a.findingOf(live, paths)
	case err != nil:
		return err
	default:
		added := fit.additions(a.task, wanted).All()
		found = a.compare(live, wanted, added)
		found.addExisting(live, added)
		if len(found.names) == 0 {
			return a.resume(ctx, live, wanted, fit)
		}
	}
	entry := a.record(live)
	if found.isDrift() {
		a.noteStanding(entry, found, outcome)
	}
	return nil
}

// keepInSight puts back the agent's label even where nothing is repaired, as
// without it the object counts as missing. It gives way while backing off.
func (a *attempt) keepInSight(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if live.GetLabels()[v1alpha1.AgentLabel] == a.Claimant.Agent || !a.Until.IsZero() {
		return live, nil
	}
	marked, err := a.putMarkers(ctx, live)
	if err == nil {
		label := fieldpath.MakePathOrDie("metadata", "labels", v1alpha1.AgentLabel)
		found := a.findingOf(marked, fieldpath.NewSet(label))
		found.manager = fields.Parse(live.GetManagedFields()).LastWriter(fieldpath.NewSet(label))
		a.noteRepaired(found)
	}
	return marked, err
}

// resume records an object that is as declared. Fields that were put back by
// hand are their editor's, and their next change would go unseen, so an apply
// that changes no value takes them again.
func (a *attempt) resume(ctx context.Context, live, wanted *unstructured.Unstructured, fit fitting) (err error) {
	if !fields.Parse(wanted.GetManagedFields()).Ours().Equals(fields.Parse(live.GetManagedFields()).Ours()) {
		if live, err = a.applyOver(ctx, fit.body, live.GetUID(), live.GetResourceVersion(), false); err != nil {
			return err
		}
	}
	a.record(live)
	return nil
}

// standBy records drift that the server will not let us undo, so that it is reported once and not tried again.
func (a *attempt) standBy(ctx context.Context, refusal error, paths *fieldpath.Set) error {
	live, err := a.get(ctx)
	if err != nil || live == nil {
		return cmp.Or(err, errLookAgain)
	}
	found := a.findingOf(live, paths)
	if !found.isDrift() {
		for _, cause := range statusDetails(refusal).Causes {
			found.add(fields.Resolve("/"+strings.ReplaceAll(cause.Field, ".", "/")), live)
		}
	}
	if a.repairing() && live.GetUID() != a.Entry.UID {
		found.change = v1alpha1.ChangeRecreated
		// The agent must see it, or deleting it would not bring back the declared object.
		if live, err = a.putMarkers(ctx, live); err != nil {
			return err
		}
	}
	a.noteStanding(a.record(live), found, v1alpha1.DriftUnrepairable)
	return nil
}

func (t *task) noteRepaired(found finding) {
	t.result.Drift = t.driftOf(found, v1alpha1.DriftRepaired)
	t.result.Drift.RepairedAt = ptr.To(metav1.NewMicroTime(time.Now().Truncate(time.Microsecond)))
}

func (t *task) noteAbsent(found finding, outcome v1alpha1.DriftOutcome) {
	entry := *t.Entry
	entry.State = v1alpha1.EntryAbsent
	if entry.Until <= t.now.Unix() {
		entry.Until = 0
	}
	t.result.Entry = &entry
	t.noteStanding(&entry, found, outcome)
}

// noteStanding marks drift that stays, and reports it unless the entry already did.
func (t *task) noteStanding(entry *v1alpha1.Entry, found finding, outcome v1alpha1.DriftOutcome) {
	if outcome == "" {
		return
	}
	entry.Drift, entry.Manager = outcome, problem.Clip(found.manager, 128)
	entry.Fields = strings.Join(found.pointers[:min(len(found.pointers), maxEntryFields)], ", ")
	if outcome == v1alpha1.DriftContested {
		// The hint that is made of them must settle the whole fight.
		entry.Fields = strings.Join(found.pointers, ", ")
		entry.Until = t.Until.Add(time.Second - 1).Unix()
	}
	known := t.Entry != nil && t.Entry.Drift == outcome && t.Entry.Fields == entry.Fields && t.Entry.State == entry.State
	if !known && t.result.Drift == nil {
		t.result.Drift = t.driftOf(found, outcome)
	}
}

func (t *task) driftOf(found finding, outcome v1alpha1.DriftOutcome) *v1alpha1.Drift {
	drift := &v1alpha1.Drift{
		Object: t.Key, Change: found.change, Fields: found.names, Manager: problem.Clip(found.manager, 128),
		DetectedAt: metav1.NewMicroTime(t.now.Truncate(time.Microsecond)), Outcome: outcome,
	}
	if t.Notice != nil {
		drift.DetectedAt = t.Notice.DetectedAt
	}
	return drift
}
