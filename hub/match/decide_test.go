package match_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/match"
)

// TestMain fixes the seed. -rapid.seed=0 picks a random one.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// hub plays the controller for one profile. A cluster matches while its label "zone" is among the selected.
type hub struct {
	profile   v1alpha1.ClusterProfile
	clusters  []v1alpha1.WorkloadCluster
	summaries map[string]v1alpha1.ClusterSummary
	now       time.Time
	withdrawn []string
}

func newHub(t *rapid.T) *hub {
	h := &hub{summaries: map[string]v1alpha1.ClusterSummary{}, now: time.Unix(1e9, 0)}
	h.profile.Name = "app"
	h.profile.Spec.WithdrawalDelay = &metav1.Duration{Duration: rapid.SampledFrom([]time.Duration{0, 30 * time.Second}).Draw(t, "delay")}
	h.clusters = make([]v1alpha1.WorkloadCluster, rapid.IntRange(1, 9).Draw(t, "clusters"))
	for i := range h.clusters {
		name := fmt.Sprint(i)
		h.clusters[i].ObjectMeta = metav1.ObjectMeta{Namespace: "fleet", Name: name, Labels: map[string]string{"zone": name}}
	}
	return h
}

func (h *hub) selectZones(t *rapid.T) (selected []string) {
	for _, cluster := range h.clusters {
		if rapid.Bool().Draw(t, "selected") {
			selected = append(selected, cluster.Name)
		}
	}
	h.profile.Spec.ClusterSelector.MatchExpressions = []metav1.LabelSelectorRequirement{
		{Key: "zone", Operator: metav1.LabelSelectorOpIn, Values: append([]string{"unused"}, selected...)},
	}
	return selected
}

// settle decides until nothing is left to write. Any pass may be cut short after any write.
func (h *hub) settle(t *rapid.T) match.Decision {
	g := NewWithT(t)
	targeting, err := match.TargetingOf(&h.profile)
	g.Expect(err).NotTo(HaveOccurred())
	for range 4 * len(h.clusters) {
		var summaries []v1alpha1.ClusterSummary
		for _, name := range h.delivered() {
			summaries = append(summaries, h.summaries[name])
		}
		d := match.Decide(&h.profile, targeting, h.clusters, summaries, h.now)
		g.Expect(d.Drop).To(BeEmpty())
		slices.SortFunc(d.Create, func(a, b *v1alpha1.ClusterSummary) int { return strings.Compare(a.Name, b.Name) })
		writes := slices.Concat(d.Leave, d.Update, d.Create, d.Order)
		if len(writes) == 0 {
			return d
		}
		for _, summary := range writes[:rapid.IntRange(1, len(writes)).Draw(t, "writes")] {
			name := summary.Spec.Cluster
			if h.summaries[name] = *summary; summary.Spec.Withdrawal != nil && summary.Spec.Withdrawal.Ordered {
				h.withdrawn = append(h.withdrawn, name)
				delete(h.summaries, name)
			}
		}
	}
	t.Fatal("the decisions do not come to an end")
	return match.Decision{}
}

func (h *hub) delivered() []string { return slices.Sorted(maps.Keys(h.summaries)) }

func (h *hub) awaited() (revisions []string) {
	for _, summary := range h.summaries {
		if revision := match.AwaitedApproval(&h.profile, summary.Spec.Withdrawal); revision != "" {
			revisions = append(revisions, revision)
		}
	}
	return slices.Compact(revisions)
}

func TestEditsWithdrawAfterTheDelayAndAreHeldExactlyWhenMassive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, h := NewWithT(t), newHub(t)
		delay := h.profile.Spec.WithdrawalDelay.Duration
		for range rapid.IntRange(2, 6).Draw(t, "edits") {
			before := h.delivered()
			selected := h.selectZones(t)
			leaving := slices.DeleteFunc(slices.Clone(before), func(name string) bool { return slices.Contains(selected, name) })
			h.withdrawn, h.profile.Annotations = nil, nil

			if d := h.settle(t); delay > 0 && len(leaving) > 0 {
				g.Expect(h.withdrawn).To(BeEmpty())
				g.Expect(d.Again).To(BeTemporally("==", h.now.Add(delay)))
			}
			h.now = h.now.Add(delay)
			h.settle(t)
			if len(before) >= 3 && len(leaving)*2 > len(before) {
				g.Expect(h.withdrawn).To(BeEmpty())
				g.Expect(h.awaited()).To(HaveLen(1))
				h.profile.Annotations = map[string]string{v1alpha1.ApproveAnnotation: h.awaited()[0]}
			}
			g.Expect(h.settle(t).Matched).To(HaveLen(len(selected)))
			g.Expect(h.withdrawn).To(ConsistOf(leaving))
			g.Expect(h.delivered()).To(ConsistOf(selected))
		}
	})
}

func TestSlipsThatAreUndoneInTimeWithdrawNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, h := NewWithT(t), newHub(t)
		h.profile.Spec.WithdrawalDelay.Duration = 30 * time.Second
		selected := h.selectZones(t)
		h.settle(t)
		original := h.profile.Spec.ClusterSelector
		for range rapid.IntRange(1, 4).Draw(t, "slips") {
			h.selectZones(t)
			h.settle(t)
			h.now = h.now.Add(7 * time.Second)
		}
		h.profile.Spec.ClusterSelector = original
		h.settle(t)
		h.now = h.now.Add(time.Hour)
		h.settle(t)
		g.Expect(h.delivered()).To(ContainElements(selected))
		g.Expect(h.withdrawn).NotTo(ContainElement(BeElementOf(selected)))
	})
}

func TestRelabellingAndDeletingAreNeverHeld(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, h := NewWithT(t), newHub(t)
		h.selectZones(t)
		h.settle(t)
		if rapid.Bool().Draw(t, "deleted") {
			h.selectZones(t)
			h.settle(t)
			h.profile.DeletionTimestamp = &metav1.Time{Time: h.now}
		} else {
			for i := range h.clusters {
				h.clusters[i].Labels = nil
			}
			h.settle(t)
			h.now = h.now.Add(h.profile.Spec.WithdrawalDelay.Duration)
		}
		h.settle(t)
		g.Expect(h.delivered()).To(BeEmpty())
	})
}
