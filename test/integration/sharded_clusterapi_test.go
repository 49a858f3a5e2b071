package integration

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/test/sandbox"
)

var _ = It("A sharded hub moves a Cluster API cluster by its label, and the new shard renews its token and rolls out", func(ctx context.Context) {
	useOwnSandbox(ctx)
	first := startElecting(ctx, "--shard=0")
	startElecting(ctx, "--shard=1")
	Expect(box.InstallClusterAPI(ctx)).To(Succeed())
	w := newWorld(ctx)
	one := w.registered("one")
	w.live(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: manager, namespace: $NS}}`).create(ctx, sandbox.AdminUser)
	w.live(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: $NS},
  roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: manager, namespace: $NS}]}`).create(ctx, sandbox.AdminUser)
	renewed := func(ctx context.Context) string {
		text, _, _ := unstructured.NestedString(w.liveOn(box.Management, secret("one-kubeconfig", "")).mustGet(ctx).Object, "data", "re-kubeconfig")
		return text
	}

	cluster := w.createOnHub(ctx, with(capiCluster("one"), "0", "metadata", "labels", shard.Label))
	one.setKubeconfig(ctx, w.cluster.Kubeconfig(sandbox.HubUser))
	cluster.reportAsProvider(ctx, `{initialization: {controlPlaneInitialized: true}}`)
	Eventually(ctx, one.get).Should(And(beConnected(), beServedBy("0")))
	one.patch(ctx, w.expand(`{spec: {agent: {placement: Hub},
  tokenRequestRenewalOption: {renewTokenRequestInterval: 1s, tokenDuration: 1h, saName: manager, saNamespace: $NS}}}`))
	Eventually(ctx, renewed).ShouldNot(BeEmpty())
	p := w.deliver(ctx, "app", []string{configMap("app", "1")}, func(spec *v1alpha1.ProfileSpec) { spec.Rollout = &v1alpha1.Rollout{} })
	p.awaitReady(ctx)

	cluster.patch(ctx, sandbox.AdminUser, fmt.Sprintf(`{metadata: {labels: {%s: "1"}}}`, shard.Label))
	Eventually(ctx, one.get).Should(beServedBy("1"))
	first.Stop()
	Eventually(ctx, renewed).ShouldNot(Equal(renewed(ctx)))
	p.redeclare(ctx, configMap("app", "2"))
	Eventually(ctx, w.keyOf("app")).Should(Equal("2"))

	cluster.delete(ctx)
	one.awaitGone(ctx)
	Expect(w.keyOf("app")(ctx)).To(Equal("2"))
})
