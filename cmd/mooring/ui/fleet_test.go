package ui

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

func TestAnEditOfAProfileVoidsItsVerdictsAlone(t *testing.T) {
	g, f := NewWithT(t), newFleet(Options{})
	for key, profile := range map[string]string{"edited": "web", "gone": "web", "other": "db"} {
		f.setSummary(key, &v1alpha1.ClusterSummary{
			Spec: v1alpha1.ClusterSummarySpec{Profile: profile},
			Status: v1alpha1.ClusterSummaryStatus{
				ProfileGeneration: 1, Conditions: []metav1.Condition{{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionTrue}},
			},
		})
	}
	f.setSummary("gone", nil)
	f.setProfile("web", &v1alpha1.AnyProfile{ObjectMeta: metav1.ObjectMeta{Name: "web", Generation: 2}})

	rows := f.board.rows[deliveryTable]
	g.Expect(rows).To(HaveLen(2))
	g.Expect(string(rows["edited"])).To(ContainSubstring(`"state":"progressing"`))
	g.Expect(string(rows["other"])).To(ContainSubstring(`"state":"ready"`))
}
