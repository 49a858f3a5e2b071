package controller

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreac "k8s.io/client-go/applyconfigurations/core/v1"
	metaac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

const maxPreviewBytes = 900 << 10

// previewName includes a part of the summary's UID, so that it names nobody else's ConfigMap.
func previewName(summary *v1alpha1.ClusterSummary) string {
	return fmt.Sprintf("%s-preview-%.5s", summary.Name, summary.UID)
}

func describePreview(preview *v1alpha1.Preview) string {
	return fmt.Sprintf("dry run: %d to create, %d to update, %d to recreate, %d to delete, %d to release, %d unchanged, %d failing",
		preview.Create, preview.Update, preview.Recreate, preview.Delete, preview.Release, preview.Unchanged, preview.Failed)
}

// boundedPreview returns what fits in a status: the counts and the first changes.
func boundedPreview(preview *v1alpha1.Preview, configMap string) *v1alpha1.Preview {
	if preview == nil {
		return nil
	}
	bounded := *preview
	if bounded.Changes = nil; len(preview.Changes) > v1alpha1.MaxExamples {
		bounded.ConfigMap = configMap
	}
	for _, change := range firstExamples(preview.Changes) {
		if clipped := problem.Clip(change.Detail, maxMessage); clipped != change.Detail {
			change.Detail, bounded.ConfigMap = clipped, configMap
		}
		bounded.Changes = append(bounded.Changes, change)
	}
	return &bounded
}

func previewText(preview *v1alpha1.Preview) string {
	var text strings.Builder
	text.WriteString(describePreview(preview) + "\n")
	for i, change := range preview.Changes {
		entry := fmt.Sprintf("\n%s %s\n", change.Operation, change.Object)
		for line := range strings.Lines(change.Detail) {
			entry += "  " + strings.TrimSuffix(line, "\n") + "\n"
		}
		if text.Len()+len(entry) > maxPreviewBytes {
			fmt.Fprintf(&text, "\n%d more changes do not fit.\n", len(preview.Changes)-i)
			break
		}
		text.WriteString(entry)
	}
	return text.String()
}

// storePreview keeps a ConfigMap with the whole preview for as long as status cannot hold it.
func (r *summaryReconciler) storePreview(ctx context.Context, p *pairing, preview *v1alpha1.Preview) error {
	name := previewName(p.summary)
	if bounded := boundedPreview(preview, name); bounded == nil || bounded.ConfigMap == "" {
		if shown := p.summary.Status.Preview; shown == nil || shown.ConfigMap == "" {
			return nil
		}
		p.previewStored = ""
		return client.IgnoreNotFound(r.client.Delete(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: p.summary.Namespace, Name: name}}))
	}
	text := previewText(preview)
	if render.Hash(name, text) == p.previewStored {
		return nil
	}
	configMap := coreac.ConfigMap(name, p.summary.Namespace).WithLabels(p.summary.Labels).
		WithOwnerReferences(metaac.OwnerReference().WithAPIVersion(v1alpha1.GroupVersion().String()).
			WithKind(kindSummary).WithName(p.summary.Name).WithUID(p.summary.UID)).
		WithData(map[string]string{"preview.txt": text})
	if err := r.client.Apply(ctx, configMap, client.FieldOwner(v1alpha1.FieldManager), client.ForceOwnership); err != nil {
		return fmt.Errorf("cannot store the preview: %w", err)
	}
	p.previewStored = render.Hash(name, text)
	return nil
}
