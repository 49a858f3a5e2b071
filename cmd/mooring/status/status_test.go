package status

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

func TestWhichMessagesHaveOneCause(t *testing.T) {
	for _, c := range []struct {
		reason, east, west string
		causes             int
	}{
		{"the cluster's name is no difference", "cluster fleet/east is not ready: east is down", "cluster fleet/west is not ready: west is down", 1},
		{"nor its address", `Get "https://east.example.com/version": dial tcp 10.0.0.1:6443: refused`, `Get "https://w.example.com/version": dial tcp 10.0.7.21:443: refused`, 1},
		{"nor a revision", "applying revision 57631a303d9e25c5", "applying revision abcdefabcdefabc1", 1},
		{"nor a time", "kept until 2030-01-31T18:00:00Z", "kept until 2030-01-31T18:00:07Z", 1},
		{"another object is", "ConfigMap web/a1 is refused", "ConfigMap web/a2 is refused", 2},
		{"and another status code", "the server answered 401", "the server answered 503", 2},
		{"and another version", "chart 1.12.3 is missing", "chart 1.12.4 is missing", 2},
	} {
		t.Run(c.reason, func(t *testing.T) {
			NewWithT(t).Expect(Causes([]Delivery{
				{Cluster: "fleet/east", State: State{Message: c.east}}, {Cluster: "fleet/west", State: State{Message: c.west}},
			})).To(HaveLen(c.causes))
		})
	}
}

func TestBar(t *testing.T) {
	for want, stage := range map[string]v1alpha1.StageStatus{
		"[##########>>>>>.....]": {Clusters: 4, Updated: 2, Moving: 1},
		"[###################.]": {Clusters: 1000, Updated: 999},
		"[#>!~................]": {Clusters: 1000, Updated: 1, Moving: 1, Failed: 1, Skipped: 1},
		"[####################]": {Clusters: 2, Updated: 3},
		"[                    ]": {},
	} {
		NewWithT(t).Expect(bar(stage)).To(Equal(want))
	}
}

func TestALargeFleetFitsOnAScreen(t *testing.T) {
	g := NewWithT(t)
	conditions := func(status metav1.ConditionStatus, reason, message string, more ...string) []metav1.Condition {
		all := []metav1.Condition{{Type: v1alpha1.ReadyCondition, Status: status, Reason: reason, Message: message}}
		for _, kind := range more {
			all = append(all, metav1.Condition{Type: kind, Status: metav1.ConditionTrue})
		}
		return all
	}
	profile := &v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	profile.Status.Rollout.Stages = []v1alpha1.StageStatus{
		{Name: "canary", State: v1alpha1.StageHalted, Clusters: 2, Updated: 1, Failed: 1}, {State: v1alpha1.StagePending, Clusters: 998},
	}
	fleet := &Fleet{Profiles: []*v1alpha1.AnyProfile{profile}}
	for i := range 1000 {
		name := metav1.ObjectMeta{Namespace: "fleet", Name: fmt.Sprintf("c%03d", i)}
		cluster := &v1alpha1.WorkloadCluster{ObjectMeta: name}
		cluster.Status.Conditions = conditions(metav1.ConditionTrue, "Connected", "connected")
		summary := &v1alpha1.ClusterSummary{ObjectMeta: name, Spec: v1alpha1.ClusterSummarySpec{Profile: "web", Cluster: name.Name}}
		summary.Status.Conditions = conditions(metav1.ConditionFalse, "WaitingForTurn", "not its turn")
		if i == 999 {
			cluster.Status.Conditions = conditions(metav1.ConditionFalse, "Unreachable", "no answer")
			summary.Status.Conditions = conditions(metav1.ConditionFalse, "ApplyFailed", "refused", v1alpha1.StalledCondition)
		}
		fleet.Clusters, fleet.Summaries = append(fleet.Clusters, cluster), append(fleet.Summaries, summary)
	}

	text := fleet.Text(fleet.Report(), Style{})
	g.Expect(strings.Count(text, "\n")).To(BeNumerically("<", 25), text)
	g.Expect(text).To(MatchRegexp(`fleet/c999 +False .*no answer\n999 ready clusters not shown`))
	g.Expect(text).To(MatchRegexp(`web +canary +\[#{10}!{10}\] +1/2 +Halted.*\nweb +\(rest\) +\[\.{20}\] +0/998 +Pending`))
	g.Expect(text).To(ContainSubstring("ApplyFailed (stalled): web on fleet/c999\n  refused\n" +
		"WaitingForTurn: web on 999 clusters (fleet/c000, fleet/c001, fleet/c002 and 996 more)\n"))
	g.Expect(fleet.Text(fleet.Report(), Style{Wide: true})).To(MatchRegexp(`fleet/c500 +True`))
}
