//go:build release

package packaging

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/test/servers"
)

func filesOf(g *WithT, image v1.Image) map[string][]byte {
	files, flattened := map[string][]byte{}, mutate.Extract(image)
	defer func() { _ = flattened.Close() }()
	for archive := tar.NewReader(flattened); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		g.Expect(err).NotTo(HaveOccurred())
		if header.Typeflag == tar.TypeReg {
			g.Expect(header.Mode).To(BeElementOf(int64(0o644), int64(0o755)), "a user other than root must be able to read it")
			files[header.Name], err = io.ReadAll(archive)
			g.Expect(err).NotTo(HaveOccurred())
		}
	}
}

func expectSound(t *testing.T, image v1.Image, program, arch string) {
	g := NewWithT(t)
	g.Expect(validate.Image(image)).To(Succeed())
	g.Expect(image.ConfigFile()).To(And(
		HaveField("OS", "linux"), HaveField("Architecture", arch),
		HaveField("Config.User", "65532:65532"), HaveField("Config.Entrypoint", ConsistOf("/"+program))))

	files := filesOf(g, image)
	g.Expect(slices.Collect(maps.Keys(files))).To(ConsistOf(program, "LICENSE", "etc/ssl/certs/ca-certificates.crt"))
	g.Expect(x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"])).To(BeTrue())
	g.Expect(bytes.Contains(files[program], []byte(releaseVersion))).To(BeTrue(), "the version is not stamped in")
	binary, err := elf.NewFile(bytes.NewReader(files[program]))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(binary.Machine).To(Equal(map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[arch]))
	g.Expect(binary.ImportedLibraries()).To(BeEmpty())
	g.Expect(binary.Section(".interp")).To(BeNil())
}

func TestReleaseImagesAsArchives(t *testing.T) {
	g, dist := NewWithT(t), t.TempDir()
	g.Expect(tool(t, "../..", nil, "make", "images", "VERSION="+releaseVersion, "PLATFORMS=linux/"+runtime.GOARCH, "DIST="+dist)).Error().NotTo(HaveOccurred())
	for _, program := range []string{"mooring-hub", "mooring-agent"} {
		path := filepath.Join(dist, fmt.Sprintf("%s_%s_linux_%s.image.tar", program, releaseVersion, runtime.GOARCH))
		g.Expect(tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(path) })).
			To(ConsistOf(HaveField("RepoTags", ConsistOf("localhost/"+program+":"+releaseVersion))))
		image, err := tarball.ImageFromPath(path, nil)
		g.Expect(err).NotTo(HaveOccurred())
		expectSound(t, image, program, runtime.GOARCH)
	}
}

// Only the agent, as the hub takes minutes to compile for a second architecture.
func TestReleaseImagesPushed(t *testing.T) {
	g, docker, dist := NewWithT(t), t.TempDir(), t.TempDir()
	registry := servers.NewRegistry(servers.Options{Username: "builder", Password: "for-this-test"})
	t.Cleanup(registry.Close)
	push := func(password string) (string, error) {
		login := fmt.Appendf(nil, `{"auths": {%q: {"username": "builder", "password": %q}}}`, registry.Host(), password)
		g.Expect(os.WriteFile(filepath.Join(docker, "config.json"), login, 0o600)).To(Succeed())
		return tool(t, "../..", []string{"DOCKER_CONFIG=" + docker}, "go", "run", "./hack/release", "images",
			"-version", releaseVersion, "-out", dist, "-programs", "mooring-agent", "-registry", registry.Host()+"/platform")
	}

	_, err := push("wrong")
	g.Expect(err).To(MatchError(ContainSubstring("cannot push")))
	printed, err := push("for-this-test")
	g.Expect(err).NotTo(HaveOccurred())

	tag, err := name.NewTag(registry.Host() + "/platform/mooring-agent:" + releaseVersion)
	g.Expect(err).NotTo(HaveOccurred())
	login := remote.WithAuth(&authn.Basic{Username: "builder", Password: "for-this-test"})
	pushed, err := remote.Get(tag, login)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(printed).To(ContainSubstring(pushed.Digest.String()))
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := remote.Image(tag, login, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		g.Expect(err).NotTo(HaveOccurred())
		expectSound(t, image, "mooring-agent", arch)
	}
	g.Expect(push("for-this-test")).To(Equal(printed), "the same source gave another digest")
}
