// Package approve lets a profile's held deletions go ahead.
package approve

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/status"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

// Run approves one awaited revision or, if revision is empty, those that the profile's status lists. It prints what they held.
func Run(ctx context.Context, c client.Client, name, revision string, out io.Writer) error {
	var fleet *status.Fleet
	var revisions []string
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		if fleet, err = status.Read(ctx, c, status.Scope{Profile: name}); err != nil {
			return err
		}
		profile, summaries := fleet.Profile()
		if revisions, err = choose(profile, summaries, revision); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(profile.DeepCopy(), client.MergeFromWithOptimisticLock{})
		approved := slices.Concat(stillNeeded(profile, summaries), revisions)
		slices.Sort(approved)
		metav1.SetMetaDataAnnotation(&profile.ObjectMeta, v1alpha1.ApproveAnnotation, strings.Join(slices.Compact(approved), ","))
		return c.Patch(ctx, profile, patch)
	})
	if err != nil {
		return err
	}
	if err := fleet.Holds(revisions).Write(out); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nApproved %s for profile %s.\n", terminal.Safe(strings.Join(revisions, ", ")), name)
	return nil
}

func choose(profile *v1alpha1.ClusterProfile, summaries []v1alpha1.ClusterSummary, revision string) ([]string, error) {
	listed := profile.Status.AwaitingApproval
	// The profile lists only the first ten.
	awaited := slices.Contains(listed, revision) || slices.ContainsFunc(summaries, func(s v1alpha1.ClusterSummary) bool {
		return s.Status.AwaitingApproval == revision && s.Status.ProfileGeneration == profile.Generation
	})
	switch {
	case profile.Status.ObservedGeneration != profile.Generation:
		return nil, fmt.Errorf("the hub has not yet acted on the latest change to profile %s; try again", profile.Name)
	case len(listed) == 0:
		return nil, fmt.Errorf("profile %s waits for no approval", profile.Name)
	case revision == "":
		return slices.Clone(listed), nil
	case !awaited:
		return nil, fmt.Errorf("profile %s does not wait for revision %q, but for %s", profile.Name, revision, strings.Join(listed, ", "))
	}
	return []string{revision}, nil
}

// stillNeeded returns the earlier approvals that a cluster is acting on. The others would only wave a later slip through.
func stillNeeded(profile *v1alpha1.ClusterProfile, summaries []v1alpha1.ClusterSummary) []string {
	var needed []string
	for revision := range strings.SplitSeq(profile.Annotations[v1alpha1.ApproveAnnotation], ",") {
		if revision = strings.TrimSpace(revision); revision != "" && slices.ContainsFunc(summaries, func(s v1alpha1.ClusterSummary) bool {
			return s.Status.Revision == revision || s.Spec.Withdrawal != nil && s.Spec.Withdrawal.HeldFor == revision
		}) {
			needed = append(needed, revision)
		}
	}
	return needed
}
