// Package report compares an inventory with what the watches have seen. It does no I/O.
package report

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/agent/watch"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
)

// Input is one ResourceSummary and the means to look at its objects.
type Input struct {
	Generation int64
	Entries    []v1alpha1.Entry
	Previous   v1alpha1.ResourceSummaryStatus
	// Unwritten holds the notices of the last comparison that have yet to reach the status.
	Unwritten []v1alpha1.DriftNotice
	View      func(*v1alpha1.Entry) watch.View
	// Overdue stops the wait for watches that are behind the inventory, as they
	// are for good after etcd is restored from a backup.
	Overdue bool
	Now     time.Time
}

// Watched reports whether an entry is one that the agent looks after.
func Watched(entry *v1alpha1.Entry) bool {
	return entry.State == v1alpha1.EntryApplied || entry.State == v1alpha1.EntryAbsent
}

// Build returns the status to report. While a watch is behind the hub's write,
// the object is not judged and the generation not acknowledged: that is what
// keeps the hub's own writes from looking like drift.
func Build(in Input) (status v1alpha1.ResourceSummaryStatus, behind bool) {
	for i := range in.Entries {
		entry := &in.Entries[i]
		if !Watched(entry) {
			continue
		}
		view := in.View(entry)
		verdict := health.Verdict{State: v1alpha1.Progressing, Message: "the agent has not seen it yet"}
		switch {
		case !in.Overdue && (view.Err != nil || follow.Newer(entry.ResourceVersion, view.SeenUpTo)):
			behind = true
		case view.Err != nil:
			problem := fmt.Sprintf("%s: %.300s", entry.GroupVersionResource().GroupResource(), view.Err)
			if !slices.Contains(status.Unwatched, problem) {
				status.Unwatched = append(status.Unwatched, problem)
			}
		default:
			if change := changeOf(entry, view.Object); change != "" {
				status.Drifted = append(status.Drifted, in.notice(entry, change, view.Object))
			}
			if view.Object == nil || view.Object.Gone {
				verdict = health.Gone()
			} else if view.Object.UID != entry.UID || view.Object.Generation >= entry.Generation {
				verdict = view.Object.Health
			}
		}
		if !verdict.Healthy() {
			status.Unhealthy = append(status.Unhealthy,
				v1alpha1.HealthNotice{Object: entry.ObjectKey, State: verdict.State, Message: verdict.Message})
		}
	}
	status.ObservedGeneration = in.Generation
	if behind {
		status.ObservedGeneration = min(in.Previous.ObservedGeneration, in.Generation-1)
	}
	return status, behind
}

func changeOf(entry *v1alpha1.Entry, object *watch.Object) v1alpha1.Change {
	gone := object == nil || object.Gone
	switch {
	case gone && entry.State == v1alpha1.EntryAbsent:
		return ""
	case gone:
		return v1alpha1.ChangeDeleted
	case object.UID != entry.UID || entry.State == v1alpha1.EntryAbsent:
		return v1alpha1.ChangeRecreated
	case entry.Watch == v1alpha1.WatchExistence:
		return ""
	case object.Fingerprint != entry.Fingerprint,
		object.FirstGeneration > entry.Generation,
		follow.Newer(object.UnexplainedAt, entry.ResourceVersion),
		// Drifted fields are no longer ours, so the fingerprint would miss their return.
		entry.Drift != "" && follow.Newer(object.EditedAt, entry.ResourceVersion):
		return v1alpha1.ChangeModified
	}
	return ""
}

// notice keeps a standing notice as it is, so that the hub's repair, which
// changes the object once more, is not reported in its turn.
func (in *Input) notice(entry *v1alpha1.Entry, change v1alpha1.Change, object *watch.Object) v1alpha1.DriftNotice {
	for _, standing := range slices.Concat(in.Unwritten, in.Previous.Drifted) {
		// The hub ignores notices in some modes, so a deletion must get through on its own.
		// So must the return of an object whose deletion the hub has accepted.
		superseded := standing.Change != change && (change == v1alpha1.ChangeDeleted || entry.State == v1alpha1.EntryAbsent)
		if standing.Object == entry.ObjectKey && standing.Baseline == entry.ResourceVersion && !superseded {
			return standing
		}
	}
	notice := v1alpha1.DriftNotice{
		Object: entry.ObjectKey, Baseline: entry.ResourceVersion, Change: change,
		DetectedAt: metav1.NewMicroTime(in.Now.Truncate(time.Microsecond)),
	}
	switch {
	case object == nil:
	case object.Gone:
		notice.LastHealth = object.Health.State
	default:
		notice.Manager, notice.SeenAt = object.Culprit, object.ResourceVersion
	}
	return notice
}
