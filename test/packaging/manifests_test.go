package packaging

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/manifests"
	"mooring.dev/mooring/test/sandbox"
)

func TestManifests(t *testing.T) {
	s := newSite(t)
	s.step("mooring install refuses bad flags before it writes", site.testInstallRefusals)
	s.step("mooring install says why the hub does not come up", site.testInstallProgress)
	s.step("mooring install upgrades, and keeps the registry", site.testInstallAgain)
	s.step("kubectl installs the same objects", site.testSameObjects)
	s.step("an overlay renames both images", site.testOverlay)
	s.step("deleting everything, CRDs included, removes no add-on", site.testDeleteAll)
}

func (s site) testInstallRefusals() {
	for flag, complaint := range map[string]string{
		"--registry=https://example.com": "is not a registry",
		`--tag=v1"`:                      "is not an image tag",
		"--namespace=elsewhere":          "use the Helm chart",
	} {
		s.Expect(s.mooring("install", flag)).Error().To(MatchError(ContainSubstring(complaint)))
	}
	s.Expect(s.kubectl("get", "-o=name", "namespaces,crds")).NotTo(ContainSubstring("mooring"))
}

func (s site) testInstallProgress() {
	ctx, c := s.t.Context(), s.box.Management.Client
	s.Expect(s.mooring("install", "--registry=registry.example.com:5000/platform", "--tag=v1", "--timeout=0")).
		To(And(ContainSubstring("Applied Deployment mooring-hub"), Not(ContainSubstring("is ready"))))
	deployment, err := s.deployment(s.box.Management, manifests.HubName)
	s.Expect(err).NotTo(HaveOccurred())
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "hub-1", Labels: deployment.Spec.Template.Labels}, Spec: s.hubPod()}
	s.Expect(c.Create(ctx, pod)).To(Succeed())
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "hub", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "no such image"}},
	}}
	s.Expect(c.Status().Update(ctx, pod)).To(Succeed())

	printed, err := s.mooring("install", "--tag=v1", "--timeout=3s")

	s.Expect(err).To(MatchError(MatchRegexp("error: Deployment mooring-hub is not ready after 3s: .*pod hub-1 is in ImagePullBackOff: no such image")))
	s.Expect(strings.Count(printed, "Waiting for Deployment mooring-hub")).To(Equal(1))
}

func (s site) testInstallAgain() {
	s.Expect(s.box.Management.AutoAvailable()).To(Succeed())
	s.Expect(s.mooring("install", "--tag=v2+build")).To(ContainSubstring("The hub is ready"))
	s.expectImages("registry.example.com:5000/platform", "v2_build")
	s.box.Management.Exempt(sandbox.Deployment(home, manifests.HubName))
}

func (s site) testSameObjects() {
	s.must(s.mooring("install", "--registry=localhost", "--tag=devel", "--timeout=0"))
	state := func() string {
		return s.kubectl("get", "-k", s.path("manifests"), "-o=jsonpath={range .items[*]}{.metadata.labels}{.spec}{.rules}{.subjects}{end}")
	}
	byCLI := state()

	s.kubectl("delete", "-k", s.path("manifests"), "--selector=app.kubernetes.io/part-of=mooring")
	s.kubectl("delete", "crd", "--all")
	s.kubectl("apply", "--server-side", "-k", s.path("manifests"))

	withoutAddresses := func(text string) string { return regexp.MustCompile(`10\.96\.\d+\.\d+`).ReplaceAllString(text, "") }
	s.Expect(withoutAddresses(state())).To(Equal(withoutAddresses(byCLI)))
}

func (s site) testOverlay() {
	s.Expect(os.CopyFS(filepath.Join(s.dir, "manifests"), os.DirFS(s.path("manifests")))).To(Succeed())
	s.write("overlay/kustomization.yaml", `
resources: [../manifests]
images:
  - {name: localhost/mooring-hub, newName: example.com/mooring-hub, newTag: v3}
  - {name: localhost/mooring-agent, newName: example.com/mooring-agent, newTag: v3}`)
	s.kubectl("apply", "--server-side", "-k", "overlay")
	s.expectImages("example.com", "v3")
}

// The CRDs go while the hub still runs with all its rights, which is the worst order.
func (s site) testDeleteAll() {
	s.kubectl("wait", "--for=condition=Established", "crd", "--all")
	mark := s.box.Management.Audit.Mark()
	running := s.startHub()
	s.deliverAddOns()
	s.expectRepair()
	s.expectNothingForbidden(mark)

	s.kubectl("delete", "-f", s.path("manifests", "crds"), "--timeout=40s")
	s.kubectl("delete", "-f", s.path("manifests", "hub.yaml"))
	running.Stop()

	s.expectAddOns()
}
