package metrics

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

func series(t *testing.T, registry prometheus.Gatherer, name string) []*dto.Metric {
	families, err := registry.Gather()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for _, family := range families {
		if family.GetName() == name {
			return family.GetMetric()
		}
	}
	return nil
}

func TestKindsAreBoundedAndNoDriftIsLost(t *testing.T) {
	registry := prometheus.NewRegistry()
	meters := NewMeters(registry)
	for i := range 3 * maxKinds {
		meters.Drifted([]v1alpha1.Drift{{Object: v1alpha1.ObjectKey{Kind: fmt.Sprint("Kind", i)}, Outcome: v1alpha1.DriftRepaired}})
	}
	all, total := series(t, registry, "mooring_drift_total"), 0.0
	for _, one := range all {
		total += one.GetCounter().GetValue()
	}
	g := NewWithT(t)
	g.Expect(all).To(HaveLen(maxKinds + 1))
	g.Expect(total).To(BeEquivalentTo(3 * maxKinds))
}

func TestAClockThatIsAheadGivesNoNegativeRepairTime(t *testing.T) {
	registry := prometheus.NewRegistry()
	NewMeters(registry).Drifted([]v1alpha1.Drift{{DetectedAt: metav1.NewMicroTime(time.Now().Add(time.Hour)), RepairedAt: new(metav1.NowMicro())}})
	NewWithT(t).Expect(series(t, registry, "mooring_repair_duration_seconds")[0].GetHistogram()).To(And(
		HaveField("GetSampleCount()", BeEquivalentTo(1)), HaveField("GetSampleSum()", BeZero())))
}

func TestARolloutIsCountedOnceAndTimedOnlyIfItFinishes(t *testing.T) {
	registry := prometheus.NewRegistry()
	meters := NewMeters(registry)
	var rollout Rollout
	meters.RolloutReady(&rollout, "adopted")
	meters.RolloutStarted(&rollout, "undone")
	meters.RolloutReady(&rollout, "adopted")
	meters.RolloutStarted(&rollout, "new")
	meters.RolloutStarted(&rollout, "new")
	meters.RolloutReady(&rollout, "new")
	meters.RolloutReady(&rollout, "new")

	g := NewWithT(t)
	g.Expect(series(t, registry, "mooring_rollouts_started_total")[0].GetCounter().GetValue()).To(BeEquivalentTo(2))
	g.Expect(series(t, registry, "mooring_rollout_duration_seconds")[0].GetHistogram().GetSampleCount()).To(BeEquivalentTo(1))
}

func TestStates(t *testing.T) {
	notReady := func(reason string, more ...metav1.Condition) []metav1.Condition {
		return append(more, metav1.Condition{Type: v1alpha1.ReadyCondition, Status: metav1.ConditionFalse, Reason: reason})
	}
	stall := metav1.Condition{Type: v1alpha1.StalledCondition, Status: metav1.ConditionTrue}
	g := NewWithT(t)
	g.Expect(stateOf(nil)).To(Equal(progressing))
	g.Expect(stateOf(notReady(v1alpha1.ReasonUnhealthy))).To(Equal(progressing))
	g.Expect(stateOf(notReady(v1alpha1.ReasonPaused))).To(Equal(paused))
	g.Expect(stateOf(notReady(v1alpha1.ReasonConflict, stall))).To(Equal(stalled))
	g.Expect(stateOf(notReady(v1alpha1.ReasonUnreachable))).To(Equal(unreachable))
	g.Expect(stateOf(notReady(v1alpha1.ReasonClusterNotReady))).To(Equal(unreachable))
}

func TestStatusCodesFoldIntoFewLabels(t *testing.T) {
	labels := map[string]bool{codeLabel("<error>"): true}
	for code := range 1000 {
		labels[codeLabel(fmt.Sprint(code))] = true
	}
	NewWithT(t).Expect(labels).To(And(HaveLen(10), HaveKey("403"), HaveKey("5xx"), HaveKey("error")))
}
