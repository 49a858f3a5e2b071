package rollout

import (
	"cmp"
	"slices"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
)

// Decision is what must happen to a profile's ClusterSummaries, in any order, and how the rollout stands.
type Decision struct {
	Update []*v1alpha1.ClusterSummary
	Status v1alpha1.RolloutStatus
	// Overtaken is set if a rollback was ordered for a change that is no longer the wanted one.
	Overtaken bool
	// Again, unless zero, is when time alone changes the decision.
	Again time.Time
}

// deciding is one call of Decide.
type deciding struct {
	Decision
	profile *v1alpha1.AnyProfile
	policy  Policy
	now     time.Time
	members []*member
	online  versions
}

// Decide admits the clusters whose turn it is, and rejects what is to be rolled back. It changes
// none of its arguments. The summaries must show all updates of the decision before.
func Decide(profile *v1alpha1.AnyProfile, policy Policy, clusters []match.Pair, now time.Time) Decision {
	d := &deciding{profile: profile, policy: policy, now: now, online: versions{}}
	for _, cluster := range clusters {
		d.members = append(d.members, newMember(cluster, profile))
	}
	slices.SortFunc(d.members, func(a, b *member) int { return cmp.Compare(a.name, b.name) })
	for _, m := range d.members {
		if !m.offline() {
			d.online.add(m)
		}
	}
	d.rollBack()
	for _, m := range d.members {
		m.standing = m.judge(d)
	}
	if policy.Governed {
		d.admit()
	} else {
		d.admitAll()
	}
	d.sumUp()
	for _, m := range d.members {
		d.revokeStale(m)
		if s := m.Summary; s != nil && (s.Spec.Admitted != m.admitted || s.Spec.Rejected != m.rejected) {
			s = s.DeepCopy()
			s.Spec.Admitted, s.Spec.Rejected = m.admitted, m.rejected
			d.Update = append(d.Update, s)
		}
	}
	return d.Decision
}

// passed reports whether a time has come, and otherwise asks for a decision then.
func (d *deciding) passed(at time.Time) bool {
	if !at.After(d.now) {
		return true
	}
	if d.policy.Governed && (d.Again.IsZero() || at.Before(d.Again)) {
		d.Again = at
	}
	return false
}

// revokeStale takes back an admission that could later be used out of turn. The
// turn becomes free only in the next decision, as the cluster may yet be quicker.
func (d *deciding) revokeStale(m *member) {
	unused := m.standing == skipped && m.hasTurn() || m.standing == done && m.admitted != m.Wanted
	// Its window has closed while it waited, and the others need not wait for that.
	unusable := m.standing == blocked && m.admitted == m.Wanted && m.untouched()
	needless := !d.policy.TakesTurns(d.profile) && m.Phase != v1alpha1.PhaseWaiting
	if unused || unusable || needless || m.rolledBack() {
		m.admitted = ""
	}
}

// admitAll lets in whatever waits and is not rolled back.
func (d *deciding) admitAll() {
	for _, m := range d.members {
		if m.standing == waiting {
			m.admitted, m.standing = m.Wanted, moving
		}
	}
}

func (d *deciding) sumUp() {
	status := &d.Status
	status.CompleteUpTo = d.profile.Status.Rollout.CompleteUpTo
	complete, latest := true, status.CompleteUpTo
	for _, m := range d.members {
		if m.rolledBack() {
			status.RolledBack++
		}
		if WayBack(m.Progress, m.Wanted) != "" && m.ChangedAt.After(status.ChangedAt.Time) {
			status.ChangedAt = m.ChangedAt
		}
		if m.standing == done && m.ChangedAt.After(latest.Time) {
			latest = m.ChangedAt
		}
		complete = complete && (m.standing == skipped || m.standing == done && d.online.dissenter(m.Inputs) == "")
	}
	if complete {
		status.CompleteUpTo = latest
	}
}
