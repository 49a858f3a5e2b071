package integration

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

// windowIn returns an activeWindow of four hours that opens that many hours from now, by a clock that is far from UTC.
func windowIn(hours int) string {
	hour := time.Now().UTC().Hour() + 9 + 24 + hours
	return fmt.Sprintf(`{activeWindow: {from: "0 %d * * *", to: "0 %d * * *", timeZone: Asia/Tokyo}}`, hour%24, (hour+4)%24)
}

var _ = Describe("A change that must wait", func() {
	var w *world
	var p *profile
	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		p = w.deliver(ctx, "app", []string{configMap("app", "1")})
		p.awaitWatched(ctx)
	})

	DescribeTable("waits for the window, while repair goes on", func(ctx context.Context, owner string) {
		setWindow := func(window string) {
			if owner == "cluster" {
				w.registered("one").patch(ctx, `{spec: `+window+`}`)
			} else {
				p.amendSpec(ctx, "%s", window)
			}
		}
		setWindow(`{activeWindow: {from: "never", to: "0 0 * * *"}}`)
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonInvalidWindow, owner))
		setWindow(windowIn(3))
		p.awaitReady(ctx)
		p.redeclare(ctx, configMap("app", "2"))
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonOutsideWindow, owner, "+09:00"))
		w.proveEnforced(ctx, configMap("app", "1"))
		setWindow(windowIn(-1))
		Eventually(ctx, w.keyOf("app")).Should(Equal("2"))
	}, Entry("of its cluster", "cluster"), Entry("of its profile", "profile"))

	It("withdraws nothing outside the window", func(ctx context.Context) {
		w.registered("one").patch(ctx, `{spec: {activeWindow: {from: "never", to: "0 0 * * *"}}}`)
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonInvalidWindow))
		w.registered("one").patch(ctx, `{spec: `+windowIn(3)+`}`)
		p.delete(ctx)
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonOutsideWindow, "withdrawing"))
		w.proveEnforced(ctx, configMap("app", "1"))
		w.registered("one").patch(ctx, `{spec: {activeWindow: null}}`)
		p.awaitGone(ctx)
	})

	It("writes nothing for a paused profile, which then catches up", func(ctx context.Context) {
		other := w.deliver(ctx, "other", []string{configMap("other", "1")})
		other.awaitWatched(ctx)
		p.amendSpec(ctx, `{paused: true}`)
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonPaused))
		w.live(configMap("app", "")).patch(ctx, "intruder", `{data: {key: tampered}}`)
		p.redeclare(ctx, configMap("app", "2"))
		other.redeclare(ctx, configMap("other", "2"))
		Eventually(ctx, w.keyOf("other")).Should(Equal("2"))
		Consistently(ctx, w.keyOf("app")).Should(Equal("tampered"))
		p.amendSpec(ctx, `{paused: false}`)
		Eventually(ctx, w.keyOf("app")).Should(Equal("2"))
	})
})
