//go:build browser

package browser

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// seed writes a made-up fleet, statuses and all, for a management cluster with no hub.
//
// Its clusters are in the namespace fleet, and have ten ClusterProfiles each. Of every hundred, the
// 4th fails, the 6th is offline, the 8th has drifted and the 10th is held. The first ten are canaries.
func (r rig) seed(t *testing.T, clusters int) {
	g := NewWithT(t)
	g.Expect(r.Management.EnsureNamespace(t.Context(), "fleet")).To(Succeed())
	profiles := strings.Fields("cert-manager cilium dns ingress kyverno logging metrics secrets storage velero")
	writing, ctx := errgroup.WithContext(t.Context())
	writing.SetLimit(8)
	write := func(object client.Object) { writing.Go(func() error { return r.create(ctx, object) }) }
	for _, name := range profiles {
		write(seededProfile(name, int32(clusters)))
	}
	for n := 1; n <= clusters; n++ {
		cluster := seededCluster(n)
		for _, profile := range profiles {
			write(seededSummary(n, cluster.Name, profile))
		}
		write(cluster)
	}
	g.Expect(writing.Wait()).To(Succeed())
}

// create creates an object and gives it its status.
func (r rig) create(ctx context.Context, object client.Object) error {
	created := object.DeepCopyObject().(client.Object)
	if err := r.Management.Client.Create(ctx, created); err != nil {
		return err
	}
	object.SetResourceVersion(created.GetResourceVersion())
	return r.Management.Client.Status().Update(ctx, object)
}

func condition(conditionType string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: message,
		ObservedGeneration: 1, LastTransitionTime: metav1.NewTime(time.Now().Add(-12 * time.Minute)),
	}
}

func ready(reason, message string) []metav1.Condition {
	return []metav1.Condition{condition(v1alpha1.ReadyCondition, metav1.ConditionTrue, reason, message)}
}

func notReady(reason, message string) []metav1.Condition {
	return []metav1.Condition{condition(v1alpha1.ReadyCondition, metav1.ConditionFalse, reason, message)}
}

func stalled(reason, message string) []metav1.Condition {
	return append(notReady(reason, message), condition(v1alpha1.StalledCondition, metav1.ConditionTrue, reason, message))
}

func newCluster(namespace, name string, labels map[string]string) *v1alpha1.WorkloadCluster {
	cluster := &v1alpha1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}}
	cluster.Spec.KubeconfigRef.Name = name + "-kubeconfig"
	cluster.Status = v1alpha1.WorkloadClusterStatus{ObservedGeneration: 1, Version: "v1.34.1", Conditions: ready(v1alpha1.ReasonConnected, "connected")}
	return cluster
}

// newSummary takes the profile's ID.
func newSummary(namespace, cluster, profile string) *v1alpha1.ClusterSummary {
	key := v1alpha1.ProfileKeyOf(profile, namespace)
	summary := &v1alpha1.ClusterSummary{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: profile + "--" + cluster},
		Spec:       v1alpha1.ClusterSummarySpec{Profile: key.Name, Cluster: cluster},
		Status: v1alpha1.ClusterSummaryStatus{
			ObservedGeneration: 1, ProfileGeneration: 1, Revision: "3f9c1e7ab204",
			Objects:    v1alpha1.ObjectCounts{Desired: 24, Applied: 24, Healthy: 24},
			Conditions: ready(v1alpha1.ReasonApplied, "revision 3f9c1e7ab204 is applied and healthy: 24 objects"),
		},
	}
	if v1alpha1.IsTenantID(profile) {
		summary.Spec.ProfileKind = v1alpha1.KindProfile
	}
	return summary
}

const noAnswer = "its API server has not answered for 40s"

func seededCluster(n int) *v1alpha1.WorkloadCluster {
	region := []string{"ap-south", "eu-north", "eu-west", "us-east"}[n%4]
	labels := map[string]string{"region": region, "env": "prod"}
	if n <= 10 {
		labels["env"] = "canary"
	}
	cluster := newCluster("fleet", fmt.Sprintf("%s-%d", region, n), labels)
	if n%100 == 6 {
		cluster.Status.Conditions = notReady(v1alpha1.ReasonUnreachable, noAnswer)
	}
	return cluster
}

func seededSummary(n int, cluster, profile string) *v1alpha1.ClusterSummary {
	summary := newSummary("fleet", cluster, profile)
	status := &summary.Status
	workload := v1alpha1.ObjectKey{Group: "apps", Kind: "Deployment", Namespace: profile, Name: "controller"}
	drift := v1alpha1.Drift{
		Object: workload, Change: v1alpha1.ChangeModified, Manager: "kubectl-set", Outcome: v1alpha1.DriftReported,
		Fields:     []string{"spec.template.spec.containers[name=main].image"},
		DetectedAt: metav1.NewMicroTime(time.Now().Add(-time.Duration(n*n%331) * time.Minute)),
	}
	switch place := n % 100; {
	case place == 6:
		status.Conditions = notReady(v1alpha1.ReasonClusterNotReady, "cluster fleet/"+cluster+" is not ready: "+noAnswer)
	case place == 4 && profile == "kyverno":
		const refusal = "it exists and is not Mooring's; set takeOwnership to adopt it"
		status.Conditions = stalled(v1alpha1.ReasonConflict, workload.String()+": "+refusal)
		status.Pending = []v1alpha1.ObjectProblem{{Object: workload, Reason: v1alpha1.ReasonConflict, Message: refusal}}
		status.Objects.Applied, status.Objects.Healthy = 23, 23
	case place == 8 && profile == "dns":
		status.Conditions = append(status.Conditions, condition(v1alpha1.DriftedCondition, metav1.ConditionTrue, v1alpha1.ReasonDrifted, drift.String()))
		status.RecentDrift, status.Objects.Drifted = []v1alpha1.Drift{drift}, 1
	case place == 10 && profile == "storage":
		status.Conditions = stalled(v1alpha1.ReasonApprovalRequired, "a source has lost 14 of its 24 objects, whose removal waits for approval")
	case profile == "ingress" && 11 <= n && n <= 13:
		status.Conditions = notReady(v1alpha1.ReasonUnhealthy, workload.String()+": 1 of 3 replicas are available")
	case profile == "ingress" && n > 13:
		status.Conditions = notReady(v1alpha1.ReasonWaitingForTurn, "it waits for its turn in the rollout")
	case n%7 == 0 && profile == "metrics":
		drift.Manager, drift.Fields, drift.Outcome = "kubectl-edit", []string{"spec.replicas"}, v1alpha1.DriftRepaired
		drift.RepairedAt = &metav1.MicroTime{Time: drift.DetectedAt.Add(9 * time.Millisecond)}
		status.RecentDrift = []v1alpha1.Drift{drift}
	}
	return summary
}

func seededProfile(name string, clusters int32) *v1alpha1.ClusterProfile {
	profile := &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: name}}
	profile.Spec.ClusterSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "env", Operator: metav1.LabelSelectorOpExists}}
	profile.Status = v1alpha1.ProfileStatus{ObservedGeneration: 1, Conditions: notReady(v1alpha1.ReasonClusterNotReady, "fleet/eu-west-6 is not ready: "+noAnswer)}
	if name == "ingress" {
		profile.Status.Conditions = notReady(v1alpha1.ReasonProgressing, fmt.Sprintf("9 of %d clusters ready", clusters))
		profile.Status.Rollout = v1alpha1.RolloutStatus{
			ChangedAt: metav1.NewMicroTime(time.Now().Add(-25 * time.Minute)),
			Stages: []v1alpha1.StageStatus{
				{Name: "canary", State: v1alpha1.StageComplete, Clusters: 10, Updated: 9, Skipped: 1},
				{Name: "early", State: v1alpha1.StageProgressing, Clusters: 5, Moving: 3, Message: "fleet/us-east-11 is taking the change"},
				{State: v1alpha1.StagePending, Clusters: clusters - 15},
			},
		}
	}
	return profile
}
