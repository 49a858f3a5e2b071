package sveltos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

// adopt gives the profiles their real syncMode, wave by wave, and unmarks those that get Ready.
func (h *Handover) adopt(ctx context.Context, waves [][]*move) error {
	var ready []*move
	var late []error
	for _, wave := range waves {
		for _, m := range wave {
			if err := h.edit(ctx, m.ours, m.leaveDryRun); err != nil {
				return fmt.Errorf("cannot start %s: %w", m, err)
			}
		}
		// One that does not get Ready must not leave the later ones with nobody to look after them.
		late = append(late, h.await(ctx, "the adopted profiles to be Ready", func() (waiting []string, err error) {
			var unsettled []*move
			for _, m := range wave {
				switch settled, state, err := h.stateOf(ctx, m); {
				case err != nil:
					return nil, err
				case settled:
					ready = append(ready, m)
					say(h.Out, "%s is Mooring's: %s", m, state)
				default:
					unsettled, waiting = append(unsettled, m), append(waiting, fmt.Sprintf("%s: %s", m, state))
				}
			}
			wave = unsettled
			return waiting, nil
		}))
		if ctx.Err() != nil {
			return errors.Join(late...)
		}
	}
	// Only now does every dependant keep its dependencies on its clusters.
	for _, m := range ready {
		if err := h.edit(ctx, m.ours, m.unmark); err != nil {
			return fmt.Errorf("cannot finish %s: %w", m, err)
		}
	}
	return errors.Join(late...)
}

func (m *move) leaveDryRun() error {
	if inDryRun(m.ours) {
		mappingAt(m.ours.Object, "spec")["syncMode"] = m.ours.GetAnnotations()[modeAnnotation]
	}
	return nil
}

// unmark leaves our profile just as it was converted.
func (m *move) unmark() error {
	spec, annotations := mappingAt(m.ours.Object, "spec"), m.ours.GetAnnotations()
	if count, found := take(annotations, ownRefsAnnotation); found {
		refs, _ := spec["clusterRefs"].([]any)
		own, err := strconv.ParseUint(count, 10, 31)
		if err != nil {
			return fmt.Errorf("its annotation %s: %w", ownRefsAnnotation, err)
		}
		if spec["clusterRefs"] = refs[:min(int(own), len(refs))]; own == 0 {
			delete(spec, "clusterRefs")
		}
	}
	delete(annotations, modeAnnotation)
	delete(annotations, rehearsedAnnotation)
	m.ours.SetAnnotations(annotations)
	return nil
}

// stateOf reports whether our profile is Ready wherever it has not lost a conflict, and how it stands.
func (h *Handover) stateOf(ctx context.Context, m *move) (settled bool, state string, err error) {
	profile, err := h.readOurs(ctx, m)
	if err != nil {
		return false, "", err
	}
	ready := meta.FindStatusCondition(profile.Status.Conditions, v1alpha1.ReadyCondition)
	if ready == nil || ready.ObservedGeneration != profile.Generation {
		return false, "the hub has not taken it up", nil
	}
	counts, examples := profile.Status.Clusters, profile.Status.NotReady
	if len(examples) == 0 {
		return ready.Status == metav1.ConditionTrue || ready.Reason == v1alpha1.ReasonNoClusters, ready.Message, nil
	}
	outranked := counts.Ready+counts.Stalled == counts.Matched &&
		!slices.ContainsFunc(examples, func(one v1alpha1.ClusterProblem) bool { return one.Reason != v1alpha1.ReasonConflict })
	return outranked, fmt.Sprintf("%d of %d clusters are Ready; on %s: %s", counts.Ready, counts.Matched, examples[0].Cluster, examples[0].Message), nil
}
