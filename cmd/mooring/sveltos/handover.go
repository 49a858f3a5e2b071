package sveltos

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

const (
	firstPause = 50 * time.Millisecond
	lastPause  = 2 * time.Second
	// maxListed bounds the lines of one error.
	maxListed = 20
)

// Handover carries out a plan.
type Handover struct {
	Client client.Client
	Out    io.Writer
	// Timeout bounds each wait.
	Timeout time.Duration
	// AcceptChanges goes on although the dry run shows that objects would change.
	AcceptChanges bool
}

// Run never lets Sveltos and Mooring write to a workload cluster's add-ons at the same time, and never lets Sveltos withdraw them.
func (h *Handover) Run(ctx context.Context, plan *Plan) error {
	pending := plan.pending()
	if err := h.create(ctx, plan.clusters, pending); err != nil {
		return err
	}
	if err := h.rehearse(ctx, pending); err != nil {
		return err
	}
	// All come before the first deletion, as deleting a profile also takes its dependencies off some clusters.
	if err := h.disarm(ctx, pending); err != nil {
		return err
	}
	// The loser of a conflict goes first, or Sveltos would give it what the winner leaves.
	for _, wave := range slices.Backward(plan.waves) {
		if err := h.release(ctx, wave); err != nil {
			return err
		}
	}
	return h.adopt(ctx, plan.waves)
}

// create makes our objects, once the API server has said that it would take them all.
func (h *Handover) create(ctx context.Context, clusters []*unstructured.Unstructured, moves []*move) error {
	objects := slices.Clone(clusters)
	strict := client.FieldValidation(metav1.FieldValidationStrict) // The hub's CRDs may be older than ours.
	for _, m := range moves {
		objects = append(objects, m.converted)
	}
	for _, object := range objects {
		if err := h.Client.Create(ctx, object.DeepCopy(), client.DryRunAll, strict); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("nothing was changed, as %s would be refused: %w", describe(object), err)
		}
	}
	for _, cluster := range clusters {
		if err := h.Client.Create(ctx, cluster.DeepCopy()); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("cannot register %s: %w", describe(cluster), err)
		}
		say(h.Out, "Registered %s.", nameOf(keyOf(cluster)))
	}
	for _, m := range moves {
		if err := h.createDryRun(ctx, m, m.neededOn()); err != nil {
			return fmt.Errorf("cannot create %s: %w", m, err)
		}
	}
	return nil
}

// createDryRun replaces what an earlier run has made, since the hub keeps a preview for as long as its inputs stand.
func (h *Handover) createDryRun(ctx context.Context, m *move, neededOn []types.NamespacedName) error {
	if m.ours != nil {
		err := h.deleteUnchanged(ctx, m.ours)
		if err == nil {
			err = h.await(ctx, "the earlier dry run to go", func() ([]string, error) { return h.present(ctx, m.ours) })
		}
		if err != nil {
			return err
		}
	}
	m.ours = m.converted.DeepCopy()
	annotate(m.ours, modeAnnotation, textAt(m.ours.Object, "spec", "syncMode"))
	spec := mappingAt(m.ours.Object, "spec")
	spec["syncMode"] = string(v1alpha1.SyncDryRun)
	// A dry run takes no dependencies along, so for now they name those clusters themselves.
	if refs, _ := spec["clusterRefs"].([]any); len(neededOn) > 0 {
		annotate(m.ours, ownRefsAnnotation, strconv.Itoa(len(refs)))
		for _, cluster := range neededOn {
			refs = append(refs, map[string]any{"namespace": cluster.Namespace, "name": cluster.Name})
		}
		spec["clusterRefs"] = refs
	}
	return h.Client.Create(ctx, m.ours)
}

func annotate(object *unstructured.Unstructured, key, value string) {
	annotations := map[string]string{}
	maps.Copy(annotations, object.GetAnnotations())
	annotations[key] = value
	object.SetAnnotations(annotations)
}

func (h *Handover) readOurs(ctx context.Context, m *move) (*v1alpha1.AnyProfile, error) {
	if err := h.Client.Get(ctx, m.key, m.ours); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", m, err)
	}
	profile := &v1alpha1.AnyProfile{}
	return profile, runtime.DefaultUnstructuredConverter.FromUnstructured(m.ours.Object, profile)
}

// edit reads an object again, changes it in place, and writes what has changed.
func (h *Handover) edit(ctx context.Context, object *unstructured.Unstructured, change func() error) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := h.Client.Get(ctx, keyOf(object), object); err != nil {
			return err
		}
		before := object.DeepCopy()
		if err := change(); err != nil {
			return err
		}
		return h.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
}

// await asks, ever less often, what is still awaited, until nothing is.
func (h *Handover) await(ctx context.Context, what string, awaited func() ([]string, error)) error {
	deadline := time.After(h.Timeout)
	for pause := firstPause; ; pause = min(pause*3/2, lastPause) {
		waiting, err := awaited()
		if err != nil || len(waiting) == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("interrupted while waiting for %s; run the command again to go on", what)
		case <-deadline:
			return fmt.Errorf("waited %s for %s; run the command again to go on\n%s", h.Timeout, what, listed(waiting))
		case <-time.After(pause):
		}
	}
}

func listed(lines []string) string {
	if more := len(lines) - maxListed; more > 0 {
		lines = append(slices.Clip(lines[:maxListed]), fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}
