package integration

import (
	"context"
	"io/fs"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/hub/render"
)

const examplesFolder = "../../examples"

func exampleObjects(name string) (objects []*unstructured.Unstructured) {
	GinkgoHelper()
	data, err := fs.ReadFile(os.DirFS(examplesFolder), name)
	Expect(err).NotTo(HaveOccurred())
	documents, err := new(render.Decoder).Decode(name, data)
	Expect(err).NotTo(HaveOccurred())
	Expect(documents).NotTo(BeEmpty())
	for _, document := range documents {
		objects = append(objects, &unstructured.Unstructured{Object: document.Content})
	}
	return objects
}

var _ = Describe("The examples", func() {
	// A dry run, so that the hub never sees them and fetches nothing from their addresses.
	It("are all accepted by a strict API server", func(ctx context.Context) {
		top, err := fs.Glob(os.DirFS(examplesFolder), "*.yaml")
		Expect(top, err).NotTo(BeEmpty())
		nested, err := fs.Glob(os.DirFS(examplesFolder), "*/*.yaml")
		Expect(nested, err).NotTo(BeEmpty())
		for _, name := range append(top, nested...) {
			for _, object := range exampleObjects(name) {
				if object.GetNamespace() != "" {
					Expect(box.Management.EnsureNamespace(ctx, object.GetNamespace())).To(Succeed())
				}
				err := box.Management.Client.Create(ctx, object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict))
				if object.GetKind() == "Namespace" {
					err = client.IgnoreAlreadyExists(err)
				}
				Expect(err).NotTo(HaveOccurred(), name)
			}
		}
	})
})

var _ = DescribeTable("A profile that asks for what Mooring lacks is refused, though its client does not validate", func(ctx context.Context, spec, complaint string) {
	object := decode(`{apiVersion: mooring.dev/v1alpha1, kind: ClusterProfile, metadata: {name: lacking}, spec: {` + spec + `}}`)
	Expect(box.Management.Client.Create(ctx, object, client.DryRunAll, client.FieldValidation(metav1.FieldValidationIgnore))).To(MatchError(ContainSubstring(complaint)))
},
	Entry("setRefs", `setRefs: [prod]`, "no cluster sets"),
	Entry("jobCheck", `validateHealths: [{name: a, version: v1, kind: Pod, jobCheck: {jobRef: {kind: ConfigMap, name: a}}}]`, "cannot run a Job"),
	Entry("jobCheck without a kind", `preDeployChecks: [{name: a, featureID: Helm, jobCheck: {}}]`, "preDeployChecks[0]"),
	Entry("metricSource", `preDeleteChecks: [{name: a, version: v1, kind: Pod, metricSource: {url: "http://127.0.0.1"}}]`, "cannot query metrics"),
	Entry("metricQueries", `postDeleteChecks: [{name: a, version: v1, kind: Pod, metricQueries: [{name: a, query: up}]}]`, "cannot query metrics"),
	Entry("signatureVerification", `helmCharts: [{repositoryURL: "oci://127.0.0.1", chartName: a, chartVersion: 1.0.0, releaseName: a, releaseNamespace: a,
  signatureVerification: {provider: PublicKey}}]`, "cannot verify cosign"),
	Entry("a kustomization that is a template as a whole", `kustomizationRefs: [{git: {url: "http://127.0.0.1/a", template: true}}]`, "template is for policyRefs"),
)
