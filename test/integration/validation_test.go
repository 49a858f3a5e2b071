package integration

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var _ = Describe("The CRDs", func() {
	admit := func(ctx context.Context, kind, name, spec string) (*unstructured.Unstructured, error) {
		object := decode(fmt.Sprintf(`{apiVersion: mooring.dev/v1alpha1, kind: %s, metadata: {name: %s, namespace: default}, spec: %s}`, kind, name, spec))
		return object, box.Management.Client.Create(ctx, object, client.DryRunAll)
	}

	It("give a profile its defaults", func(ctx context.Context) {
		Expect(admit(ctx, "ClusterProfile", "p", `{policyRefs: [{kind: ConfigMap, name: a}]}`)).To(And(
			haveAt("ContinuousWithDriftDetection", "spec", "syncMode"),
			haveAt("WithdrawPolicies", "spec", "stopMatchingBehavior"),
			haveAt("30s", "spec", "withdrawalDelay"),
			haveAt(100, "spec", "tier"),
			haveAt(100, "spec", "policyRefs", "0", "tier"),
		))
	})

	It("give a cluster its defaults", func(ctx context.Context) {
		Expect(admit(ctx, "WorkloadCluster", "c", `{kubeconfigRef: {name: a}}`)).To(And(
			haveAt("value", "spec", "kubeconfigRef", "key"),
			haveAt("InCluster", "spec", "agent", "placement"),
			haveAt("mooring-system", "spec", "agent", "namespace"),
		))
	})

	DescribeTable("refuse", func(ctx context.Context, kind, name, spec, complaint string) {
		_, err := admit(ctx, kind, name, spec)
		Expect(err).To(MatchError(ContainSubstring(complaint)))
	},
		Entry("an unknown syncMode", "ClusterProfile", "p", `{syncMode: Sometimes}`, "spec.syncMode"),
		Entry("an unknown stopMatchingBehavior", "ClusterProfile", "p", `{stopMatchingBehavior: Leave}`, "spec.stopMatchingBehavior"),
		Entry("a delay that the hub could not decode", "ClusterProfile", "p", `{withdrawalDelay: 1d}`, "spec.withdrawalDelay"),
		Entry("a source of an unknown kind", "ClusterProfile", "p", `{policyRefs: [{kind: Pod, name: a}]}`, "spec.policyRefs[0].kind"),
		Entry("a source with no name", "ClusterProfile", "p", `{policyRefs: [{kind: Secret}]}`, "needs a name"),
		Entry("a cluster ref with no namespace", "ClusterProfile", "p", `{clusterRefs: [{name: a}]}`, "spec.clusterRefs[0].namespace"),
		Entry("a profile's name that fits no label", "ClusterProfile", strings.Repeat("p", 64), `{}`, "at most 63"),
		Entry("a cluster's name that fits no label", "WorkloadCluster", strings.Repeat("c", 64), `{kubeconfigRef: {name: a}}`, "at most 63"),
		Entry("a cluster with no kubeconfig", "WorkloadCluster", "c", `{}`, "spec.kubeconfigRef"),
		Entry("an unknown placement", "WorkloadCluster", "c", `{kubeconfigRef: {name: a}, agent: {placement: Moon}}`, "spec.agent.placement"),
		Entry("a malformed agent namespace", "WorkloadCluster", "c", `{kubeconfigRef: {name: a}, agent: {namespace: A_b}}`, "spec.agent.namespace"),
		Entry("a second DebuggingConfiguration", "DebuggingConfiguration", "other", `{hub: 1}`, "must be default"),
		Entry("a verbosity that would log request bodies", "DebuggingConfiguration", "default", `{hub: 8}`, "spec.hub"),
	)

	DescribeTable("keep the agent's namespace, which holds the inventories,", func(ctx context.Context, patch string) {
		one := newWorld(ctx).registered("one")
		one.create(ctx)
		Expect(box.Management.Client.Patch(ctx, one.stub(), client.RawPatch("application/merge-patch+json", []byte(patch)))).
			To(MatchError(ContainSubstring("cannot be changed")))
	},
		Entry("from being changed", `{"spec": {"agent": {"namespace": "other"}}}`),
		Entry("from falling back to the default", `{"spec": {"agent": null}}`),
	)
})
