package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/Masterminds/semver/v3"
	. "github.com/onsi/gomega"
)

func TestARegistryNeedsAHost(t *testing.T) {
	g, r := NewWithT(t), release{version: "v1.0.0+1"}
	g.Expect(r.tag("platform", "mooring-hub")).Error().To(HaveOccurred())
	g.Expect(run(t.Context(), []string{"images", "-registry=https://registry.invalid"})).To(MatchError(ContainSubstring("is not a registry")))
	g.Expect(r.tag("example.com/platform/", "mooring-hub")).To(HaveField("String()", "example.com/platform/mooring-hub:v1.0.0_1"))
}

func TestALinkSurvivesPacking(t *testing.T) {
	g, folder := NewWithT(t), t.TempDir()
	packed, err := pack("top", map[string]file{"bin/program": {data: []byte("code")}, "bin/alias": {linkTo: "program"}})
	g.Expect(err).NotTo(HaveOccurred())
	unpack := exec.CommandContext(t.Context(), "tar", "-xzf", "-", "-C", folder)
	unpack.Stdin = bytes.NewReader(packed)
	g.Expect(unpack.CombinedOutput()).To(BeEmpty())
	g.Expect(os.Readlink(filepath.Join(folder, "top/bin/alias"))).To(Equal("program"))
}

func TestEveryVersionGivesAChartVersion(t *testing.T) {
	g := NewWithT(t)
	g.Expect(chartVersion("v1.2.3")).To(Equal("1.2.3"))
	for _, version := range []string{"devel", "0123456", "1234567-dirty", "v1.2.3-4-gabcdef0-dirty", "v1.2", "a_b.01"} {
		g.Expect(semver.StrictNewVersion(chartVersion(version))).Error().NotTo(HaveOccurred(), version)
	}
}
