//go:build e2e

package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("A staged rollout", func() {
	const stages = `stages: [{name: canary, clusterSelector: {matchLabels: {region: east}}, soakTime: 1s}, {name: rest, requireApproval: true}]`

	containerPatch := func(field, value string) string {
		return fmt.Sprintf(`patches: [{target: {kind: Deployment}, patch: '[{op: add, path: /spec/template/spec/containers/0/%s, value: %s}]'}]`, field, value)
	}

	It("takes a crashing change back from the canary, and moves a good one on once it is approved", func() {
		web := deliverWeb("staged")
		untouched := west.footprint(web.String())
		canary := read[appsv1.Deployment](east, web.String(), "web")
		thereAndBack := must(canary()).Generation + 2

		By("having the canary's new pod crash")
		web.setProfile(web.policyRefs(), containerPatch("args", "[crash]"), "rollout: {autoRollback: true, progressDeadline: 5s, "+stages+"}")
		Eventually(web.summary(east)).Should(haveCondition(v1alpha1.StalledCondition, "True "+v1alpha1.ReasonRolledBack))
		Eventually(canary).Should(And(beRolledOut(), HaveField("Generation", BeNumerically(">=", thereAndBack)),
			HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Args", ConsistOf("serve"))))))
		web.awaitGreetings(east, "hello")
		Expect(west.footprint(web.String())).To(Equal(untouched))

		By("sending a good change")
		web.setProfile(web.policyRefs(), containerPatch("env", "[{name: GREETING, value: mended}]"), "rollout: {"+stages+"}")
		Eventually(web.profile).Should(haveCondition(v1alpha1.StalledCondition, "True "+v1alpha1.ReasonApprovalRequired))
		web.awaitGreetings(east, "mended")
		Expect(west.footprint(web.String())).To(Equal(untouched))
		web.expectEnforced(west)

		management.mooring("approve", web.String())
		web.awaitGreetings(west, "mended")
		web.awaitReady()
	})
})
