package main

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestARowMeetsItsTargetsOnlyIfItMeetsEach(t *testing.T) {
	g := NewWithT(t)
	cells := func(figure, floor float64) []string {
		return row{name: "Drift", unit: milliseconds, figure: figure, floor: floor, targets: []target{timesFloor(5), atMost(20)}}.cells()
	}
	g.Expect(cells(10, 2)).To(Equal([]string{"Drift", "10.0 ms", "2.0 ms", "5.00x", "<= 5x, <= 20.0 ms", "met"}))
	g.Expect(cells(11, 2)).To(ContainElement("MISSED"))
	g.Expect(cells(21, 10)).To(ContainElement("MISSED"))
}

func TestStatistics(t *testing.T) {
	g := NewWithT(t)
	g.Expect(samples{9, 1, 2}.median()).To(Equal(2.0))
	g.Expect(samples{9, 1, 2, 4}.median()).To(Equal(3.0))
	g.Expect(samples{9, 1, 2, 4}.percentile(95)).To(Equal(9.0))
	g.Expect(samples{7}.percentile(95)).To(Equal(7.0))
}

func TestAnAddonHasExactlyTheSizeAskedFor(t *testing.T) {
	g := NewWithT(t)
	for _, size := range []int{1 + objectsPerApp, 100} {
		a, err := newAddon("sized", size)
		g.Expect(err).NotTo(HaveOccurred())
		distinct := map[string]bool{}
		for _, o := range a.all() {
			distinct[o.GetKind()+"/"+o.GetName()] = true
		}
		g.Expect(distinct).To(HaveLen(size))
	}
}
