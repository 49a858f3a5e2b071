package apply

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
)

// maxLooks bounds the reads of an object that changes under our hands.
const maxLooks = 6

// cachePatience bounds the wait for an API server whose cache is behind the agent's.
const cachePatience = time.Second

// errLookAgain follows a write that has changed what must be done next.
var errLookAgain = errors.New("the object keeps changing")

// bringAbout makes the object as declared, or finds out why not.
func (t *task) bringAbout(ctx context.Context) error {
	// Replicas that an autoscaler has taken to zero have no owner, and so raise no conflict.
	mayBeScaled := t.Op != plan.Create && t.Object.Manifest.Facts.SetsReplicas
	if !t.Look && !t.DryRun && !mayBeScaled {
		// A refusal may echo a secret's live values, which must be read to be masked.
		if err := t.writeBlind(ctx); !callsForLook(err) && (!t.Object.IsSecret() || !Answered(err)) {
			return err
		}
	}
	attempt := &attempt{task: t}
	for look := 1; ; look++ {
		attempt.hasty, attempt.last = look == 1 && t.Op == plan.Repair && t.Notice != nil, look == maxLooks
		err := attempt.converge(ctx)
		if t.DryRun && apierrors.IsNotFound(err) && t.Defines(t.Key.GroupKind()) {
			t.result.Preview = Preview{plan.Create, "not validated, as its CRD does not exist yet"}
			return nil
		}
		misled := attempt.hasty && t.seen == nil && Answered(err)
		if attempt.last || !misled && !apierrors.IsConflict(err) && !errors.Is(err, errLookAgain) {
			return err
		}
	}
}

func callsForLook(err error) bool {
	return errors.Is(err, errLookAgain) || apierrors.IsConflict(err) || apierrors.IsInvalid(err) ||
		objectMissing(err) || staleVersion(err)
}

func (t *task) writeBlind(ctx context.Context) error {
	if t.Op == plan.Create {
		return t.create(ctx, true)
	}
	body := t.body()
	body.SetUID(t.Entry.UID)
	written, err := t.applyBlind(ctx, body)
	if err != nil {
		return err
	}
	// Recording additions as the baseline would hide them for good.
	if written.DeletionTimestamp != nil || !t.Tools.Additions(t.Key, written.ManagedFields).All().Empty() {
		return errLookAgain
	}
	t.record(written)
	return nil
}

// attempt is a task that reads before it writes.
type attempt struct {
	*task
	// hasty builds on what the agent has seen. If the server then refuses, the next look is a fresh one.
	hasty bool
	// last drops the guards that a busy object might never let through.
	last bool
	// found is the object as it was before our first write to it, which wrote marks.
	found *unstructured.Unstructured
	wrote bool
	// adopting is set once the object turns out to be another tool's.
	adopting bool
	deleted  bool
}

func (a *attempt) repairing() bool { return a.Op == plan.Repair || a.Op == plan.Inspect }

// look returns the live object, or nil.
func (a *attempt) look(ctx context.Context) (*unstructured.Unstructured, error) {
	if !a.hasty {
		return a.get(ctx)
	}
	if a.Notice.Change == v1alpha1.ChangeDeleted && !a.Object.Manifest.Facts.Expires && a.Entry.Until == 0 {
		return nil, nil //nolint:nilnil // Creating it is refused if it exists after all.
	}
	briefly, cancel := context.WithTimeout(ctx, cachePatience)
	defer cancel()
	if live, err := a.getSince(briefly, a.Notice.SeenAt); err == nil && live != nil && !follow.Newer(a.Entry.ResourceVersion, live.GetResourceVersion()) {
		return live, nil
	}
	return a.get(ctx)
}

func (a *attempt) converge(ctx context.Context) error {
	live, err := a.look(ctx)
	switch {
	case err != nil:
		return err
	case live == nil:
		return a.absent(ctx)
	case a.repairing() && a.Object.Manifest.Facts.Expires && live.GetDeletionTimestamp() != nil && a.expire(healthOf(live)):
		return nil
	case a.repairing() && a.Leftover(a.Key) && live.GetUID() != a.Entry.UID && !a.Claimant.MayDelete(a.Entry, live):
		// Repairing a stranger's object would make it ours, and pruning would then delete it.
		a.result.Drop = true
		return nil
	}
	if !a.wrote {
		a.found = live
	}
	title, err := a.Claimant.TitleTo(a.Step, live, a.Rivals(a.Key))
	switch {
	case err != nil:
		a.concede()
		return err
	case title == plan.Borrowed:
		a.borrow()
		return nil
	case live.GetDeletionTimestamp() != nil:
		return a.awaitGone(live)
	}
	a.adopting = a.adopting || title == plan.Adopted

	until, err := suspendedUntil(live)
	switch suspended := until.After(a.now); {
	case a.repairing() && err != nil:
		a.result.Await = a.itself()
		return problem.Stall(v1alpha1.ReasonApplyFailed, "%v; correct or remove it, and repair resumes", err)
	case a.Op == plan.Inspect && !suspended:
		return a.inspect(ctx, live, a.Outcome)
	case a.repairing() && suspended:
		return a.inspect(ctx, live, v1alpha1.DriftSuspended)
	case a.Object.Manifest.Policy.Apply == v1alpha1.ApplyCreateOnly:
		return a.leaveContent(ctx, live)
	default:
		return a.write(ctx, live, a.Enforce && !suspended)
	}
}

// concede forgets the object's UID, which would otherwise entitle us to delete it.
func (t *task) concede() {
	t.result.Entry = t.Intent()
	t.result.Entry.UID, t.result.Entry.Content, t.result.Entry.Drift = "", "", ""
	t.result.Await = t.itself()
	t.result.Await.GoneOnly = true
}

// leaveContent serves CreateOnly: the object gets our markers, and nothing else changes.
func (a *attempt) leaveContent(ctx context.Context, live *unstructured.Unstructured) (err error) {
	a.result.Preview = Preview{Op: plan.None}
	if !a.marked(live) {
		if live, err = a.putMarkers(ctx, live); err != nil {
			return err
		}
	}
	a.record(live)
	return nil
}

func (t *task) putMarkers(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	return t.patchMetadata(ctx, metadataPatch{
		ResourceVersion: live.GetResourceVersion(),
		Labels:          map[string]string{v1alpha1.AgentLabel: t.Claimant.Agent},
		Annotations:     map[string]string{v1alpha1.OwnerAnnotation: t.Owner},
	})
}

func (t *task) marked(live *unstructured.Unstructured) bool {
	return live.GetLabels()[v1alpha1.AgentLabel] == t.Claimant.Agent && live.GetAnnotations()[v1alpha1.OwnerAnnotation] == t.Owner
}

func (a *attempt) absent(ctx context.Context) error {
	if !a.repairing() {
		return a.create(ctx, !a.last)
	}
	var lastHealth v1alpha1.HealthState
	if a.Notice != nil {
		lastHealth = a.Notice.LastHealth
	}
	if a.Object.Manifest.Facts.Expires && a.Entry.State == v1alpha1.EntryApplied && !a.deleted && a.expire(lastHealth) {
		return nil
	}
	outcome := a.Outcome
	if a.Entry.Until > a.now.Unix() && a.Entry.Drift != v1alpha1.DriftContested {
		outcome = v1alpha1.DriftSuspended
	} else if a.Op == plan.Repair {
		err := a.create(ctx, !a.last)
		if err == nil {
			a.noteRepaired(finding{change: v1alpha1.ChangeDeleted})
		}
		return err
	}
	a.noteAbsent(finding{change: v1alpha1.ChangeDeleted}, outcome)
	return nil
}

// expire lets a Job go that its TTL removes. If nobody saw how it ended, not running it twice is the safer guess.
func (a *attempt) expire(last v1alpha1.HealthState) bool {
	if last == v1alpha1.Progressing {
		return false
	}
	entry := *a.Entry
	entry.State, entry.Drift, entry.Until = v1alpha1.EntryFinished, "", 0
	if last == v1alpha1.Failed {
		entry.State = v1alpha1.EntryFailed
	}
	a.result.Entry = &entry
	return true
}
