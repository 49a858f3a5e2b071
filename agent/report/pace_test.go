package report

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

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
