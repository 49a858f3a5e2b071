//go:build browser

package browser

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

// The page stays open throughout, and all that it shows was written by a real hub.
func TestWithHub(t *testing.T) {
	r, ctx := newRig(t, sandbox.Options{Clusters: 1, AutoAvailable: true}), t.Context()
	east := r.Clusters[0]
	p := r.open(t, r.serve(t, r.admin()).Address)
	p.sees("#view", "No clusters yet")

	example, err := os.ReadFile(filepath.Join(r.Root(), "examples", "hello.yaml"))
	p.Expect(err).NotTo(HaveOccurred())
	p.Expect(r.StartHub(ctx)).Error().NotTo(HaveOccurred())
	p.Expect(r.Register(ctx, east, sandbox.Registration{Namespace: "fleet", Name: "east", Labels: map[string]string{"env": "demo"}})).Error().NotTo(HaveOccurred())
	p.Expect(r.Management.Apply(ctx, example)).Error().NotTo(HaveOccurred())
	p.sees(cell("fleet", "east", "hello"), "Ready")

	p.click(cell("fleet", "east", "hello"))
	p.seesAll("#detail section:last-child .object", ConsistOf("Namespace hello", "ConfigMap hello/page", "Service hello/web", "Deployment hello/web"))

	p.Expect(east.AwaitAgent(ctx, v1alpha1.DefaultNamespace)).To(Succeed())
	merge := func(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }
	page := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "hello", Name: "page"}}
	p.Expect(east.Client.Patch(ctx, page, merge(`{"data":{"index.html":"Edited"}}`), client.FieldOwner("kubectl-edit"))).To(Succeed())
	p.sees("#detail", "ConfigMap hello/page modified by kubectl-edit", "Repaired in")

	p.Expect(east.MarkUnavailable(ctx, sandbox.Deployment("hello", "web"))).To(Succeed())
	p.sees(cell("fleet", "east", "hello"), "Failed")
	p.sees("#detail section:last-child li", "Deployment hello/web", "Progressing")
	p.screenshot("detail")
	p.Expect(east.MarkAvailable(ctx, sandbox.Deployment("hello", "web"))).To(Succeed())
	p.sees(cell("fleet", "east", "hello"), "Ready")

	profile := &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: "hello"}}
	p.Expect(r.Management.Client.Patch(ctx, profile, merge(`{"spec":{"rollout":{"stages":[{"name":"all","requireApproval":true}]}}}`))).To(Succeed())
	p.Expect(r.Management.Apply(ctx, []byte(strings.ReplaceAll(string(example), "Hello from", "Greetings from")))).Error().NotTo(HaveOccurred())
	p.sees(".cause.held", "Approval required", "Profile hello")
	p.click(`#tabs a[href*=rollouts]`)
	p.sees("#view .stage", "Awaiting approval", "0 of 1", "mooring approve hello ")
	p.screenshot("approval")

	line, err := p.element("#view .command").Text()
	p.Expect(err).NotTo(HaveOccurred())
	cli, err := r.Binary(ctx, sandbox.CLIBinary)
	p.Expect(err).NotTo(HaveOccurred())
	output, err := exec.CommandContext(ctx, cli, append(strings.Fields(line)[1:], "--kubeconfig", r.admin())...).CombinedOutput()
	p.Expect(err).NotTo(HaveOccurred(), "%s", output)
	p.sees("#view .stage", "Complete", "1 of 1")
}
