package why_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/terminal"
	"mooring.dev/mooring/cmd/mooring/why"
)

func conditions(status metav1.ConditionStatus, reason, message string) []metav1.Condition {
	return []metav1.Condition{{Type: v1alpha1.ReadyCondition, Status: status, Reason: reason, Message: message}}
}

func summaryOf(profile string, status metav1.ConditionStatus, reason, message string) *v1alpha1.ClusterSummary {
	return &v1alpha1.ClusterSummary{
		ObjectMeta: metav1.ObjectMeta{Namespace: "fleet"}, Spec: v1alpha1.ClusterSummarySpec{Profile: profile, Cluster: "east"},
		Status: v1alpha1.ClusterSummaryStatus{Conditions: conditions(status, reason, message)},
	}
}

func selecting(key, value string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}
}

// delivered is the profile web, Ready on the cluster fleet/east.
func delivered() why.Facts {
	profile := &v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: v1alpha1.ProfileSpec{ClusterSelector: *selecting("env", "prod")}}
	return why.Facts{
		Key: types.NamespacedName{Name: "web"}, Profile: profile, Peers: []*v1alpha1.AnyProfile{profile},
		Cluster: &v1alpha1.WorkloadCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "east", Labels: map[string]string{"env": "prod"}},
			Status:     v1alpha1.WorkloadClusterStatus{Conditions: conditions(metav1.ConditionTrue, v1alpha1.ReasonConnected, "connected")},
		},
		Summaries: []*v1alpha1.ClusterSummary{summaryOf("web", metav1.ConditionTrue, v1alpha1.ReasonApplied, "applied")},
	}
}

func hold(f *why.Facts, reason string) *v1alpha1.ClusterSummary {
	f.Summaries[0] = summaryOf("web", metav1.ConditionFalse, reason, "the hub's words")
	return f.Summaries[0]
}

func behindStage(f *why.Facts, first, second v1alpha1.StageStatus) {
	hold(f, v1alpha1.ReasonWaitingForTurn)
	first.Name, second.Name = "canary", "prod"
	f.Profile.Spec.Rollout = &v1alpha1.Rollout{Stages: []v1alpha1.Stage{{Name: "canary", ClusterSelector: selecting("env", "canary")}, {Name: "prod"}}}
	f.Profile.Status.Rollout.Stages = []v1alpha1.StageStatus{first, second}
}

type scenario struct {
	reason string
	edit   func(*why.Facts)
	says   []string
}

func (s scenario) check(t *testing.T, ready bool) {
	t.Run(s.reason, func(t *testing.T) {
		g, facts := NewWithT(t), delivered()
		s.edit(&facts)
		answer := why.Explain(facts)
		text := answer.Text(terminal.Palette{})
		g.Expect(answer.Ready).To(Equal(ready), text)
		for _, said := range s.says {
			g.Expect(text).To(ContainSubstring(said))
		}
		if !ready {
			g.Expect(answer.Findings).To(HaveEach(HaveField("Next", Not(BeEmpty()))))
		}
	})
}

func TestWhyAProfileIsNotMeantForACluster(t *testing.T) {
	for _, s := range []scenario{
		{"a label differs", func(f *why.Facts) { f.Summaries, f.Cluster.Labels["env"] = nil, "dev" },
			[]string{"NotSelected", "it wants env=prod, and the cluster has env=dev", "-n fleet workloadcluster east env=prod`"}},
		{"a label must be absent", func(f *why.Facts) {
			f.Summaries, f.Cluster.Labels["edge"] = nil, "yes"
			f.Profile.Spec.ClusterSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "edge", Operator: metav1.LabelSelectorOpDoesNotExist}}
		}, []string{"it wants !edge", "east edge-`"}},
		{"the selector is empty", func(f *why.Facts) { f.Summaries, f.Profile.Spec.ClusterSelector = nil, metav1.LabelSelector{} }, []string{"matches nothing"}},
		{"the selector is invalid", func(f *why.Facts) { f.Profile.Spec.ClusterSelector = *selecting("a b", "c") }, []string{"InvalidSelector (stalled)"}},
		{"it is another tenant's", func(f *why.Facts) { f.Key.Namespace, f.Profile.Namespace = "team", "team" }, []string{"its own namespace, team"}},
		{"it cannot be read", func(f *why.Facts) { f.Profile, f.Summaries = nil, nil }, []string{"you may not read its selector"}},
		{"the cluster is leaving", func(f *why.Facts) { f.Cluster.DeletionTimestamp = new(metav1.Now()) }, []string{"`mooring abandon cluster fleet/east`"}},
	} {
		s.check(t, false)
	}
}

func TestWhyAProfileWaitsOrFails(t *testing.T) {
	for _, s := range []scenario{
		{"the hub has not paired them", func(f *why.Facts) { f.Summaries = nil }, []string{"has not made its ClusterSummary", "hub is running"}},
		{"Ready is about an earlier spec", func(f *why.Facts) { f.Profile.Generation++ }, []string{"has not yet acted"}},
		{"both are paused", func(f *why.Facts) { f.Profile.Spec.Paused, f.Cluster.Spec.Paused = true, true },
			[]string{"`mooring resume profile web`", "`mooring resume cluster fleet/east`"}},
		{"the cluster is down", func(f *why.Facts) {
			f.Cluster.Status.Conditions = conditions(metav1.ConditionFalse, v1alpha1.ReasonUnreachable, "no answer")
		}, []string{"(Unreachable): no answer", "mooring register east -n fleet"}},
		{"a window is shut", func(f *why.Facts) {
			hold(f, v1alpha1.ReasonOutsideWindow)
			f.Cluster.Spec.ActiveWindow = &v1alpha1.ActiveWindow{From: "0 22 * * *", To: "0 4 * * *", TimeZone: "UTC"}
		}, []string{"the hub's words", `the cluster's activeWindow opens at "0 22 * * *"`}},
		{"a dependency fails", func(f *why.Facts) {
			hold(f, v1alpha1.ReasonWaitingForProfile)
			f.Profile.Spec.DependsOn = []string{"cni", "certs", "typo"}
			f.Peers = append(f.Peers, &v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Name: "cni"}}, &v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Name: "certs"}})
			f.Summaries = append(f.Summaries, summaryOf("cni", metav1.ConditionTrue, v1alpha1.ReasonApplied, ""), summaryOf("certs", metav1.ConditionFalse, "Unhealthy", "no pods"))
		}, []string{"words\n  - the dependency certs is not ready here (Unhealthy): no pods", "typo does not exist", "`mooring why certs fleet/east`"}},
		{"a dependant brings it along", func(f *why.Facts) {
			app := &v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Name: "app"}, Spec: f.Profile.Spec}
			app.Spec.DependsOn, f.Profile.Spec.ClusterSelector = []string{"web"}, metav1.LabelSelector{}
			f.Peers, f.Summaries = append(f.Peers, app), nil
		}, []string{"the profile is meant for the cluster"}},
		{"an earlier stage has halted", func(f *why.Facts) {
			behindStage(f, v1alpha1.StageStatus{State: v1alpha1.StageHalted, Message: "west failed"}, v1alpha1.StageStatus{State: v1alpha1.StagePending})
		}, []string{"is in stage prod", "stage canary is Halted", "west failed", "`mooring rollback web`"}},
		{"its stage awaits approval", func(f *why.Facts) {
			behindStage(f, v1alpha1.StageStatus{State: v1alpha1.StageComplete}, v1alpha1.StageStatus{State: v1alpha1.StageAwaitingApproval, Approval: "prod-1"})
		}, []string{"`mooring approve web prod-1`"}},
		{"a deletion awaits approval", func(f *why.Facts) { hold(f, v1alpha1.ReasonApprovalRequired).Status.AwaitingApproval = "a; b" }, []string{"`mooring approve web 'a; b'`"}},
		{"it was rolled back", func(f *why.Facts) { hold(f, v1alpha1.ReasonRolledBack) }, []string{"`mooring rollback web --undo`"}},
		{"it is in conflict", func(f *why.Facts) { hold(f, v1alpha1.ReasonConflict) }, []string{"takeOwnership"}},
		{"an object is refused", func(f *why.Facts) {
			hold(f, v1alpha1.ReasonApplyFailed).Status.Pending = []v1alpha1.ObjectProblem{{Object: v1alpha1.ObjectKey{Kind: "Pod", Name: "a"}, Reason: "X", Message: "no\x1b[2J\n"}}
		}, []string{`Pod a (X): no\x1b[2J\n`}},
		{"a withdrawal is stuck", func(f *why.Facts) {
			hold(f, v1alpha1.ReasonWaitingForDeletion).Spec.Withdrawal = &v1alpha1.Withdrawal{Ordered: true}
		}, []string{"`mooring abandon profile web fleet/east`"}},
		{"it is only previewed", func(f *why.Facts) { f.Summaries[0].Status.Conditions[0].Reason = v1alpha1.ReasonPreviewed }, []string{"DryRun"}},
	} {
		s.check(t, false)
	}
}

func TestWhatIsSaidOfAReadyProfile(t *testing.T) {
	for _, s := range []scenario{
		{"nothing is amiss", func(*why.Facts) {}, []string{"Profile web is ready on cluster fleet/east.\n\nApplied: applied\n"}},
		{"it takes no more changes", func(f *why.Facts) { f.Profile.Spec.SyncMode = v1alpha1.SyncOneTime }, []string{"later changes do not reach"}},
		{"a repair is suspended", func(f *why.Facts) {
			f.Summaries[0].Status.Suspended = []v1alpha1.Suspension{{
				Object: v1alpha1.ObjectKey{Group: "apps", Kind: "Deployment", Namespace: "web", Name: "front"}, Until: metav1.Date(2030, 1, 31, 18, 0, 0, 0, time.UTC),
			}}
		}, []string{"until 2030-01-31T18:00:00Z", "`mooring suspend deployment.apps/front -n web --end`"}},
	} {
		s.check(t, true)
	}
}
