package integration

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

const mirroredAgentImage = "mirror.example.com/agent:1"

// mirrorAgentImage has a webhook rewrite the image of each Deployment in the agent's namespace.
func (w *world) mirrorAgentImage(ctx context.Context) {
	GinkgoHelper()
	probe := with(deployment("probe", "probe:1"), "$NS-one", "metadata", "namespace")
	admitThrough(ctx, w, "deployments", probe, func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
		return admissionv1.AdmissionResponse{
			Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: fmt.Appendf(nil, `[{"op": "replace", "path": "%s/image", "value": %q}]`, mainContainer, mirroredAgentImage),
		}
	})
}

var _ = Describe("What the hub pushes", func() {
	It("keeps the namespace's pod security label when a profile declares that namespace", func(ctx context.Context) {
		w := oneCluster(ctx)
		declared := with(namespace("$NS-one"), "platform", "metadata", "labels", "team")

		w.deliver(ctx, "app", []string{declared}).awaitReady(ctx)

		Expect(w.live(declared).get(ctx)).To(And(
			haveAt("platform", "metadata", "labels", "team"), haveAt("restricted", "metadata", "labels", "pod-security.kubernetes.io/enforce")))
	})

	It("is not applied again because admission rewrote it, but is when someone edits it", func(ctx context.Context) {
		w := oneCluster(ctx)
		w.deliver(ctx, "app", []string{configMap("settings", "declared")}).awaitWatched(ctx)
		w.mirrorAgentImage(ctx)
		pushed := w.live(pushedDeployment)
		pushed.delete(ctx)
		Eventually(ctx, pushed.get).Should(haveAt(mirroredAgentImage, "spec", "template", "spec", "containers", "0", "image"))
		Eventually(ctx, pushed.get).Should(haveAt(1, "status", "availableReplicas"))
		stopHub()
		mark := w.cluster.Audit.Mark()
		requests := func() (audit.Requests, error) {
			all, err := w.cluster.Audit.Since(mark)
			return all.By(sandbox.HubUser).Where(func(r audit.Request) bool {
				return r.Resource == "deployments" && r.Namespace == w.agentNamespace("one") && r.Name == v1alpha1.AgentName
			}), err
		}

		startHub()
		Eventually(ctx, requests).Should(ContainElement(HaveField("Verb", "get")))
		pushed.patch(ctx, "intruder", `[{op: replace, path: /spec/template/spec/containers/0/args, value: [--namespace=other]}]`)

		Eventually(ctx, pushed.get).Should(haveAt(w.expand("--namespace=$NS-one"), "spec", "template", "spec", "containers", "0", "args", "0"))
		Eventually(ctx, requests).Should(WithTransform(audit.Requests.Writes, HaveLen(1)))
		Consistently(ctx, requests).Should(WithTransform(audit.Requests.Writes, HaveLen(1)))
	})
})
