//go:build e2e

package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("Delivery", func() {
	It("rolls out YAML, and is Ready only once the pods serve", func() {
		web := deliverWeb("yaml")
		for _, c := range workloads {
			Expect(read[appsv1.Deployment](c, web.String(), "web")()).To(beRolledOut())
			web.awaitGreetings(c, "hello")
		}
		Expect(management.mooring("status", web.String())).To(And(ContainSubstring("fleet/east"), ContainSubstring("fleet/west")))
	})

	It("rolls out a Kustomize build with each cluster's values", func() {
		web := newAddOn("kustomize")
		web.setSource("replaced", "kustomization.yaml", "web.yaml")
		web.setProfile(`kustomizationRefs: [{kind: ConfigMap, namespace: fleet, name: kustomize,
  values: {Region: "{{ .Cluster.metadata.labels.region }}"}}]`)
		web.awaitReady()
		for _, c := range workloads {
			web.awaitGreetings(c, "kustomized in "+c.name, "kustomized in "+c.name)
		}
	})

	It("installs and upgrades a Helm chart, and awaits its hook Job each time", func() {
		shop := newAddOn("helm")
		for _, step := range []struct{ greeting, hook string }{{"open", "smoke-1"}, {"sale", "smoke-2"}} {
			shop.setProfile(shop.helmCharts(step.greeting))
			shop.awaitReady()
			for _, c := range workloads {
				Expect(read[batchv1.Job](c, shop.String(), step.hook)()).To(HaveField("Status.Succeeded", BeEquivalentTo(1)))
				shop.awaitGreetings(c, step.greeting)
			}
		}
		Expect(east.helm("history", "shop", "--namespace", shop.String(), "-o", "json")).
			To(MatchRegexp(`^\[{"revision":1,[^}]*"superseded"[^}]*},{"revision":2,[^}]*"deployed"[^}]*}]$`))
	})

	It("rolls the pods when the reloader sees their configuration change", func() {
		web := deliverWeb("reloader", "reloader: true")
		web.greet("reloaded")
		for _, c := range workloads {
			web.awaitGreetings(c, "reloaded") // A pod reads it only as it starts.
		}
		web.awaitReady()
	})
})

var _ = Describe("The agent", func() {
	It("runs as a pod that may watch the delivered kinds, and change none", func() {
		const account = "system:serviceaccount:" + systemNamespace + ":" + v1alpha1.AgentName
		Eventually(func() bool { return east.may(account, "watch deployments -A") }).Should(BeFalse())

		deliverWeb("rights")
		for _, c := range workloads {
			Expect(c.pods(systemNamespace)).To(ConsistOf(HaveField("Spec.ServiceAccountName", v1alpha1.AgentName)))
			Eventually(c.registration).Should(haveCondition(v1alpha1.AgentReportingCondition, "True"))
		}
		Expect(east.may(account, "watch deployments -A")).To(BeTrue())
		for _, action := range []string{"patch deployments -A", "delete configmaps -A", "list secrets -A", "get secrets -n " + systemNamespace} {
			Expect(east.may(account, action)).To(BeFalse(), action)
		}
	})
})
