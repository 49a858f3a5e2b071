package compose

import (
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

func TestURLsThatDifferInTheirQueryAreTwoSources(t *testing.T) {
	address := func(url string) string {
		return addressOf(v1alpha1.SourceRef{RemoteURL: &v1alpha1.RemoteURL{URL: url}}, "fleet")
	}
	NewWithT(t).Expect(address("https://example.com/a.yaml?part=crds")).NotTo(Equal(address("https://example.com/a.yaml?part=operator")))
}

func TestAChartInTheClustersNamespaceIsNotShared(t *testing.T) {
	g := NewWithT(t)
	own, shared := v1alpha1.HelmChart{RepositoryURL: "gitrepository:///charts/app"}, v1alpha1.HelmChart{RepositoryURL: "gitrepository://flux/charts/app"}
	g.Expect(chartAddress(own, "canary")).NotTo(Equal(chartAddress(own, "production")))
	g.Expect(chartAddress(shared, "canary")).To(Equal(chartAddress(shared, "production")))
}
