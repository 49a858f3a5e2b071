package rollout

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/render"
)

// orderPatience is how long a turn is kept for a cluster that comes first by name but renders the change later.
const orderPatience = 5 * time.Second

// stage is one stage as one decision sees it.
type stage struct {
	stagePolicy
	members []*member
	status  v1alpha1.StageStatus
}

// admit goes through the stages in order, and gives turns in the first that is not complete.
func (d *deciding) admit() {
	stages := make([]stage, len(d.policy.stages))
	for _, m := range d.members {
		if at := d.policy.stageOf(m.Cluster.Labels); at >= 0 {
			stages[at].members = append(stages[at].members, m)
		}
	}
	proven, behind := versions{}, ""
	for i := range stages {
		s := &stages[i]
		if s.stagePolicy = d.policy.stages[i]; s.Name == "" && len(s.members) == 0 && i > 0 {
			continue
		}
		s.status = v1alpha1.StageStatus{Name: s.Name, Approval: s.approval(d.online)}
		held := ""
		if behind == "" && !d.profile.Spec.Paused {
			held = d.admitTo(s, proven)
		}
		s.describe(d, behind, held)
		d.Status.Stages = append(d.Status.Stages, s.status)
		if s.status.State != v1alpha1.StageComplete {
			behind = cmp.Or(behind, s.Name)
		}
		for _, m := range s.members {
			if m.standing == done {
				proven.add(m)
			}
		}
	}
}

// admitTo gives turns in a stage whose predecessors are complete on the proven inputs. It says what else holds turns back.
func (d *deciding) admitTo(s *stage, proven versions) (held string) {
	free := limitOf(d.profile.Spec.MaxUpdate, len(d.members))
	if s.MaxUpdate != nil {
		free = limitOf(s.MaxUpdate, len(s.members))
	}
	// A later stage's turns for an outdated revision do not count, or they would keep its fix from the first stage.
	free -= count(d.members, (*member).inFlight) + count(s.members, func(m *member) bool { return m.hasTurn() && !m.inFlight() })
	halted := slices.ContainsFunc(s.members, halts)
	approved := s.status.Approval != "" && match.Approved(d.profile, s.status.Approval)
	for at, m := range s.members {
		if m.standing != waiting {
			continue
		}
		switch dissenter := proven.dissenter(m.Inputs); {
		case dissenter != "":
			held = fmt.Sprintf("%s and %s have not read the same version of a source yet", m.name, dissenter)
			continue
		case s.needsApproval(m) && !approved:
			if s.status.Approval != "" {
				s.status.State = v1alpha1.StageAwaitingApproval
			}
			continue
		case m.hasTurn():
		case halted || free <= 0:
			continue
		case free <= at && free <= d.lagging(s.members, at):
			free = 0
			continue
		default:
			free--
		}
		m.admitted, m.standing = m.Wanted, moving
	}
	return held
}

// lagging counts the members before one that waits which have yet to read its input, while turns are kept for those.
func (d *deciding) lagging(members []*member, at int) int {
	until := members[at].ChangedAt.Add(orderPatience)
	if !until.After(d.now) {
		return 0
	}
	read := versions{}
	read.add(members[at])
	n := count(members[:at], func(m *member) bool {
		return m.standing == unheard || !m.offline() && read.dissenter(m.Inputs) != ""
	})
	if n > 0 {
		d.passed(until)
	}
	return n
}

func halts(m *member) bool { return m.standing == failing || m.standing == invalid }

func count(members []*member, counts func(*member) bool) (n int) {
	for _, m := range members {
		if counts(m) {
			n++
		}
	}
	return n
}

// needsApproval is false for a cluster that only catches up with what the stage has been through.
func (s *stage) needsApproval(m *member) bool {
	return s.RequireApproval && (!m.established || m.standing == waiting) && !slices.ContainsFunc(s.members, func(peer *member) bool {
		return peer != m && peer.established && peer.standing == done && (len(m.Healthy) == 0 && m.agrees(peer.Inputs) || sameChange(m, peer))
	})
}

// approval identifies the change that a person approves, once all of the stage's clusters have rendered it.
func (s *stage) approval(online versions) string {
	if !s.RequireApproval {
		return ""
	}
	var revisions []string
	seen := versions{}
	for _, m := range s.members {
		if m.offline() && (m.Wanted == "" || online.dissenter(m.Inputs) != "") {
			continue
		}
		if seen.add(m); m.standing == unheard || seen.dissenter(m.Inputs) != "" {
			return ""
		}
		if s.needsApproval(m) {
			revisions = append(revisions, m.Wanted)
		}
	}
	if len(revisions) == 0 {
		return ""
	}
	slices.Sort(revisions)
	return s.Name + "-" + render.Hash(slices.Compact(revisions)...)[:10]
}

func (s *stage) describe(d *deciding, behind, held string) {
	status := &s.status
	with := func(standings ...standing) int32 {
		return int32(count(s.members, func(m *member) bool { return slices.Contains(standings, m.standing) })) //nolint:gosec // No fleet has two billion clusters.
	}
	status.Updated, status.Moving, status.Failed, status.Skipped = with(done, soaking), with(moving), with(failing, invalid), with(skipped)
	status.Clusters = status.Updated + status.Moving + status.Failed + status.Skipped + with(unheard, blocked, waiting, absent)
	first := func(standings ...standing) string {
		for _, wanted := range standings {
			if at := slices.IndexFunc(s.members, func(m *member) bool { return m.standing == wanted }); at >= 0 {
				return s.members[at].explain(d.policy)
			}
		}
		return ""
	}
	unfinished := cmp.Or(first(moving, unheard, blocked, absent), held, first(waiting))
	switch {
	case status.Failed > 0:
		status.State, status.Message = v1alpha1.StageHalted, first(failing, invalid)
	case unfinished == "" && with(soaking) > 0:
		status.State, status.Message = v1alpha1.StageSoaking, first(soaking)
	case status.Clusters == 0:
		status.State, status.Message = v1alpha1.StageComplete, "it selects no cluster"
	case unfinished == "":
		status.State, status.Approval = v1alpha1.StageComplete, ""
	case behind != "":
		status.State, status.Message = v1alpha1.StagePending, "it waits for stage "+behind
	case status.State == v1alpha1.StageAwaitingApproval:
		status.Message = fmt.Sprintf("it waits for `mooring approve %s %s`", path.Join(d.profile.Namespace, d.profile.Name), status.Approval)
	default:
		status.State, status.Message = v1alpha1.StageProgressing, unfinished
	}
}
