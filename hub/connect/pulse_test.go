package connect

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestOnlyUnansweredRequestsMakeAClusterSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, p := NewWithT(t), &pulse{}
		silentAfter := func(wait time.Duration) bool { time.Sleep(wait); return p.silent() }
		g.Expect(silentAfter(time.Hour)).To(BeFalse(), "idle")
		slow, _ := p.await(), p.await()
		g.Expect(silentAfter(time.Second)).To(BeFalse())
		g.Expect(silentAfter(2 * time.Second)).To(BeTrue())
		slow()
		slow()
		g.Expect(silentAfter(7*time.Second)).To(BeFalse(), "known to be slow")
		g.Expect(silentAfter(2 * time.Second)).To(BeTrue())
	})
}
