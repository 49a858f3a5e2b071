package steer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/terminal"
	"mooring.dev/mooring/hub/rollout"
)

// Rollback is an order to take back a profile's latest change, or to release it again.
type Rollback struct {
	Profile string
	Undo    bool
	// Timeout is how long the hub has to take the order. With zero, nothing waits for it.
	Timeout time.Duration
}

// Run gives the order, waits for the hub to take it, and prints the clusters that it moves.
func (r Rollback) Run(ctx context.Context, hub find.Hub, out io.Writer) error {
	profile, err := hub.ProfileToChange(ctx, r.Profile)
	if err != nil {
		return err
	}
	key, name, change := client.ObjectKeyFromObject(profile), find.NameOf(profile), profile.Status.Rollout.ChangedAt
	before, err := hub.Summaries(ctx, key)
	if err != nil {
		return err
	}
	order, err := r.order(profile, before)
	if err != nil {
		return err
	}
	if err := annotate(ctx, hub, find.Typed(profile), v1alpha1.RollbackAnnotation, &order); err != nil {
		return fmt.Errorf("cannot annotate profile %s: %w", name, err)
	}
	if r.Timeout == 0 {
		fmt.Fprintf(out, "The order is given; `mooring status %s` shows what comes of it.\n", name)
		return nil
	}
	if profile, err = r.awaitTaken(ctx, hub, key); err != nil {
		return err
	}
	after, err := hub.ExactSummaries(ctx, key)
	if err != nil {
		return err
	}
	if r.Undo {
		return reportRelease(name, before, after, out)
	}
	return reportRollback(profile, change, before, after, out)
}

// order returns the annotation's value.
func (r Rollback) order(profile *v1alpha1.AnyProfile, summaries []*v1alpha1.ClusterSummary) (string, error) {
	switch name, change := find.NameOf(profile), profile.Status.Rollout.ChangedAt; {
	case r.Undo && len(rejections(summaries)) == 0:
		return "", fmt.Errorf("profile %s holds back no revision, so there is nothing to undo", name)
	case r.Undo:
		return v1alpha1.RollbackUndo, nil
	case profile.Status.ObservedGeneration != profile.Generation:
		return "", fmt.Errorf("the hub has not yet acted on the latest change to profile %s; try again", name)
	case change.IsZero():
		return "", fmt.Errorf("profile %s has nothing to go back to: no cluster has an earlier revision that was healthy", name)
	default:
		return change.UTC().Format(metav1.RFC3339Micro), nil
	}
}

func (r Rollback) awaitTaken(ctx context.Context, hub find.Hub, key types.NamespacedName) (profile *v1alpha1.AnyProfile, err error) {
	err = wait.PollUntilContextTimeout(ctx, pollInterval, r.Timeout, true, func(context.Context) (taken bool, err error) {
		if profile, err = hub.ReadProfile(ctx, key); err != nil {
			return false, err
		}
		return !metav1.HasAnnotation(profile.ObjectMeta, v1alpha1.RollbackAnnotation), nil
	})
	if wait.Interrupted(err) {
		err = fmt.Errorf("the hub has not taken the order yet; is it running? The order stands until you remove the annotation %s from profile %s",
			v1alpha1.RollbackAnnotation, find.Name(key))
	}
	return profile, err
}

// rejections returns the revision that each cluster holds back.
func rejections(summaries []*v1alpha1.ClusterSummary) map[types.NamespacedName]string {
	rejected := map[types.NamespacedName]string{}
	for _, s := range summaries {
		if s.Spec.Rejected != "" {
			rejected[s.ClusterKey()] = s.Spec.Rejected
		}
	}
	return rejected
}

func reportRollback(profile *v1alpha1.AnyProfile, change metav1.MicroTime, before, after []*v1alpha1.ClusterSummary, out io.Writer) error {
	table, earlier, moved := terminal.NewTable("CLUSTER", "HELD BACK", "RETURNS TO"), rejections(before), 0
	for _, s := range after {
		if s.Spec.Rejected == "" || s.Spec.Rejected == earlier[s.ClusterKey()] {
			continue
		}
		table.Add(s.ClusterKey().String(), s.Spec.Rejected, cmp.Or(rollout.WayBack(s.Status.Progress, s.Spec.Rejected), "nothing: it keeps what it has"))
		moved++
	}
	name := find.NameOf(profile)
	switch held := len(rejections(after)); {
	case moved > 0:
	case !profile.Status.Rollout.ChangedAt.Equal(&change):
		return fmt.Errorf("the input of profile %s changed meanwhile, so nothing was rolled back; look at `mooring status %[1]s` and try again", name)
	case held > 0:
		fmt.Fprintf(out, "Profile %s is rolled back already, on %s.\n", name, terminal.Count(held, "cluster"))
		return nil
	default:
		return fmt.Errorf("nothing was rolled back: the input changed meanwhile, or no cluster has a way back; look at `mooring status %s`", name)
	}
	if err := table.Write(out); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nProfile %s goes back on %s, until its input changes or you run `mooring rollback %[1]s --undo`.\n", name, terminal.Count(moved, "cluster"))
	if profile.Spec.Paused {
		fmt.Fprintf(out, "It is paused, so nothing moves before `mooring resume profile %s`.\n", name)
	}
	return nil
}

func reportRelease(name string, before, after []*v1alpha1.ClusterSummary, out io.Writer) error {
	table, still, released := terminal.NewTable("CLUSTER", "RELEASED"), rejections(after), 0
	for _, s := range before {
		if s.Spec.Rejected != "" && s.Spec.Rejected != still[s.ClusterKey()] {
			table.Add(s.ClusterKey().String(), s.Spec.Rejected)
			released++
		}
	}
	if released == 0 {
		return fmt.Errorf("profile %s is still rolled back; `mooring status %[1]s` says why", name)
	}
	if err := table.Write(out); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nThe change to profile %s rolls out again on %s.\n", name, terminal.Count(released, "cluster"))
	return nil
}
