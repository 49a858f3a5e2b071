package controller

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/rollout"
)

// turns carries out a rollout's decisions. It makes none from a cache that may
// lack the last one, as that would give the same turn twice.
type turns struct {
	client  client.Client
	records *profileRecords
	unseen  sync.Map // of a profile's client.ObjectKey to []*order
}

// order is one update of a summary, as it was sent.
type order struct {
	summary *v1alpha1.ClusterSummary
	// answered is set once the API server has taken or refused it.
	answered, refused bool
}

// give returns how the rollout stands, and when to decide again.
func (t *turns) give(ctx context.Context, profile *v1alpha1.AnyProfile, policy rollout.Policy, clusters []match.Pair) (v1alpha1.RolloutStatus, time.Time, error) {
	key := client.ObjectKeyFromObject(profile)
	if unseen := t.stillUnseen(key, clusters); len(unseen) > 0 {
		return profile.Status.Rollout, time.Time{}, t.send(ctx, unseen)
	}
	decision := rollout.Decide(profile, policy, clusters, time.Now())
	var err error
	if len(decision.Update) > 0 {
		orders := make([]*order, len(decision.Update))
		for i, summary := range decision.Update {
			orders[i] = &order{summary: summary}
		}
		t.unseen.Store(key, orders)
		err = t.send(ctx, orders)
	}
	if t.announce(ctx, profile, decision); err != nil {
		return decision.Status, decision.Again, err
	}
	return decision.Status, decision.Again, t.records.patch(ctx, profile, func() bool {
		_, ordered := profile.Annotations[v1alpha1.RollbackAnnotation]
		delete(profile.Annotations, v1alpha1.RollbackAnnotation)
		return ordered
	})
}

// stillUnseen returns the orders whose summaries the cache shows as they were before.
func (t *turns) stillUnseen(profile client.ObjectKey, clusters []match.Pair) []*order {
	stored, found := t.unseen.Load(profile)
	if !found {
		return nil
	}
	cached := map[client.ObjectKey]string{}
	for _, cluster := range clusters {
		if cluster.Summary != nil {
			cached[client.ObjectKeyFromObject(cluster.Summary)] = cluster.Summary.ResourceVersion
		}
	}
	orders, _ := stored.([]*order)
	orders = slices.DeleteFunc(slices.Clone(orders), func(o *order) bool {
		return o.refused || cached[client.ObjectKeyFromObject(o.summary)] != o.summary.ResourceVersion
	})
	if len(orders) == 0 {
		t.forget(profile)
	}
	return orders
}

func (t *turns) forget(profile client.ObjectKey) { t.unseen.Delete(profile) }

// send may repeat an order: its resourceVersion lets it through once.
func (t *turns) send(ctx context.Context, orders []*order) error {
	due := map[*v1alpha1.ClusterSummary]*order{}
	var summaries []*v1alpha1.ClusterSummary
	for _, o := range orders {
		if !o.answered {
			due[o.summary], summaries = o, append(summaries, o.summary)
		}
	}
	return writeEach(ctx, summaries, func(ctx context.Context, summary *v1alpha1.ClusterSummary) error {
		err, o := t.client.Update(ctx, summary.DeepCopy()), due[summary]
		o.refused = apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
		o.answered = err == nil || o.refused || apierrors.IsConflict(err) || apierrors.IsNotFound(err)
		return err
	})
}

func (t *turns) announce(ctx context.Context, profile *v1alpha1.AnyProfile, decision rollout.Decision) {
	kind := v1alpha1.ProfileKind(client.ObjectKeyFromObject(profile))
	switch {
	case decision.Overtaken:
		recordEvent(ctx, t.client, kind, profile, corev1.EventTypeWarning, v1alpha1.ReasonRollbackOvertaken,
			"Nothing is rolled back, as the order does not name the present change")
	case decision.Status.RolledBack > 0 && profile.Status.Rollout.RolledBack == 0 && len(decision.Update) > 0:
		recordEvent(ctx, t.client, kind, profile, corev1.EventTypeWarning, v1alpha1.ReasonRolledBack,
			"The latest change is rolled back, and held until the input changes"+firstFailure(decision.Update))
	}
}

// firstFailure puts the cause of a rollback on record, since it goes from status with the failed revision.
func firstFailure(rejected []*v1alpha1.ClusterSummary) string {
	for _, summary := range rejected {
		ready := meta.FindStatusCondition(summary.Status.Conditions, v1alpha1.ReadyCondition)
		if summary.Status.Progress.Phase == v1alpha1.PhaseFailed && ready != nil {
			return fmt.Sprintf("; it failed on %s: %s", summary.ClusterKey(), ready.Message)
		}
	}
	return ""
}
