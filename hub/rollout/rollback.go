package rollout

import (
	"slices"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
)

// rollBack rejects what a person has ordered back or has failed, and with it the same change on other clusters.
func (d *deciding) rollBack() {
	order, ordered := d.profile.Annotations[v1alpha1.RollbackAnnotation]
	for _, m := range d.members {
		if !m.rolledBack() || order == v1alpha1.RollbackUndo {
			m.rejected = ""
		}
	}
	if order == v1alpha1.RollbackUndo {
		return
	}
	var named []*member
	if ordered {
		named = d.namedBy(order)
		d.Overtaken = len(named) == 0
	}
	causes := slices.DeleteFunc(slices.Clone(d.members), func(m *member) bool {
		return WayBack(m.Progress, m.Wanted) == "" || !m.rolledBack() && !d.fails(m)
	})
	for _, m := range d.members {
		follows := func(cause *member) bool { return cause == m || sameChange(cause, m) }
		if !m.rolledBack() && (slices.ContainsFunc(named, follows) || !m.established && slices.ContainsFunc(causes, follows)) {
			m.rejected = m.Wanted
		}
	}
}

// namedBy returns the cluster whose input changed at the time in the order, and those that are still busy with a change up to then.
func (d *deciding) namedBy(order string) []*member {
	at, err := time.Parse(time.RFC3339Nano, order)
	named := slices.DeleteFunc(slices.Clone(d.members), func(m *member) bool {
		busy := !m.wasHealthy(m.Wanted) && m.ChangedAt.Time.Before(at)
		return WayBack(m.Progress, m.Wanted) == "" || !busy && !m.ChangedAt.Time.Equal(at)
	})
	if err != nil || !slices.ContainsFunc(named, func(m *member) bool { return m.ChangedAt.Time.Equal(at) }) {
		return nil
	}
	return named
}

func (d *deciding) fails(m *member) bool {
	return d.policy.autoRollback && d.policy.Governed && !d.profile.Spec.Paused && !m.established &&
		(m.Phase == v1alpha1.PhaseFailed || m.lost(d.members) && d.passed(m.Since.Add(d.policy.deadline)))
}
