// Package approve lets a profile's held deletions and stages go ahead.
package approve

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/status"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

// Run approves one awaited revision or, if revision is empty, those that the profile's status lists. It prints what they held.
func Run(ctx context.Context, hub find.Hub, name, revision string, out io.Writer) error {
	profile, err := hub.ProfileToChange(ctx, name)
	if err != nil {
		return err
	}
	key := client.ObjectKeyFromObject(profile)
	summaries, err := hub.Summaries(ctx, key)
	if err != nil {
		return err
	}
	revisions, err := choose(profile, summaries, revision)
	if err != nil {
		return err
	}
	// During a rollout the status changes all the time, so as little as possible lies between the read and the write.
	err = retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Jitter: 2}, func() error {
		current, err := hub.ReadProfile(ctx, key)
		if err != nil {
			return err
		}
		approved := slices.Concat(stillNeeded(current, summaries), revisions)
		slices.Sort(approved)
		patch := client.MergeFromWithOptions(find.Typed(current.DeepCopy()), client.MergeFromWithOptimisticLock{})
		metav1.SetMetaDataAnnotation(&current.ObjectMeta, v1alpha1.ApproveAnnotation, strings.Join(slices.Compact(approved), ","))
		return hub.Patch(ctx, find.Typed(current), patch)
	})
	if err != nil {
		return fmt.Errorf("cannot annotate profile %s: %w", find.Name(key), err)
	}
	fleet := status.Fleet{Profiles: []*v1alpha1.AnyProfile{profile}, Summaries: summaries}
	released := slices.DeleteFunc(fleet.Holds(), func(hold status.Hold) bool { return !slices.Contains(revisions, hold.Revision) })
	if err := status.HoldTable(released).Write(out); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nApproved %s for profile %s.\n", terminal.Safe(strings.Join(revisions, ", ")), find.Name(key))
	return nil
}

func choose(profile *v1alpha1.AnyProfile, summaries []*v1alpha1.ClusterSummary, revision string) ([]string, error) {
	listed, name := profile.Status.AwaitingApproval, find.NameOf(profile)
	// The profile lists only the first ten.
	awaited := slices.Contains(listed, revision) || slices.ContainsFunc(summaries, func(s *v1alpha1.ClusterSummary) bool {
		return s.Status.AwaitingApproval == revision && s.Status.ProfileGeneration == profile.Generation
	}) || slices.ContainsFunc(profile.Status.Rollout.Stages, func(s v1alpha1.StageStatus) bool {
		return s.Approval == revision && s.State == v1alpha1.StageAwaitingApproval
	})
	switch {
	case profile.Status.ObservedGeneration != profile.Generation:
		return nil, fmt.Errorf("the hub has not yet acted on the latest change to profile %s; try again", name)
	case len(listed) == 0:
		return nil, fmt.Errorf("profile %s waits for no approval", name)
	case revision == "":
		return slices.Clone(listed), nil
	case !awaited:
		return nil, fmt.Errorf("profile %s does not wait for revision %q, but for %s", name, revision, strings.Join(listed, ", "))
	}
	return []string{revision}, nil
}

// stillNeeded returns the earlier approvals that a cluster or a stage is acting on. The others would only wave a later slip through.
func stillNeeded(profile *v1alpha1.AnyProfile, summaries []*v1alpha1.ClusterSummary) []string {
	inUse := map[string]bool{}
	for _, s := range summaries {
		if inUse[s.Status.Revision] = true; s.Spec.Withdrawal != nil {
			inUse[s.Spec.Withdrawal.HeldFor] = true
		}
	}
	for _, stage := range profile.Status.Rollout.Stages {
		if stage.State != v1alpha1.StageComplete {
			inUse[stage.Approval] = true
		}
	}
	var needed []string
	for revision := range strings.SplitSeq(profile.Annotations[v1alpha1.ApproveAnnotation], ",") {
		if revision = strings.TrimSpace(revision); revision != "" && inUse[revision] {
			needed = append(needed, revision)
		}
	}
	return needed
}
