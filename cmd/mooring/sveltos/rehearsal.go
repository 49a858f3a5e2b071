package sveltos

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// markerChange matches a line of a preview that concerns only the marks of Sveltos, Helm, kubectl or Mooring on an object itself.
var markerChange = regexp.MustCompile(`^[-+~] metadata\.(labels|annotations)\.` +
	`(mooring\.dev/|projectsveltos\.io/|meta\.helm\.sh/|app\.kubernetes\.io/managed-by:|kubectl\.kubernetes\.io/last-applied-configuration:)`)

// rehearse has the hub preview the profiles, while Sveltos still holds them and nothing is lost by stopping.
func (h *Handover) rehearse(ctx context.Context, moves []*move) error {
	if len(moves) == 0 {
		return nil
	}
	say(h.Out, "Waiting for the hub's dry run.")
	var summaries map[*move][]v1alpha1.ClusterSummary
	err := h.await(ctx, "the hub's dry run", func() (waiting []string, err error) {
		summaries, waiting, err = h.previews(ctx, moves)
		return waiting, err
	})
	if err != nil {
		return err
	}
	var failures, changes []string
	for _, m := range moves {
		for _, summary := range summaries[m] {
			failed, changed, err := h.judge(ctx, &summary)
			if err != nil {
				return err
			}
			prefix := fmt.Sprintf("%s on %s: ", m, summary.ClusterKey())
			failures, changes = appendEach(failures, prefix, failed), appendEach(changes, prefix, changed)
		}
	}
	switch {
	case len(failures) > 0:
		return fmt.Errorf("the dry run fails, so Sveltos keeps its profiles; correct this, and run the command again\n%s", listed(failures))
	case len(changes) > 0 && !h.AcceptChanges:
		return fmt.Errorf("adopting would change the add-ons, so Sveltos keeps its profiles; correct this, or give --accept-changes\n%s", listed(changes))
	}
	for _, change := range changes {
		say(h.Out, "Accepted: %s", change)
	}
	for _, m := range moves {
		if err := h.edit(ctx, m.ours, func() error { annotate(m.ours, rehearsedAnnotation, "true"); return nil }); err != nil {
			return fmt.Errorf("cannot mark %s: %w", m, err)
		}
	}
	return nil
}

func appendEach(all []string, prefix string, lines []string) []string {
	for _, line := range lines {
		all = append(all, prefix+line)
	}
	return all
}

// previews returns the summaries whose dry run has ended, and says which are still awaited.
func (h *Handover) previews(ctx context.Context, moves []*move) (ended map[*move][]v1alpha1.ClusterSummary, waiting []string, err error) {
	var all v1alpha1.ClusterSummaryList
	if err := h.Client.List(ctx, &all); err != nil {
		return nil, nil, fmt.Errorf("cannot read the dry run: %w", err)
	}
	byProfile := map[types.NamespacedName][]v1alpha1.ClusterSummary{}
	for _, summary := range all.Items {
		byProfile[summary.ProfileKey()] = append(byProfile[summary.ProfileKey()], summary)
	}
	ended = map[*move][]v1alpha1.ClusterSummary{}
	for _, m := range moves {
		profile, err := h.readOurs(ctx, m)
		if err != nil {
			return nil, nil, err
		}
		if profile.Status.ObservedGeneration != profile.Generation || len(byProfile[m.key]) < int(profile.Status.Clusters.Matched) {
			waiting = append(waiting, fmt.Sprintf("%s: the hub has not taken it up; is it running?", m))
			continue
		}
		var awaited []string
		ended[m], awaited = sortOut(profile, byProfile[m.key], m.clusters())
		waiting = appendEach(waiting, m.String()+" on ", awaited)
	}
	return ended, waiting, nil
}

// sortOut wants a dry run on each of the clusters that Sveltos has the profile on, and on any other that can be reached.
func sortOut(profile *v1alpha1.AnyProfile, summaries []v1alpha1.ClusterSummary, expected []types.NamespacedName) (ended []v1alpha1.ClusterSummary, waiting []string) {
	found, expects := map[types.NamespacedName]bool{}, sets.New(expected...)
	for _, summary := range summaries {
		found[summary.ClusterKey()] = true
		status, isExpected := summary.Status, expects.Has(summary.ClusterKey())
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ReadyCondition)
		switch {
		case ready == nil || status.ProfileGeneration != profile.Generation || summary.CreationTimestamp.Before(&profile.CreationTimestamp):
			waiting = append(waiting, fmt.Sprintf("%s: the hub has not got to it", summary.ClusterKey()))
		case ready.Reason == v1alpha1.ReasonClusterNotReady && !isExpected:
		case ready.Reason == v1alpha1.ReasonPreviewed, isStalled(&summary), status.Preview != nil && status.Preview.Failed > 0:
			ended = append(ended, summary)
		default:
			waiting = append(waiting, fmt.Sprintf("%s: %s", summary.ClusterKey(), ready.Message))
		}
	}
	for _, cluster := range expected {
		if !found[cluster] {
			waiting = append(waiting, fmt.Sprintf("%s: Sveltos has it there, and Mooring does not select that cluster; compare the labels", cluster))
		}
	}
	return ended, waiting
}

func isStalled(summary *v1alpha1.ClusterSummary) bool {
	return meta.IsStatusConditionTrue(summary.Status.Conditions, v1alpha1.StalledCondition)
}

// judge says what fails in a dry run, and what it would change beyond the markers.
func (h *Handover) judge(ctx context.Context, summary *v1alpha1.ClusterSummary) (failures, changes []string, err error) {
	preview := summary.Status.Preview
	ready := meta.FindStatusCondition(summary.Status.Conditions, v1alpha1.ReadyCondition)
	// Losing to a profile that was handed over earlier may be just what the tiers are for.
	if preview == nil || ready.Reason != v1alpha1.ReasonPreviewed && ready.Reason != v1alpha1.ReasonConflict {
		return []string{ready.Message}, nil, nil
	}
	var text strings.Builder
	for _, change := range preview.Changes {
		fmt.Fprintf(&text, "%s %s\n  %s\n", change.Operation, change.Object, strings.ReplaceAll(change.Detail, "\n", "\n  "))
	}
	if preview.ConfigMap == "" {
		return nil, realChanges(text.String()), nil
	}
	var whole corev1.ConfigMap
	if err := h.Client.Get(ctx, client.ObjectKey{Namespace: summary.Namespace, Name: preview.ConfigMap}, &whole); err != nil {
		return nil, nil, fmt.Errorf("cannot read the dry run: %w", err)
	}
	_, entries, found := strings.Cut(whole.Data["preview.txt"], "\n") // The first line holds the counts.
	if !found {
		return nil, nil, fmt.Errorf("cannot read the dry run: ConfigMap %s/%s holds none", whole.Namespace, whole.Name)
	}
	return nil, realChanges(entries), nil
}

// realChanges reads a preview, in which each change is a line with its details indented below.
// It leaves out only what it knows to be harmless.
func realChanges(preview string) (changes []string) {
	var heading string
	for line := range strings.SplitSeq(preview, "\n") {
		detail, isDetail := strings.CutPrefix(line, "  ")
		switch {
		case detail == "":
		case !isDetail && strings.HasPrefix(line, "Update "):
			heading = line
		case !isDetail:
			heading, changes = "", append(changes, line)
		case heading != "" && !markerChange.MatchString(detail):
			changes = append(changes, heading+": "+detail)
		}
	}
	return changes
}
