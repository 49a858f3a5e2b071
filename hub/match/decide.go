package match

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/api/v1alpha1"
)

// On fewer clusters, leaving most of them is an ordinary edit.
const massWithdrawalFloor = 3

// Decision is what must happen to a profile's ClusterSummaries.
type Decision struct {
	Matched []Pair
	// Leave starts or holds withdrawals. It goes first, because the brake counts
	// the summaries that Update has not yet brought up to date.
	Leave  []*v1alpha1.ClusterSummary
	Update []*v1alpha1.ClusterSummary
	Create []*v1alpha1.ClusterSummary
	// Order holds withdrawals that are due, once a fresh read confirms them.
	Order []*v1alpha1.ClusterSummary
	// Drop holds the summaries of clusters that are no longer registered. Their add-ons stay.
	Drop []*v1alpha1.ClusterSummary
	// Again, unless zero, is when the next delay ends.
	Again time.Time
}

// Pair is a cluster that the profile matches, and its summary, which is nil until it has been created.
type Pair struct {
	Cluster *v1alpha1.WorkloadCluster
	Summary *v1alpha1.ClusterSummary
}

// Decide compares a profile's summaries with the clusters that it matches. It changes none of its arguments.
func Decide(profile *v1alpha1.ClusterProfile, targeting Targeting, clusters []v1alpha1.WorkloadCluster,
	summaries []v1alpha1.ClusterSummary, now time.Time,
) Decision {
	// It has every registered cluster, as nil if that does not match.
	matches := make(map[types.NamespacedName]*v1alpha1.WorkloadCluster, len(clusters))
	for i := range clusters {
		cluster := &clusters[i]
		switch name := (types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Name}); {
		case cluster.DeletionTimestamp != nil:
		case profile.DeletionTimestamp == nil && targeting.Matches(cluster):
			matches[name] = cluster
		default:
			matches[name] = nil
		}
	}
	var d Decision
	key := types.NamespacedName{Namespace: profile.Namespace, Name: profile.Name}
	var leaving []*v1alpha1.ClusterSummary
	revision, staying := revisionOf(&profile.Spec, targeting), 0
	for i := range summaries {
		summary := &summaries[i]
		cluster := types.NamespacedName{Namespace: summary.Namespace, Name: summary.Spec.Cluster}
		matched, registered := matches[cluster]
		switch {
		case !registered || summary.Name != SummaryName(v1alpha1.ProfileID(key), cluster.Name):
			d.Drop = append(d.Drop, summary)
			continue
		case matched == nil:
			leaving = append(leaving, summary)
		case summary.Spec.MatchedBy != revision || summary.Spec.Withdrawal != nil:
			updated := summary.DeepCopy()
			updated.Spec.MatchedBy, updated.Spec.Withdrawal = revision, nil
			d.Update, staying = append(d.Update, updated), staying+1
			fallthrough
		default:
			d.Matched = append(d.Matched, Pair{matched, summary})
		}
		delete(matches, cluster)
	}
	for cluster, matched := range matches {
		if matched != nil {
			d.Matched = append(d.Matched, Pair{Cluster: matched})
			d.Create = append(d.Create, newSummary(key, cluster, revision))
		}
	}
	d.withdraw(profile, revision, leaving, staying, now)
	return d
}

func newSummary(profile, cluster types.NamespacedName, revision string) *v1alpha1.ClusterSummary {
	summary := &v1alpha1.ClusterSummary{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cluster.Namespace, Name: SummaryName(v1alpha1.ProfileID(profile), cluster.Name),
			Labels: map[string]string{v1alpha1.ProfileLabel: profile.Name, v1alpha1.ClusterLabel: cluster.Name},
		},
		Spec: v1alpha1.ClusterSummarySpec{Profile: profile.Name, Cluster: cluster.Name, MatchedBy: revision},
	}
	if profile.Namespace != "" {
		summary.Spec.ProfileKind = v1alpha1.KindProfile
	}
	return summary
}

func (d *Decision) withdraw(profile *v1alpha1.ClusterProfile, revision string, leaving []*v1alpha1.ClusterSummary, staying int, now time.Time) {
	byEdit := 0
	for _, summary := range leaving {
		if summary.Spec.MatchedBy != revision {
			byEdit++
		}
	}
	massive := byEdit+staying >= massWithdrawalFloor && byEdit > staying

	for _, original := range leaving {
		summary, known := original.DeepCopy(), original.Spec.Withdrawal != nil
		if !known {
			summary.Spec.Withdrawal = &v1alpha1.Withdrawal{Since: metav1.NewMicroTime(now.Truncate(time.Microsecond))}
		}
		withdrawal := summary.Spec.Withdrawal
		// A hold outlasts further edits, each of which needs its own approval.
		if !known && massive && summary.Spec.MatchedBy != revision || withdrawal.HeldFor != "" {
			withdrawal.HeldFor = revision
		}
		due := withdrawal.Since.Add(delayOf(profile))
		held := AwaitedApproval(profile, withdrawal) != ""
		switch {
		case withdrawal.Ordered:
		// Even with no delay it goes through Leave: once Update is written, the brake cannot judge it again.
		case profile.DeletionTimestamp != nil || known && !held && !now.Before(due):
			withdrawal.Ordered = true
			d.Order = append(d.Order, summary)
		case !known || withdrawal.HeldFor != original.Spec.Withdrawal.HeldFor:
			d.Leave = append(d.Leave, summary)
		}
		if !withdrawal.Ordered && due.After(now) && (d.Again.IsZero() || due.Before(d.Again)) {
			d.Again = due
		}
	}
}

func delayOf(profile *v1alpha1.ClusterProfile) time.Duration {
	if profile.Spec.WithdrawalDelay == nil {
		return 0
	}
	return profile.Spec.WithdrawalDelay.Duration
}

// AwaitedApproval returns the revision that a withdrawal waits for a person to approve, if any.
func AwaitedApproval(profile *v1alpha1.ClusterProfile, withdrawal *v1alpha1.Withdrawal) string {
	if withdrawal == nil || withdrawal.Ordered || Approved(profile, withdrawal.HeldFor) ||
		profile.Spec.StopMatchingBehavior == v1alpha1.LeavePolicies || profile.Spec.SyncMode == v1alpha1.SyncDryRun {
		return ""
	}
	return withdrawal.HeldFor
}
