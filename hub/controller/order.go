package controller

import (
	"context"
	"path"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/compose"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/source"
	"mooring.dev/mooring/hub/tenant"
)

// read begins a pass's reading of sources.
func (r *summaryReconciler) read(p *pairing) *source.Reading {
	return r.sources.BeginAs(source.User{Kind: kindSummary, ObjectKey: client.ObjectKeyFromObject(p.summary)}, tenant.AccountOf(p.profile))
}

// compose renders one destination's content for the cluster of that site.
func (r *summaryReconciler) compose(ctx context.Context, p *pairing, site *delivery.Site, destination v1alpha1.DeploymentType, stored *render.Render) (*render.Render, error) {
	memory := &p.remote
	if destination == v1alpha1.DeployLocal {
		memory = &p.local
	}
	connection, err := site.Cluster.As(tenant.AccountOf(p.profile))
	if err != nil {
		return nil, err
	}
	return r.composer.Compose(ctx, &compose.Request{
		Spec: &p.profile.Spec, Destination: destination, Cluster: p.cluster,
		Connection: connection, Capabilities: site.Capabilities, Sources: p.reading, Stored: stored, Memory: memory,
	})
}

// order returns what the passes of a pairing have in common, on its cluster and on the management cluster.
func (r *summaryReconciler) order(p *pairing, goal delivery.Goal) delivery.Order {
	return delivery.Order{
		Profile: path.Join(p.profile.Namespace, p.profile.Name), ID: p.id, Generation: p.profile.Generation, Spec: &p.profile.Spec, Goal: goal,
		Account:   tenant.AccountOf(p.profile),
		Validated: p.summary.Status.Validated,
		Approved:  func(revision string) bool { return match.Approved(p.profile, revision) },
	}
}
