package status

import (
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

const maxHeldExamples = 3

// Hold is something that waits for `mooring approve`.
type Hold struct {
	Profile string `json:"profile"`
	// Cluster is empty for a stage.
	Cluster string `json:"cluster,omitempty"`
	// Revision is what to approve.
	Revision string `json:"revision"`
	// Held is what approving it sets off.
	Held string `json:"held"`
}

// Holds lists the stages that wait for approval, and then the deletions, cluster by cluster.
func (f *Fleet) Holds() []Hold {
	holds := []Hold{}
	for _, p := range f.Profiles {
		for _, stage := range p.Status.Rollout.Stages {
			if stage.State == v1alpha1.StageAwaitingApproval {
				holds = append(holds, Hold{Profile: find.NameOf(p), Revision: stage.Approval,
					Held: "rollout to stage " + stage.Name + " (" + terminal.Count(stage.Clusters, "cluster") + ")"})
			}
		}
	}
	for _, s := range f.Summaries {
		if s.Status.AwaitingApproval != "" {
			holds = append(holds, Hold{find.Name(s.ProfileKey()), s.ClusterKey().String(), s.Status.AwaitingApproval, describeHold(s)})
		}
	}
	return holds
}

// HoldTable lays holds out.
func HoldTable(holds []Hold) *terminal.Table {
	table := terminal.NewTable("PROFILE", "CLUSTER", "REVISION", "HELD")
	for _, h := range holds {
		table.Add(h.Profile, h.Cluster, h.Revision, h.Held)
	}
	return table
}

func describeHold(s *v1alpha1.ClusterSummary) string {
	if withdrawal := s.Spec.Withdrawal; withdrawal != nil && withdrawal.HeldFor == s.Status.AwaitingApproval {
		return "withdrawal of " + terminal.Count(s.Status.Objects.Desired, "object")
	}
	var objects []string
	for _, pending := range s.Status.Pending {
		if pending.Reason == v1alpha1.ReasonApprovalRequired {
			objects = append(objects, pending.Object.String())
		}
	}
	switch {
	case len(objects) == 0:
		return "removal of objects that a source has lost"
	case len(objects) > maxHeldExamples || len(s.Status.Pending) == v1alpha1.MaxExamples:
		return "removal of " + strings.Join(objects[:min(len(objects), maxHeldExamples)], ", ") + " and more"
	}
	return "removal of " + strings.Join(objects, ", ")
}
