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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// copiedSpec is the field of a summary's spec in which Sveltos keeps its profile's.
const copiedSpec = "clusterProfileSpec"

var errChanged = errors.New("someone has changed it meanwhile; stop whatever applies it, and run the command again")

// sameSpec returns errChanged unless two reads are of the same generation of the same object.
func sameSpec(before, now *unstructured.Unstructured) error {
	if before.GetUID() != now.GetUID() || before.GetGeneration() != now.GetGeneration() {
		return errChanged
	}
	return nil
}

// disarm makes sure that deleting Sveltos' profiles withdraws nothing.
func (h *Handover) disarm(ctx context.Context, moves []*move) error {
	for _, m := range moves {
		rehearsed := m.theirs.DeepCopy()
		if err := h.edit(ctx, m.theirs, func() error { return cmp.Or(sameSpec(rehearsed, m.theirs), disarmProfile(m.theirs)) }); err != nil {
			return fmt.Errorf("cannot set LeavePolicies on Sveltos' %s: %w", m, err)
		}
	}
	return h.disarmSummaries(ctx, moves...)
}

// disarmSummaries edits Sveltos' copies of the spec, which are what it goes by. It would
// pass the edit on only slowly under maxUpdate, and for a OneTime profile never.
func (h *Handover) disarmSummaries(ctx context.Context, moves ...*move) error {
	return h.await(ctx, "Sveltos' ClusterSummaries to keep LeavePolicies", func() (armed []string, err error) {
		if err := h.rereadSummaries(ctx, moves); err != nil {
			return nil, err
		}
		for _, m := range moves {
			for _, summary := range m.summaries {
				if !isArmed(summary) {
					continue
				}
				armed = append(armed, describe(summary))
				err := h.edit(ctx, summary, func() error { disarmSpec(summary, "spec", copiedSpec); return nil })
				if client.IgnoreNotFound(err) != nil {
					return nil, fmt.Errorf("cannot set LeavePolicies on Sveltos' %s: %w", describe(summary), err)
				}
			}
		}
		return armed, nil
	})
}

// isArmed is false for a summary that is being deleted, which belongs to a cluster that the profile has left.
func isArmed(summary *unstructured.Unstructured) bool {
	return !isDisarmed(mappingAt(summary.Object, "spec", copiedSpec)) && summary.GetDeletionTimestamp() == nil
}

// rereadSummaries makes one list for all the moves, as the API server may go through every summary for each list.
func (h *Handover) rereadSummaries(ctx context.Context, moves []*move) error {
	if len(moves) == 0 {
		return nil
	}
	summaries, err := list(ctx, h.Client, []schema.GroupVersionKind{configKind(kindSummary)})
	if err != nil {
		return err
	}
	byOwner := map[types.NamespacedName][]*unstructured.Unstructured{}
	for _, summary := range summaries {
		byOwner[ownerOf(summary)] = append(byOwner[ownerOf(summary)], summary)
	}
	for _, m := range moves {
		m.summaries = byOwner[m.key]
	}
	return nil
}

// release deletes a wave's profiles from Sveltos, and waits until it has finished with them.
func (h *Handover) release(ctx context.Context, wave []*move) error {
	pending := slices.DeleteFunc(slices.Clone(wave), func(m *move) bool { return !m.movable() })
	if err := h.disarmSummaries(ctx, pending...); err != nil {
		return err
	}
	for _, m := range pending {
		err := h.confirmDisarmed(ctx, m)
		if err == nil {
			err = h.deleteUnchanged(ctx, m.theirs)
		}
		if err != nil {
			return fmt.Errorf("cannot delete Sveltos' %s: %w", m, err)
		}
		say(h.Out, "Deleted Sveltos' %s, leaving its add-ons.", m)
	}
	return h.await(ctx, "Sveltos to let go, for which its controller must be running", func() ([]string, error) { return h.remainsOf(ctx, wave) })
}

// confirmDisarmed looks at a profile's summaries once more, as Sveltos may have written an earlier spec to one.
func (h *Handover) confirmDisarmed(ctx context.Context, m *move) error {
	for _, summary := range m.summaries {
		switch err := h.Client.Get(ctx, keyOf(summary), summary); {
		case client.IgnoreNotFound(err) != nil:
			return err
		case err != nil || isArmed(summary):
			return h.disarmSummaries(ctx, m)
		}
	}
	return nil
}

func (h *Handover) remainsOf(ctx context.Context, wave []*move) (left []string, err error) {
	for _, m := range wave {
		if m.theirs != nil {
			profile, err := h.present(ctx, m.theirs)
			if err != nil {
				return nil, err
			}
			left = append(left, profile...)
		}
	}
	if len(left) > 0 {
		return left, nil
	}
	if err := h.rereadSummaries(ctx, wave); err != nil {
		return nil, err
	}
	for _, m := range wave {
		for _, summary := range m.summaries {
			left = append(left, describe(summary))
		}
	}
	return left, nil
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
