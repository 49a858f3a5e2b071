package inventory

import (
	"time"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
)

// agentPatience is how long an acknowledgement may be outstanding before the agent counts as not reporting.
const agentPatience = 2 * time.Second

// longAgo dates an acknowledgement that was outstanding before this hub connected.
func longAgo() time.Time { return time.Unix(0, 0) }

// Attendance says whether the agent keeps up with an inventory.
type Attendance struct {
	// Silence says why the agent does not count as reporting, and is empty if it does.
	Silence string
	// Deadline, unless zero, is when it stops counting as reporting if nothing arrives.
	Deadline time.Time
}

func (a *Attendance) add(other Attendance) {
	// The choice must not depend on order: a status that changes at each look is written for ever.
	if a.Silence == "" || other.Silence != "" && other.Silence < a.Silence {
		a.Silence = other.Silence
	}
	if a.Deadline.IsZero() || !other.Deadline.IsZero() && other.Deadline.Before(a.Deadline) {
		a.Deadline = other.Deadline
	}
}

// attend must be called with the Book's lock held.
func (s *shard) attend(live *summary, now time.Time) Attendance {
	if live.exists() && live.observedGeneration != s.lastObserved {
		s.lastObserved, s.unackedSince = live.observedGeneration, time.Time{}
	}
	switch {
	case len(s.keys) == 0:
		return Attendance{}
	case live.exists() && len(live.unwatched) > 0:
		return Attendance{Silence: "the agent cannot watch " + live.unwatched[0]}
	case live.exists() && live.observedGeneration == live.generation:
		s.unackedSince = time.Time{}
		return Attendance{}
	case s.unackedSince.IsZero():
		s.unackedSince = now
	}
	if deadline := s.unackedSince.Add(agentPatience); now.Before(deadline) {
		return Attendance{Deadline: deadline}
	}
	return Attendance{Silence: "the agent has not acknowledged the inventory"}
}

// Attendance sums up the agent's attendance to every inventory, and says whether there is any.
func (b *Book) Attendance(now time.Time) (all Attendance, anyInventory bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, inv := range b.inventories {
		for _, part := range inv.shards {
			live := b.summaries[part.name]
			attendance := part.attend(live, now)
			all.add(attendance)
			anyInventory = anyInventory || attendance.Silence != "" || live.exists() && live.observedGeneration > 0
		}
	}
	return all, anyInventory
}

// Report is what the agent says of one inventory.
type Report struct {
	Attendance
	Notices map[v1alpha1.ObjectKey]*v1alpha1.DriftNotice

	inventory *Inventory
	unhealthy map[v1alpha1.ObjectKey]health.Verdict
	// trusted holds the shards whose reports stand, but for objects rewritten since.
	trusted map[*shard]bool
}

// Report returns the agent's latest word.
func (inv *Inventory) Report(now time.Time) *Report {
	report := &Report{
		Notices: map[v1alpha1.ObjectKey]*v1alpha1.DriftNotice{}, inventory: inv,
		unhealthy: map[v1alpha1.ObjectKey]health.Verdict{}, trusted: map[*shard]bool{},
	}
	inv.book.mu.Lock()
	defer inv.book.mu.Unlock()
	for _, part := range inv.shards {
		live := inv.book.summaries[part.name]
		attendance := part.attend(live, now)
		report.add(attendance)
		if !live.exists() {
			continue
		}
		report.trusted[part] = live.observedGeneration > 0 && attendance.Silence == ""
		if live.observedGeneration == live.generation && live.digest == part.digest {
			part.rewritten = nil
		}
		for i := range live.drifted {
			report.Notices[live.drifted[i].Object] = &live.drifted[i]
		}
		for _, notice := range live.unhealthy {
			report.unhealthy[notice.Object] = health.Verdict{State: notice.State, Message: notice.Message}
		}
	}
	return report
}

// Health returns the agent's verdict on an object, if it has one on the object as the hub last wrote it.
func (r *Report) Health(key v1alpha1.ObjectKey) (verdict health.Verdict, known bool) {
	if part := r.inventory.shardOf[key]; !r.trusted[part] || part.rewritten[key] {
		return verdict, false
	}
	if verdict, found := r.unhealthy[key]; found {
		return verdict, true
	}
	return health.Fine(), true
}

// Attendance says whether the agent keeps up with this inventory.
func (inv *Inventory) Attendance(now time.Time) (all Attendance) {
	inv.book.mu.Lock()
	defer inv.book.mu.Unlock()
	for _, part := range inv.shards {
		all.add(part.attend(inv.book.summaries[part.name], now))
	}
	return all
}
