package sveltos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var errChanged = errors.New("someone has changed it meanwhile; stop whatever applies it, and run the command again")

// sameSpec returns errChanged unless two reads are of the same generation of the same object.
func sameSpec(before, now *unstructured.Unstructured) error {
	if before.GetUID() != now.GetUID() || before.GetGeneration() != now.GetGeneration() {
		return errChanged
	}
	return nil
}

// disarm makes sure that deleting Sveltos' profile withdraws nothing.
func (h *Handover) disarm(ctx context.Context, m *move) error {
	rehearsed := m.theirs.DeepCopy()
	err := h.edit(ctx, m.theirs, func() error { return cmp.Or(sameSpec(rehearsed, m.theirs), disarmProfile(m.theirs)) })
	if err != nil {
		return err
	}
	return h.disarmSummaries(ctx, m)
}

// disarmSummaries edits Sveltos' copies of the spec, which are what it goes by. It would
// pass the edit on only slowly under maxUpdate, and for a OneTime profile never.
func (h *Handover) disarmSummaries(ctx context.Context, m *move) error {
	path := []string{"spec", "clusterProfileSpec"}
	return h.await(ctx, "Sveltos' ClusterSummaries to keep LeavePolicies", func() (armed []string, err error) {
		summaries, err := h.summariesOf(ctx, m)
		if err != nil {
			return nil, err
		}
		for _, summary := range summaries {
			// One that is being deleted belongs to a cluster that the profile has left.
			if isDisarmed(mappingAt(summary.Object, path...)) || summary.GetDeletionTimestamp() != nil {
				continue
			}
			armed = append(armed, describe(summary))
			err := h.edit(ctx, summary, func() error { disarmSpec(summary, path...); return nil })
			if client.IgnoreNotFound(err) != nil {
				return nil, err
			}
		}
		return armed, nil
	})
}

func (h *Handover) summariesOf(ctx context.Context, m *move) ([]*unstructured.Unstructured, error) {
	label := clusterProfileLabel
	if m.key.Namespace != "" {
		label = profileLabel
	}
	summaries, err := list(ctx, h.Client, []schema.GroupVersionKind{configKind(kindSummary)},
		client.InNamespace(m.key.Namespace), client.MatchingLabels{label: m.key.Name})
	return slices.DeleteFunc(summaries, func(summary *unstructured.Unstructured) bool { return ownerOf(summary) != m.key }), err
}

// release deletes a wave's profiles from Sveltos, and waits until it has finished with them.
func (h *Handover) release(ctx context.Context, wave []*move) error {
	for _, m := range wave {
		if m.converted == nil {
			continue
		}
		err := h.disarmSummaries(ctx, m)
		if err == nil {
			err = h.deleteUnchanged(ctx, m.theirs)
		}
		if err != nil {
			return fmt.Errorf("cannot delete Sveltos' %s: %w", m, err)
		}
		say(h.Out, "Deleted Sveltos' %s, leaving its add-ons.", m)
	}
	return h.await(ctx, "Sveltos to let go, for which its controller must be running", func() (waiting []string, err error) {
		for _, m := range wave {
			left, err := h.remainsOf(ctx, m)
			if err != nil {
				return nil, err
			}
			waiting = append(waiting, left...)
		}
		return waiting, nil
	})
}

func (h *Handover) remainsOf(ctx context.Context, m *move) (left []string, err error) {
	if m.theirs != nil {
		if left, err = h.present(ctx, m.theirs); err != nil || len(left) > 0 {
			return left, err
		}
	}
	summaries, err := h.summariesOf(ctx, m)
	for _, summary := range summaries {
		left = append(left, describe(summary))
	}
	return left, err
}

// present names the object if it still exists.
func (h *Handover) present(ctx context.Context, object *unstructured.Unstructured) ([]string, error) {
	if err := h.Client.Get(ctx, keyOf(object), object.DeepCopy()); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return []string{describe(object)}, nil
}

// deleteUnchanged deletes an object, provided that its spec is still as it was read.
func (h *Handover) deleteUnchanged(ctx context.Context, object *unstructured.Unstructured) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		now := object.DeepCopy()
		if err := h.Client.Get(ctx, keyOf(object), now); err != nil {
			return err
		}
		if err := sameSpec(object, now); err != nil {
			return err
		}
		return h.Client.Delete(ctx, now, client.Preconditions(*metav1.NewRVDeletionPrecondition(now.GetResourceVersion()).Preconditions))
	}))
}
