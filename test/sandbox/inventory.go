package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// AwaitAgent waits until a namespace has inventories and its agent, wherever
// placed, has acknowledged them all. From then on it is watching for drift.
func (c *Cluster) AwaitAgent(ctx context.Context, namespace string) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, time.Minute, true, func(ctx context.Context) (bool, error) {
		var inventories v1alpha1.ResourceSummaryList
		if err := c.Client.List(ctx, &inventories, client.InNamespace(namespace)); err != nil {
			return false, err
		}
		behind := func(s v1alpha1.ResourceSummary) bool {
			return s.Status.ObservedGeneration != s.Generation || len(s.Status.Unwatched) > 0
		}
		return len(inventories.Items) > 0 && !slices.ContainsFunc(inventories.Items, behind), nil
	})
	if err != nil {
		return fmt.Errorf("the agent in %s of cluster %s has not caught up: %w\n%s", namespace, c.Name, err, c.Agent(namespace).Log.Tail(15))
	}
	return nil
}
