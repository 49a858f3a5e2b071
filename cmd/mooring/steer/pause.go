package steer

import (
	"context"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
)

// target is a profile or a cluster.
type target struct {
	object client.Object
	title  string
	paused bool
}

// PauseProfiles pauses or resumes profiles. A wrong name changes none of them.
func PauseProfiles(ctx context.Context, hub find.Hub, names []string, paused bool, out io.Writer) error {
	var targets []target
	for _, name := range names {
		profile, err := hub.ProfileToChange(ctx, name)
		if err != nil {
			return err
		}
		targets = append(targets, target{find.Typed(profile), "Profile " + find.NameOf(profile), profile.Spec.Paused})
	}
	return setPaused(ctx, hub, targets, paused, out)
}

// PauseClusters pauses or resumes clusters. A wrong name changes none of them.
func PauseClusters(ctx context.Context, hub find.Hub, names []string, paused bool, out io.Writer) error {
	var targets []target
	for _, name := range names {
		cluster, err := hub.Cluster(ctx, name)
		if err != nil {
			return err
		}
		key := client.ObjectKeyFromObject(cluster)
		if mirror := v1alpha1.MirrorOf(cluster); mirror != nil && mirror.Paused {
			return fmt.Errorf("cluster %s is paused by Cluster API; unpause its Cluster first", key)
		}
		targets = append(targets, target{cluster, "Cluster " + key.String(), cluster.Spec.Paused})
	}
	return setPaused(ctx, hub, targets, paused, out)
}

func setPaused(ctx context.Context, hub find.Hub, targets []target, paused bool, out io.Writer) error {
	// Resuming removes the field, so that this command does not go on owning it.
	patch, changed, unchanged := `{"spec":{"paused":null}}`, "resumed", "was not paused"
	if paused {
		patch, changed, unchanged = `{"spec":{"paused":true}}`, "paused", "was paused already"
	}
	for _, t := range targets {
		if t.paused == paused {
			fmt.Fprintf(out, "%s %s.\n", t.title, unchanged)
			continue
		}
		if err := hub.Patch(ctx, t.object, client.RawPatch(types.MergePatchType, []byte(patch))); err != nil {
			return fmt.Errorf("%s is not %s: %w", t.title, changed, err)
		}
		fmt.Fprintf(out, "%s %s.\n", t.title, changed)
	}
	return nil
}
