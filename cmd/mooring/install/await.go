package install

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
)

const pollInterval = 250 * time.Millisecond

// await waits for an object to be healthy, and tells progress whenever the reason why it is not changes.
func await(ctx context.Context, c client.Client, object *unstructured.Unstructured, timeout time.Duration, progress func(string)) error {
	name, obstacle := describe(object), "it has not been read yet"
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		verdict := inspect(ctx, c, object)
		switch {
		case verdict.Healthy():
			return true, nil
		case ctx.Err() != nil:
			return false, ctx.Err()
		case verdict.State == v1alpha1.Failed:
			return false, fmt.Errorf("%s has failed: %s", name, verdict.Message)
		case verdict.Message != obstacle:
			obstacle = verdict.Message
			progress("Waiting for " + name + ": " + obstacle)
		}
		return false, nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s is not ready after %s: %s", name, timeout, obstacle)
	}
	return err
}

// inspect takes an error for one more thing to wait out, as the API server may be restarting.
func inspect(ctx context.Context, c client.Client, object *unstructured.Unstructured) health.Verdict {
	if err := c.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
		return health.Verdict{State: v1alpha1.Progressing, Message: err.Error()}
	}
	verdict := health.Of(object)
	selector, hasPods, _ := unstructured.NestedStringMap(object.Object, "spec", "selector", "matchLabels")
	var pods corev1.PodList
	if hasPods && !verdict.Healthy() && c.List(ctx, &pods, client.InNamespace(object.GetNamespace()), client.MatchingLabels(selector)) == nil {
		verdict.Message += troubleOf(pods.Items)
	}
	return verdict
}

// troubleOf says what keeps the first stuck pod from running, which its Deployment's status does not.
func troubleOf(pods []corev1.Pod) string {
	for _, pod := range pods {
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
				return fmt.Sprintf("; pod %s is not scheduled: %s", pod.Name, condition.Message)
			}
		}
		for _, container := range pod.Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil && waiting.Message != "" {
				return fmt.Sprintf("; pod %s is in %s: %s", pod.Name, waiting.Reason, waiting.Message)
			}
		}
	}
	return ""
}
