package source

import (
	"cmp"
	"context"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
)

const defaultInterval = 5 * time.Minute

// Fetch returns the whole of a source, whatever its path.
func (r *Reading) Fetch(ctx context.Context, ref v1alpha1.SourceRef, namespace string) (*Content, error) {
	if ref.Kind == v1alpha1.KindConfigMap || ref.Kind == v1alpha1.KindSecret {
		return r.Get(ctx, Ref{ref.Kind, cmp.Or(ref.Namespace, namespace), ref.Name})
	}
	return nil, unavailable("%s cannot be downloaded yet", Describe(ref, namespace))
}

// Chart returns a chart's files, rooted at its Chart.yaml.
func (r *Reading) Chart(ctx context.Context, chart v1alpha1.HelmChart, namespace string) (*Content, error) {
	return nil, unavailable("charts cannot be downloaded yet")
}
