//go:build release

package packaging

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"
)

const (
	releaseVersion = "v1.2.3-test.1"
	native         = runtime.GOOS + "/" + runtime.GOARCH
)

// tool runs a command in a folder, with the developer's environment and the additions.
func tool(t *testing.T, dir string, env []string, args ...string) (string, error) {
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	command.Dir, command.Env = dir, append(os.Environ(), env...)
	return output(command)
}

// mainJob runs the installed hub under its own rights.
func (s site) mainJob() {
	s.kubectl("wait", "--for=condition=Established", "crd", "--all")
	mark := s.box.Management.Audit.Mark()
	s.startHub()
	s.deliverAddOns()
	s.expectRepair()
	s.withdrawAddOns()
	s.expectNothingForbidden(mark)
}

func TestReleaseArchiveDoesTheMainJob(t *testing.T) {
	g, dist, elsewhere := NewWithT(t), t.TempDir(), t.TempDir()
	g.Expect(tool(t, "../..", nil, "make", "dist", "VERSION="+releaseVersion, "PLATFORMS="+native, "DIST="+dist)).Error().NotTo(HaveOccurred())
	name, chart := fmt.Sprintf("mooring_%s_%s_%s", releaseVersion, runtime.GOOS, runtime.GOARCH), "mooring-1.2.3-test.1.tgz"
	var sums string
	for _, archive := range []string{chart, name + ".tar.gz"} {
		data, err := os.ReadFile(filepath.Join(dist, archive))
		g.Expect(err).NotTo(HaveOccurred())
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256(data), archive)
	}
	g.Expect(os.ReadFile(filepath.Join(dist, "SHA256SUMS"))).To(BeEquivalentTo(sums))
	g.Expect(tool(t, elsewhere, nil, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))).To(BeEmpty())
	unpacked := filepath.Join(elsewhere, name)

	t.Setenv("MOORING_BIN_DIR", filepath.Join(unpacked, "bin"))
	s := newSite(t)
	t.Chdir(elsewhere)

	s.Expect(s.mooring("version")).To(Equal("mooring " + releaseVersion + "\n"))
	s.Expect(tool(t, elsewhere, nil, s.box.Kubectl(), "kustomize", filepath.Join(unpacked, "manifests"))).To(And(
		ContainSubstring("localhost/mooring-hub:"+releaseVersion), ContainSubstring("localhost/mooring-agent:"+releaseVersion)))
	s.Expect(s.helm("template", filepath.Join(dist, chart))).To(Equal(s.helm("template", filepath.Join(unpacked, "charts", "mooring"))))
	s.helm("install", "mooring", filepath.Join(dist, chart), "--create-namespace")
	s.expectImages("localhost", releaseVersion)
	s.mainJob()
}

// A clone holds what is committed, so this also catches a file that was left out of Git.
func TestReleaseFromACloneDoesTheMainJob(t *testing.T) {
	g, clone, bin := NewWithT(t), t.TempDir(), t.TempDir()
	root, err := filepath.Abs("../..")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(tool(t, clone, nil, "git", "clone", "--quiet", "--depth=1", "file://"+root, ".")).Error().NotTo(HaveOccurred())
	g.Expect(tool(t, clone, []string{"GOBIN=" + bin}, "go", "install", "./cmd/...")).Error().NotTo(HaveOccurred())
	g.Expect(os.RemoveAll(clone)).To(Succeed())

	t.Setenv("MOORING_BIN_DIR", bin)
	s := newSite(t)
	t.Chdir(bin)

	s.must(s.mooring("install", "--timeout=0"))
	s.mainJob()
}
