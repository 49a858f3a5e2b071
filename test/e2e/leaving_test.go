//go:build e2e

package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

const (
	namespacedKinds = "deployments,replicasets,pods,services,configmaps,secrets,persistentvolumeclaims,serviceaccounts,roles,rolebindings,resourcesummaries"
	// Kubernetes puts these two into every namespace.
	defaultAccount = "serviceaccount/default"
	rootCA         = "configmap/kube-root-ca.crt"
)

var _ = Describe("Leaving", func() {
	It("withdraws a deleted profile, but for its namespace, CRD and claim and what is marked to stay", func() {
		web := newAddOn("withdrawn")
		web.setSource("hello", "web.yaml", "keepsakes.yaml")
		web.setProfile(web.policyRefs())
		web.awaitReady()
		records := []string{"resourcesummary.mooring.dev/withdrawn-0", "secret/mooring-render-withdrawn"}
		Expect(east.names(namespacedKinds, "-n", systemNamespace)).To(ContainElements(records))

		web.withdraw()
		for _, c := range workloads {
			// Listing notes fails if their CRD is gone.
			Eventually(c.names).WithArguments(namespacedKinds+",notes.withdrawn.example.com", "-n", web.String()).
				Should(ConsistOf("persistentvolumeclaim/data", "configmap/kept", defaultAccount, rootCA))
			Expect(c.names(namespacedKinds, "-n", systemNamespace)).NotTo(ContainElement(BeElementOf(records)))
		}
		Expect(management.names("clustersummaries", "-A")).To(BeEmpty())
	})

	It("takes only the agent from a deregistered cluster, whose add-ons are adopted when it returns", func() {
		web := deliverWeb("deregistered")
		before := footprints(web)
		Expect(west.names("clusterroles,clusterrolebindings")).To(ContainElement(HaveSuffix(v1alpha1.AgentName)))

		DeferCleanup(register, west)
		management.kubectl("-n", fleetNamespace, "delete", "workloadcluster", west.name, "--timeout", patience.String())
		Eventually(west.names).WithArguments(namespacedKinds, "-n", systemNamespace).
			Should(ConsistOf("resourcesummary.mooring.dev/deregistered-0", "secret/mooring-render-deregistered",
				"serviceaccount/mooring-manager", defaultAccount, rootCA))
		Expect(west.names("clusterroles,clusterrolebindings")).
			NotTo(ContainElement(And(ContainSubstring("mooring"), Not(HaveSuffix("binding.rbac.authorization.k8s.io/mooring-manager")))))
		Expect(west.names("crds")).To(ContainElements(HaveSuffix("/resourcesummaries.mooring.dev"), HaveSuffix("/debuggingconfigurations.mooring.dev")))
		Eventually(management.names).WithArguments("clustersummaries", "-A").Should(ConsistOf(HaveSuffix("deregistered--east")))
		web.awaitGreetings(west, "hello")

		register(west)
		web.expectAdopted(before)
	})
})
