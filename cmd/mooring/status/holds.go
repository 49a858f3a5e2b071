package status

import (
	"slices"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

const maxHeldExamples = 3

// Holds lists, cluster by cluster, what approving the revisions would set off.
func (f *Fleet) Holds(revisions []string) *terminal.Table {
	return holdTable(f.summaries, func(revision string) bool { return slices.Contains(revisions, revision) })
}

func (f *Fleet) holdTable() *terminal.Table {
	return holdTable(f.summaries, func(revision string) bool { return revision != "" })
}

func holdTable(summaries []v1alpha1.ClusterSummary, shown func(revision string) bool) *terminal.Table {
	table := terminal.NewTable("PROFILE", "CLUSTER", "REVISION", "HELD")
	for _, s := range summaries {
		if shown(s.Status.AwaitingApproval) {
			table.Add(s.Spec.Profile, clusterOf(&s), s.Status.AwaitingApproval, describeHold(&s))
		}
	}
	return table
}

func describeHold(s *v1alpha1.ClusterSummary) string {
	if withdrawal := s.Spec.Withdrawal; withdrawal != nil && withdrawal.HeldFor == s.Status.AwaitingApproval {
		return "withdrawal of " + count(s.Status.Objects.Desired) + " objects"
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
