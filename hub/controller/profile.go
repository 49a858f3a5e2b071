package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/rollout"
)

// profileReconciler gives a profile one ClusterSummary for each of its clusters, and sums them up.
type profileReconciler struct {
	client  client.Client
	live    client.Reader
	records *profileRecords
	turns   turns
	sizes   sync.Map // of a profile's client.ObjectKey to its number of summaries
}

// tallyDelay folds a burst of changes to summaries into one write of their profile's
// status. It grows with their number, or the tallies of a rollout would cost its square.
func (r *profileReconciler) tallyDelay(profile client.ObjectKey) time.Duration {
	stored, _ := r.sizes.Load(profile)
	summaries, _ := stored.(int)
	return 25*time.Millisecond + min(time.Duration(summaries)*time.Millisecond, time.Second)
}

func (r *profileReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	profile, err := r.records.get(ctx, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	var summaries v1alpha1.ClusterSummaryList
	if err := r.client.List(ctx, &summaries, client.MatchingFields{byProfile: request.String()}, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	if profile == nil {
		r.sizes.Delete(request.NamespacedName)
		r.turns.forget(request.NamespacedName)
		return resultOf(time.Time{}, r.dropOrphans(ctx, request.NamespacedName, summaries.Items))
	}
	if profile.DeletionTimestamp == nil {
		err = r.records.setFinalizer(ctx, profile, true)
	} else if released, releaseErr := r.release(ctx, profile, len(summaries.Items)); released || releaseErr != nil {
		return resultOf(time.Time{}, releaseErr)
	}
	if err != nil {
		return resultOf(time.Time{}, err)
	}
	return resultOf(r.distribute(ctx, profile, summaries.Items))
}

func (r *profileReconciler) distribute(ctx context.Context, profile *v1alpha1.AnyProfile, summaries []v1alpha1.ClusterSummary) (time.Time, error) {
	peers := peersOf(ctx, r.client, profile)
	targeting, err := match.Reach(profile, peers)
	if err != nil && profile.DeletionTimestamp == nil {
		return time.Time{}, r.records.updateStatus(ctx, profile, func() {
			profile.Status.ObservedGeneration = profile.Generation
			conditions{&profile.Status.Conditions, profile.Generation}.notReady(invalidSelector(fmt.Errorf("clusterSelector: %w", err)))
		})
	}
	var clusters v1alpha1.WorkloadClusterList
	if err := r.client.List(ctx, &clusters, client.InNamespace(profile.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return time.Time{}, err
	}
	decision := match.Decide(profile, targeting, clusters.Items, summaries, time.Now())
	carryErr := r.carryOut(ctx, profile, targeting, decision)
	policy, err := rollout.PolicyOf(&profile.Spec)
	if key := client.ObjectKeyFromObject(profile); policy.TakesTurns(profile) {
		r.sizes.Delete(key) // Each turn waits for a tally.
	} else {
		r.sizes.Store(key, len(summaries))
	}
	progress, again, turnErr := r.turns.give(ctx, profile, policy, decision.Matched)
	obstacle := cmp.Or(invalidSelector(err), cycleOf(profile, peers), refusalIn(carryErr), refusalIn(turnErr))
	if err := r.records.updateStatus(ctx, profile, func() {
		profile.Status.Rollout = progress
		showProfile(profile, len(decision.Matched), summaries, obstacle)
	}); err != nil {
		return time.Time{}, err
	}
	return earlier(decision.Again, again), cmp.Or(carryErr, turnErr)
}

func invalidSelector(err error) *problem.Problem {
	if err == nil {
		return nil
	}
	return problem.Stall(v1alpha1.ReasonInvalidSelector, "%v; every cluster keeps what it has until that is corrected", err)
}

func (r *profileReconciler) carryOut(ctx context.Context, profile *v1alpha1.AnyProfile, targeting match.Targeting, decision match.Decision) error {
	update := func(ctx context.Context, summary *v1alpha1.ClusterSummary) error {
		return r.client.Update(ctx, summary)
	}
	create := func(ctx context.Context, summary *v1alpha1.ClusterSummary) error {
		return client.IgnoreAlreadyExists(r.client.Create(ctx, summary))
	}
	order := func(ctx context.Context, summary *v1alpha1.ClusterSummary) error {
		if confirmed, err := r.confirmDeparture(ctx, profile, targeting, summary); !confirmed {
			return err
		}
		return update(ctx, summary)
	}
	if err := writeEach(ctx, decision.Leave, update); err != nil {
		return err // The brake counts on these coming first.
	}
	// A refusal in one cluster's namespace holds up no other cluster.
	return cmp.Or(
		writeEach(ctx, decision.Update, update), writeEach(ctx, decision.Create, create),
		writeEach(ctx, decision.Order, order), writeEach(ctx, decision.Drop, r.drop),
	)
}

// writeEach tries every write. Of several errors it returns the same one each time, so that status holds still.
func writeEach(ctx context.Context, summaries []*v1alpha1.ClusterSummary, write func(context.Context, *v1alpha1.ClusterSummary) error) error {
	slices.SortFunc(summaries, func(a, b *v1alpha1.ClusterSummary) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	failures := make([]error, len(summaries))
	var writes errgroup.Group
	writes.SetLimit(16)
	for i, summary := range summaries {
		writes.Go(func() error {
			if err := client.IgnoreNotFound(write(ctx, summary)); err != nil {
				failures[i] = fmt.Errorf("%s: cannot write its ClusterSummary: %w", summary.ClusterKey(), err)
			}
			return nil
		})
	}
	_ = writes.Wait() // The errors are in failures.
	return cmp.Or(failures...)
}

// refusalIn returns an error that is worth showing, which a cache that is behind is not.
func refusalIn(err error) *problem.Problem {
	if apierrors.IsConflict(err) {
		return nil
	}
	return problem.From(err)
}

// confirmDeparture asks the API server itself, since a cache that is behind is no order to delete.
func (r *profileReconciler) confirmDeparture(ctx context.Context, profile *v1alpha1.AnyProfile, targeting match.Targeting, summary *v1alpha1.ClusterSummary) (bool, error) {
	if profile.DeletionTimestamp != nil {
		return true, nil
	}
	current, err := readProfile(ctx, r.live, client.ObjectKeyFromObject(profile))
	if err != nil {
		return false, err
	}
	var cluster v1alpha1.WorkloadCluster
	if err := r.live.Get(ctx, summary.ClusterKey(), &cluster); err != nil {
		return false, err
	}
	return current.UID == profile.UID && current.Generation == profile.Generation &&
		cluster.DeletionTimestamp == nil && !targeting.Matches(&cluster), nil
}

func (r *profileReconciler) drop(ctx context.Context, summary *v1alpha1.ClusterSummary) error {
	return r.client.Delete(ctx, summary, client.Preconditions{UID: &summary.UID})
}

// dropOrphans deletes the summaries of a profile that went without withdrawing. Its add-ons stay.
func (r *profileReconciler) dropOrphans(ctx context.Context, profile client.ObjectKey, summaries []v1alpha1.ClusterSummary) error {
	if len(summaries) == 0 {
		return nil
	}
	if _, err := readProfile(ctx, r.live, profile); !apierrors.IsNotFound(err) {
		return err
	}
	for i := range summaries {
		if err := r.drop(ctx, &summaries[i]); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// release lets a deleted profile go once it has left every cluster, or if Mooring itself is being uninstalled.
func (r *profileReconciler) release(ctx context.Context, profile *v1alpha1.AnyProfile, cachedSummaries int) (bool, error) {
	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	key := client.ObjectKeyFromObject(profile)
	if err := r.live.Get(ctx, client.ObjectKey{Name: strings.ToLower(v1alpha1.ProfileKind(key)) + "s." + v1alpha1.Group}, crd); err != nil {
		return false, err
	}
	if crd.DeletionTimestamp == nil {
		if cachedSummaries > 0 {
			return false, nil
		}
		var summaries v1alpha1.ClusterSummaryList
		err := r.live.List(ctx, &summaries, client.InNamespace(key.Namespace), client.MatchingLabels{v1alpha1.ProfileLabel: key.Name})
		own := func(summary v1alpha1.ClusterSummary) bool { return summary.ProfileKey() == key }
		if client.IgnoreNotFound(err) != nil || slices.ContainsFunc(summaries.Items, own) {
			return false, err
		}
	}
	return true, r.records.setFinalizer(ctx, profile, false)
}

// profilesFor returns the profiles that may match a cluster.
func (r *profileReconciler) profilesFor(ctx context.Context, cluster client.Object) (requests []reconcile.Request) {
	for _, profile := range slices.Concat(cachedProfiles(ctx, r.client, ""), cachedProfiles(ctx, r.client, cluster.GetNamespace())) {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(profile)})
	}
	return requests
}
