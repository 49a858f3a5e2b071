//go:build e2e

package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("A tenant", func() {
	// The namespace of examples/tenant.yaml, on the hub and in the cluster.
	const shop = addOn("shop")

	asTeam := []string{"--as=member", "--as-group=shop", "--namespace=shop"}
	deliver := func(manifest string) {
		GinkgoHelper()
		source := management.kubectl("create", "configmap", "storefront", "--from-literal=all.yaml="+manifest, "--dry-run=client", "-o", "yaml")
		management.feed(source, append(asTeam, "replace")...)
	}

	It("runs its pods in a shared cluster, and gets no further than its account's rights", func() {
		By("registering the cluster a second time, for the team")
		management.kubectl("apply", "-f", "../../examples/tenant.yaml")
		DeferCleanup(func() {
			// The Profile needs its rights in order to withdraw.
			for _, object := range []string{"profile/storefront", "clusterprofile/shop-rights", "workloadcluster/east"} {
				management.kubectl("-n", shop.String(), "delete", object, "--ignore-not-found", "--timeout", patience.String())
			}
		})
		east.registerIn(shop.String(), "--agent-namespace", "shop-agent", "--label", "team=shop")
		Eventually(read[v1alpha1.ClusterProfile](management, "", "shop-rights")).Should(beReady())

		By("delivering as the team")
		profile := read[v1alpha1.Profile](management, shop.String(), "storefront")
		web := shop.file("web.yaml", "welcome")
		deliver(web)
		shop.awaitGreetings(east, "welcome")
		Eventually(profile).Should(beReady())
		shop.expectEnforced(east)
		Expect(west.names("namespaces")).NotTo(ContainElement("namespace/shop"))

		By("reaching into another namespace")
		deliver(web + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: storefront, namespace: default}}")
		Eventually(profile).Should(haveCondition(v1alpha1.StalledCondition, "True "+v1alpha1.ReasonForbidden))
		Expect(east.names("configmaps", "-n", "default")).To(ConsistOf(rootCA))
		shop.awaitGreetings(east, "welcome")
	})
})
