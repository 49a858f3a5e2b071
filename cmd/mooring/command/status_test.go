package command_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/status"
	"mooring.dev/mooring/test/sandbox"
)

func (f fleet) testEmptyStatus(t *testing.T) {
	g := NewWithT(t)
	g.Expect(f.mooring(t, "status")).To(succeedWith(Equal("Clusters:\nNone. Add one with `mooring register`.\n\nProfiles:\nNone.\n")))
	g.Expect(f.mooring(t, "status", "absent")).To(failWith(`there is no ClusterProfile "absent"`))
}

func (f fleet) testStatus(t *testing.T) {
	g := NewWithT(t)
	profile := f.reportAsTheHubWould(t)

	g.Expect(f.mooring(t, "status")).To(succeedWith(And(
		MatchRegexp(`fleet/north +True +v1.34.3 +InCluster +- +connected`),
		MatchRegexp(`web +False +1/2 +1 +0 +1 of 2 clusters`),
		MatchRegexp(`ApplyFailed: web on fleet/south\n  refused\\x1b\[2J\\nforged line`),
		MatchRegexp(`web +fleet/north +Repaired in 7ms +ConfigMap web/new was modified by edit\\a \(data.colour\)\n.*Reported +ConfigMap web/old`),
		Not(MatchRegexp(`[\x00-\x09\x0b-\x1f]`)),
	)))
	g.Expect(f.mooring(t, "status", "web")).To(succeedWith(And(
		MatchRegexp(`fleet/north +True +abc123 +4/4 +4/4 +0`),
		MatchRegexp(`Service web/front \(Forbidden\): over quota`),
	)))
	g.Expect(f.mooring(t, "status", "-n", "default")).To(succeedWith(Not(ContainSubstring("fleet/"))))

	g.Expect(f.mooring(t, "status", "-o", "wide")).To(succeedWith(MatchRegexp(`web +False .* ContinuousWithDriftDetection +100\n`)))
	g.Expect(f.mooring(t, "status", "--check")).To(And(HaveField("Code", 3), HaveField("Stderr", ""), HaveField("Stdout", ContainSubstring("Not ready:"))))
	g.Expect(f.mooring(t, "status", "--check", "-n", "default")).To(HaveField("Code", 0), "what fails, fails elsewhere")
	g.Expect(f.mooring(t, "status", "-o", "xml")).To(failWith("it must be one of json, yaml, wide"))
	for _, format := range []string{"json", "yaml"} {
		got := f.mooring(t, "status", "-o", format)
		g.Expect(got).To(succeedWith(Not(MatchRegexp(`[\x00-\x09\x0b-\x1f\x7f-\x9f]`))))
		var report status.Report
		g.Expect(yaml.UnmarshalStrict([]byte(got.Stdout), &report)).To(Succeed())
		g.Expect(report.Deliveries).To(HaveLen(2))
		g.Expect(report.Causes).To(ConsistOf(HaveField("Example.Message", "refused\x1b[2J\nforged line\u009b")))
	}

	g.Expect(f.mooring(t, "drift")).To(succeedWith(MatchRegexp(
		`^TIME .*\n\S+Z +fleet/south +web +ConfigMap web/old +Deleted +- +Reported +-\n\S+Z +fleet/north +web +ConfigMap web/new +Modified +edit\\a +Repaired in 7ms +data.colour\n$`)))
	g.Expect(f.mooring(t, "drift", "web", "--since", "10m")).To(succeedWith(And(ContainSubstring("web/new"), Not(ContainSubstring("web/old")))))
	g.Expect(f.mooring(t, "drift", "--on", "north")).To(succeedWith(And(ContainSubstring("web/new"), Not(ContainSubstring("web/old")))))
	g.Expect(f.mooring(t, "drift", "-n", "default", "-o", "json")).To(succeedWith(Equal("[]\n")))

	// What was Ready before an edit says nothing about the edit.
	profile.Spec.Tier = 5
	g.Expect(f.Management.Client.Update(t.Context(), profile)).To(Succeed())
	g.Expect(f.mooring(t, "status", "web")).To(succeedWith(And(MatchRegexp(`web +Unknown`), MatchRegexp(`fleet/north +Unknown`))))
}

// reportAsTheHubWould records a profile that is Ready on one cluster and failing on another.
func (f fleet) reportAsTheHubWould(t *testing.T) *v1alpha1.ClusterProfile {
	g, ctx, c := NewWithT(t), t.Context(), f.Management.Client

	cluster, err := f.Register(ctx, f.Clusters[0], sandbox.Registration{Namespace: "fleet", Name: "north"})
	g.Expect(err).NotTo(HaveOccurred())
	cluster.Status = v1alpha1.WorkloadClusterStatus{Version: "v1.34.3", Conditions: ready(metav1.ConditionTrue, "Connected", "connected")}
	g.Expect(c.Status().Update(ctx, cluster)).To(Succeed())

	profile := &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	g.Expect(c.Create(ctx, profile)).To(Succeed())
	profile.Status.Clusters = v1alpha1.ClusterCounts{Matched: 2, Ready: 1, Stalled: 1}
	profile.Status.Conditions = ready(metav1.ConditionFalse, "ApplyFailed", "1 of 2 clusters")
	g.Expect(c.Status().Update(ctx, profile)).To(Succeed())

	for name, status := range deliveries() {
		summary := &v1alpha1.ClusterSummary{
			ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "web--" + name, Labels: map[string]string{v1alpha1.ProfileLabel: "web", v1alpha1.ClusterLabel: name}},
			Spec:       v1alpha1.ClusterSummarySpec{Profile: "web", Cluster: name},
		}
		g.Expect(c.Create(ctx, summary)).To(Succeed())
		summary.Status = status
		summary.Status.ProfileGeneration = profile.Generation
		g.Expect(c.Status().Update(ctx, summary)).To(Succeed())
	}
	return profile
}

func deliveries() map[string]v1alpha1.ClusterSummaryStatus {
	ago := func(d time.Duration) metav1.MicroTime { return metav1.NewMicroTime(time.Now().Add(-d)) }
	object := func(kind, name string) v1alpha1.ObjectKey {
		return v1alpha1.ObjectKey{Kind: kind, Namespace: "web", Name: name}
	}
	detected := ago(time.Minute)
	repaired := metav1.NewMicroTime(detected.Add(7 * time.Millisecond))
	return map[string]v1alpha1.ClusterSummaryStatus{
		"north": {
			Revision:   "abc123",
			Objects:    v1alpha1.ObjectCounts{Desired: 4, Applied: 4, Healthy: 4},
			Conditions: ready(metav1.ConditionTrue, "Applied", "applied"),
			RecentDrift: []v1alpha1.Drift{{
				Object: object("ConfigMap", "new"), Change: v1alpha1.ChangeModified, Manager: "edit\a", Fields: []string{"data.colour"},
				DetectedAt: detected, RepairedAt: &repaired, Outcome: v1alpha1.DriftRepaired,
			}},
		},
		"south": {
			Conditions: ready(metav1.ConditionFalse, "ApplyFailed", "refused\x1b[2J\nforged line\u009b"),
			Pending:    []v1alpha1.ObjectProblem{{Object: object("Service", "front"), Reason: "Forbidden", Message: "over quota"}},
			RecentDrift: []v1alpha1.Drift{{
				Object: object("ConfigMap", "old"), Change: v1alpha1.ChangeDeleted, DetectedAt: ago(time.Hour), Outcome: v1alpha1.DriftReported,
			}},
		},
	}
}

func ready(status metav1.ConditionStatus, reason, message string) []metav1.Condition {
	return []metav1.Condition{{
		Type: v1alpha1.ReadyCondition, Status: status, Reason: reason, Message: message, ObservedGeneration: 1, LastTransitionTime: metav1.Now(),
	}}
}
