package rollout

import (
	"slices"
	"strings"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
)

// member is a cluster as one decision sees it.
type member struct {
	match.Pair
	v1alpha1.Progress
	name string
	// admitted and rejected are what its summary is to say.
	admitted, rejected string
	// established is set if its wanted revision belongs to a rollout that has completed.
	established bool
	standing    standing
}

// standing is what a member means for the others.
type standing int

const (
	unheard standing = iota // It has not reported on the profile's present spec and sources.
	blocked                 // It could not use a turn.
	waiting                 // It needs a turn.
	moving                  // It has a turn.
	soaking
	done
	failing // It has had a turn, and halts the rollout.
	invalid // It halts the rollout without having moved.
	absent  // It is offline, and still waited for.
	skipped
)

func newMember(cluster match.Pair, profile *v1alpha1.AnyProfile) *member {
	m := &member{Pair: cluster, name: cluster.Cluster.Namespace + "/" + cluster.Cluster.Name}
	if summary := cluster.Summary; summary != nil {
		m.Progress, m.admitted, m.rejected = summary.Status.Progress, summary.Spec.Admitted, summary.Spec.Rejected
	}
	m.established = m.wasHealthy(m.Wanted) && !m.ChangedAt.After(profile.Status.Rollout.CompleteUpTo.Time)
	return m
}

func (m *member) wasHealthy(revision string) bool { return slices.Contains(m.Healthy, revision) }

func (m *member) offline() bool { return m.Phase == v1alpha1.PhaseOffline }

func (m *member) rolledBack() bool { return m.rejected != "" && m.rejected == m.Wanted }

// hasTurn reports whether it was let in for a revision that has not turned out healthy.
// If the input has changed since, it keeps that turn for the new revision.
func (m *member) hasTurn() bool {
	if m.admitted == m.Wanted && (m.Phase == v1alpha1.PhaseWaiting || m.Phase == v1alpha1.PhaseMoving) {
		return m.admitted != ""
	}
	return m.admitted != "" && !m.wasHealthy(m.admitted) && m.standing != done && m.standing != soaking
}

// inFlight reports whether it is changing, or may be, to the revision that is wanted now.
func (m *member) inFlight() bool {
	return m.standing == moving || m.standing == failing || m.hasTurn() && m.admitted == m.Wanted
}

// lost reports whether it went offline with the wanted revision in force and unproven, which may be why.
func (m *member) lost(members []*member) bool {
	remote, _, _ := strings.Cut(m.Wanted, "+")
	return m.offline() && !m.Cluster.Spec.Paused && m.hasTurn() && m.admitted == m.Wanted &&
		m.Summary.Status.Revision == remote && !slices.ContainsFunc(members, func(other *member) bool {
		return len(other.Healthy) > 0 && m.overtakenBy(other) // To a cluster that has just joined, every input is new.
	})
}

// untouched reports whether it has not begun on the wanted revision, and has no other that is unproven.
func (m *member) untouched() bool {
	inForce := JoinRevisions(m.Summary.Status.Revision, m.Summary.Status.LocalRevision)
	return inForce != m.Wanted && (inForce == "" || m.wasHealthy(inForce))
}

func (m *member) judge(d *deciding) standing {
	switch {
	case m.lost(d.members):
		return failing
	case m.offline() && d.passed(m.Since.Add(d.policy.patience)):
		return skipped
	case m.offline():
		return absent
	case m.rolledBack(), m.Phase == v1alpha1.PhaseInvalid && m.Summary.Status.ProfileGeneration == d.profile.Generation:
		return invalid
	case !slices.Contains(m.Inputs, SpecInput(d.profile.Generation)):
		return unheard
	}
	switch m.Phase {
	case v1alpha1.PhaseBlocked:
		return blocked
	case v1alpha1.PhaseWaiting:
		if m.admitted == m.Wanted {
			return moving
		}
		return waiting
	case v1alpha1.PhaseHealthy:
		return done
	case v1alpha1.PhaseMoving:
		return m.unlessEstablished(moving)
	case v1alpha1.PhaseSoaking:
		return m.unlessEstablished(soaking)
	case v1alpha1.PhaseDegraded, v1alpha1.PhaseFailed:
		return m.unlessEstablished(failing)
	}
	return unheard
}

// unlessEstablished keeps later trouble with an old revision from holding up other clusters.
func (m *member) unlessEstablished(otherwise standing) standing {
	if m.established {
		return done
	}
	return otherwise
}

// explain says why the member keeps its stage from being complete.
func (m *member) explain(policy Policy) string {
	switch {
	case m.standing == absent:
		return m.name + " is offline or paused, and is skipped at " + m.Since.Add(policy.patience).UTC().Format(time.RFC3339)
	case m.standing == failing && m.offline():
		return m.name + " went offline after taking the change; pause that cluster to go on without it"
	case m.standing == failing && m.Phase == v1alpha1.PhaseDegraded:
		return m.name + " is no longer healthy"
	case m.standing == failing:
		return m.name + " has failed"
	case m.standing == invalid && m.rolledBack():
		return m.name + " is rolled back"
	case m.standing == invalid:
		return "the input cannot be rendered for " + m.name
	case m.standing == blocked:
		return m.name + " waits for its window, a dependency or an approval"
	case m.standing == soaking:
		until := m.Since.Add(policy.TimingOf(m.Cluster.Labels).Soak)
		return m.name + " must stay healthy, with its agent reporting, until " + until.UTC().Format(time.RFC3339)
	case m.standing == moving:
		return m.name + " is taking the change"
	case m.standing == waiting:
		return m.name + " waits for its turn"
	}
	return m.name + " has not rendered the change yet"
}
