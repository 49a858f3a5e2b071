//go:build e2e

package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("A cluster", func() {
	It("gets neither changes nor repairs while it is paused, and then catches up", func() {
		web := deliverWeb("paused", "reloader: true")
		west.setPaused(true)
		DeferCleanup(west.setPaused, false)
		Eventually(west.registration).Should(haveCondition(v1alpha1.ReadyCondition, "False "+v1alpha1.ReasonPaused))

		west.kubectl("-n", web.String(), "delete", "service/web")
		web.greet("meanwhile")
		web.awaitGreetings(east, "meanwhile")
		Expect(web.configured(west)()).To(Equal("hello"))
		Expect(west.names("services", "-n", web.String())).To(BeEmpty())
		Eventually(web.profile).Should(haveCondition(v1alpha1.ReadyCondition, "False"))

		west.setPaused(false)
		web.awaitGreetings(west, "meanwhile")
		web.awaitReady()
		Expect(west.names("services", "-n", web.String())).To(ConsistOf("service/web"))
	})

	It("holds up no other while its node is frozen, and then catches up", func() {
		web := deliverWeb("frozen", "reloader: true")
		thaw := west.freeze()
		defer thaw()

		web.greet("meanwhile")
		web.awaitGreetings(east, "meanwhile")
		web.expectEnforced(east)
		Eventually(west.registration).Should(haveCondition(v1alpha1.ReadyCondition, "False"))

		thaw()
		web.awaitGreetings(west, "meanwhile")
		web.awaitReady()
		web.expectEnforced(west)
	})
})
