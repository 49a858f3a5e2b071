package controller

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/problem"
)

func TestAFetchIsShownOnlyOnceItDragsOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		p := &pairing{memory: &memory{}, summary: &v1alpha1.ClusterSummary{}, profile: &v1alpha1.ClusterProfile{}}
		fetching := &delivery.Outcome{Problem: problem.Wait(v1alpha1.ReasonFetching, "")}
		for range 2 {
			again, postponed := p.postpones(fetching)
			g.Expect(postponed).To(BeTrue())
			g.Expect(time.Until(again)).To(Equal(fetchPatience))

			time.Sleep(fetchPatience)
			_, postponed = p.postpones(fetching)
			g.Expect(postponed).To(BeFalse())

			p.postpones(&delivery.Outcome{})
		}
	})
}
