//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The steps are those of docs/operations.md.
var _ = Describe("A backup", func() {
	It("lets a new management cluster adopt every add-on as it stands", func() {
		web, shop := deliverWeb("restored"), newAddOn("restored-chart")
		shop.setProfile(shop.helmCharts("open"))
		shop.awaitReady()
		webBefore, shopBefore := footprints(web), footprints(shop)

		By("backing up")
		values := filepath.Join(scratch, "values.yaml")
		Expect(os.WriteFile(values, []byte(management.helm("get", "values", "mooring", "--namespace", systemNamespace, "-o", "yaml")), 0o600)).To(Succeed())
		backups := []string{
			management.kubectl("get", "secrets,configmaps", "-n", fleetNamespace, "--field-selector", "metadata.name!=kube-root-ca.crt", "-o", "yaml"),
			management.kubectl("get", "workloadclusters", "-A", "-o", "yaml"),
			management.kubectl("get", "clusterprofiles.mooring.dev,profiles.mooring.dev", "-A", "-o", "yaml"),
		}

		By("uninstalling the hub, and losing its cluster")
		management.helm("uninstall", "mooring", "--namespace", systemNamespace)
		Eventually(management.names).WithArguments("pods", "-n", systemNamespace).Should(BeEmpty())
		Expect(management.names("clusterprofiles")).To(HaveLen(2))
		management.destroy()

		By("restoring into a new one")
		management.create()
		installHub("--values", values)
		management.feed(strings.Join(backups, "\n---\n"), "create")
		web.expectAdopted(webBefore)
		shop.awaitReady()
		Expect(footprints(shop)).To(Equal(shopBefore), "its password and its hook Job too")
	})
})
