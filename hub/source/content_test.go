package source

import (
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/servers"
)

func TestUnder(t *testing.T) {
	g := NewWithT(t)
	whole := contentOf(texts{"app/a.yaml": "a", "app/sub/b.yaml": "b", "application/c.yaml": "c"})
	whole.Version, whole.Annotations = "v", texts{"k": "v"}
	for _, path := range []string{"app", "./app/", "/app"} {
		g.Expect(textsOf(must(whole.Under(path)))).To(Equal(texts{"a.yaml": "a", "sub/b.yaml": "b"}))
	}
	for _, root := range []string{"", ".", "./", "/"} {
		g.Expect(whole.Under(root)).To(BeIdenticalTo(whole))
	}
	g.Expect(textsOf(must(whole.Under("app/sub/b.yaml")))).To(Equal(texts{"b.yaml": "b"}))
	g.Expect(whole.Under("ap")).Error().To(MatchError(ErrMissing))
	g.Expect(whole.Under("app/../application")).Error().To(beInvalid(".."))

	app := must(whole.Under("app"))
	g.Expect(whole.Under("app")).To(BeIdenticalTo(app))
	g.Expect(app.Digest).To(Equal(contentOf(textsOf(app)).Digest))
	g.Expect(app).To(And(HaveField("Version", "v"), HaveField("Annotations", whole.Annotations)))
}

func TestUnpacked(t *testing.T) {
	g := NewWithT(t)
	inner := texts{"base/kustomization.yaml": "resources: []"}
	whole := contentOf(texts{"kustomize.tar.gz": string(servers.Archive(inner)), "text": "hello"})
	unpacked := must(whole.Unpacked("kustomize.tar.gz"))
	g.Expect(textsOf(unpacked)).To(Equal(inner))
	g.Expect(whole.Unpacked("kustomize.tar.gz")).To(BeIdenticalTo(unpacked))
	g.Expect(whole.Unpacked("text")).Error().To(beInvalid("not a tar archive"))
	g.Expect(whole.Unpacked("other")).Error().To(beInvalid("no key other"))
}

func TestDescribe(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Describe(v1alpha1.SourceRef{Kind: "ConfigMap", Name: "a"}, "fleet")).To(Equal("ConfigMap fleet/a"))
	g.Expect(Describe(v1alpha1.SourceRef{Kind: "Bucket", Namespace: "flux", Name: "a"}, "fleet")).To(Equal("Bucket flux/a"))
	for address, want := range (texts{
		"https://me:secret@example.com/a.yaml?token=secret#x": "https://example.com/a.yaml",
		"https://me:se/cr?et@example.com/a.yaml":              "https://example.com/a.yaml",
		"https://example.com:8443/app@1/a.yaml?u=a@b":         "https://example.com:8443/app@1/a.yaml",
		"https://[::1]:8443/a.yaml":                           "https://[::1]:8443/a.yaml",
		"oci://example.com:5000/team/app:v1":                  "oci://example.com:5000/team/app",
		"oci://example.com:5000/app":                          "oci://example.com:5000/app",
		"oci://me:secret@example.com/app:v1@sha256:abc":       "oci://example.com/app",
	}) {
		g.Expect(Describe(urlRef(address, nil), "")).To(Equal("URL " + want))
	}
	g.Expect(Describe(gitRef("git@example.com:team/repo.git", "main", nil), "")).To(Equal("Git example.com:team/repo.git"))
	g.Expect(Describe(gitRef("https://secret@example.com/repo", "v1", nil), "")).To(Equal("Git https://example.com/repo"))
}
