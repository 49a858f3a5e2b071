package report

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

func TestPace(t *testing.T) {
	arrived := time.Unix(100, 0)
	written := arrived.Add(time.Second)
	status := func(generation int64, unhealthy ...string) v1alpha1.ResourceSummaryStatus {
		s := v1alpha1.ResourceSummaryStatus{ObservedGeneration: generation}
		for _, name := range unhealthy {
			s.Unhealthy = append(s.Unhealthy, v1alpha1.HealthNotice{Object: v1alpha1.ObjectKey{Name: name}})
		}
		return s
	}
	for reason, c := range map[string]struct {
		previous, next v1alpha1.ResourceSummaryStatus
		intent         bool
		want           time.Time
	}{
		"an object that fails is reported at once, even in a rollout": {status(2), status(2, "a"), true, arrived},
		"the step that makes all healthy is not delayed":              {status(2, "a"), status(2), false, arrived},
		"a healthy generation is acknowledged at once":                {status(1), status(2), false, arrived},
		"a generation that is still rolling out may yet get healthy":  {status(1), status(2, "a"), false, arrived.Add(progressDelay)},
		"mere progress is spaced":                                     {status(2, "a", "b"), status(2, "a"), false, written.Add(progressDelay)},
		"intent is soon replaced":                                     {status(1), status(2), true, arrived.Add(intentDelay)},
	} {
		t.Run(reason, func(t *testing.T) {
			pace := Pace{Previous: c.previous, HasIntent: c.intent, Arrived: arrived, Written: written}
			NewWithT(t).Expect(pace.Due(&c.next)).To(Equal(c.want))
		})
	}
}

func TestPaceOfNotices(t *testing.T) {
	arrived := time.Unix(100, 0)
	written, detected := arrived.Add(time.Second), arrived.Add(2*time.Second)
	status := func(notices int) (s v1alpha1.ResourceSummaryStatus) {
		for i := range notices {
			at := metav1.NewMicroTime(detected.Add(time.Minute))
			s.Drifted = append(s.Drifted, v1alpha1.DriftNotice{Object: v1alpha1.ObjectKey{Name: fmt.Sprint(i)}, DetectedAt: at})
		}
		return s
	}
	for reason, c := range map[string]struct {
		previous, next int
		direct         bool
		want           time.Time
	}{
		"a first notice is written at once, even in a rollout":              {0, 1, false, arrived},
		"the next waits a little while the hub is busy":                     {1, 2, false, written.Add(burstDelay)},
		"however large a burst, the wait is bounded":                        {60, 61, false, written.Add(progressDelay)},
		"what the hub has heard waits, but newer notices do not put it off": {0, 3, true, detected.Add(repairDelay)},
	} {
		t.Run(reason, func(t *testing.T) {
			pace := Pace{Previous: status(c.previous), HasIntent: true, Direct: c.direct, Arrived: arrived, Written: written, Noticed: detected}
			NewWithT(t).Expect(pace.Due(new(status(c.next)))).To(Equal(c.want))
		})
	}
}
