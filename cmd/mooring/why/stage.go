package why

import (
	"fmt"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/terminal"
	"mooring.dev/mooring/hub/rollout"
)

// explainTurn names the first stage that is not complete, up to the cluster's own.
func (f Facts) explainTurn(finding *Finding) {
	if f.Profile == nil {
		return
	}
	policy, err := rollout.PolicyOf(&f.Profile.Spec)
	if err != nil {
		finding.Stalled, finding.Details, finding.Next = true, append(finding.Details, err.Error()), "Correct that selector. Until then no cluster has a turn."
		return
	}
	own := policy.StageOf(f.Cluster.Labels)
	if own != "" {
		finding.Details = append(finding.Details, "the cluster is in stage "+own)
	}
	for _, stage := range f.Profile.Status.Rollout.Stages {
		if stage.State == v1alpha1.StageComplete && stage.Name != own {
			continue
		}
		subject := "the rollout"
		if stage.Name != "" {
			subject = "stage " + stage.Name
		}
		detail := fmt.Sprintf("%s is %s, with %d of %d clusters updated: %s", subject, stage.State, stage.Updated, stage.Clusters, stage.Message)
		finding.Details = append(finding.Details, strings.TrimSuffix(detail, ": "))
		switch stage.State {
		case v1alpha1.StageAwaitingApproval:
			finding.Stalled, finding.Next = true, f.approve(stage.Approval)
		case v1alpha1.StageHalted:
			finding.Stalled = true
			finding.Next = fmt.Sprintf("`mooring status %s` shows the clusters that halt it. Put them right, change the input, or run `mooring rollback %[1]s`.", f.profileName())
		}
		return
	}
}

func (f Facts) approve(revision string) string {
	return fmt.Sprintf("If that is intended, run `mooring approve %s %s`.", f.profileName(), terminal.Word(revision))
}
