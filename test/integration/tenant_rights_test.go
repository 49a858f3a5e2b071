package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("A Profile in a workload cluster", func() {
	var w *world
	settings := configMap("settings", "1")
	asDefault := func() string { return "ServiceAccount " + w.name + "/default" }

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("matches only the clusters of its namespace", func(ctx context.Context) {
		neighbour := newWorld(ctx)
		neighbour.register(ctx, box.Clusters[1], "one", func(r *sandbox.Registration) { r.Labels["world"] = w.name })
		w.letTenantManage(ctx, "configmaps")
		t := w.deliverAsTenant(ctx, "app", "", settings)
		t.awaitReady(ctx)
		Eventually(ctx, t.object().get).Should(haveAt(1, "status", "clusters", "ready"))
		Expect(t.object().get(ctx)).To(haveAt(1, "status", "clusters", "matched"))
	})

	It("writes nothing until its account may, and then needs rights to its own objects alone", func(ctx context.Context) {
		t := w.deliverAsTenant(ctx, "app", "", settings, configMap("extra", "1"))
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, asDefault())
		Expect(w.live(namespace("$NS")).lookUp(ctx)).To(beNotFound())

		w.letTenantManage(ctx, "configmaps")
		requests := hubRequestsFromNow(w.cluster)
		t.hurry(ctx)
		t.awaitWatched(ctx)
		w.live(settings).patch(ctx, "intruder", `{data: {key: tampered}}`)
		Eventually(ctx, w.keyOf("settings")).Should(Equal("1"))
		t.redeclare(ctx, settings)
		Eventually(ctx, w.live(configMap("extra", "")).lookUp).Should(beNotFound())
		t.withdraw(ctx)
		Expect(w.live(settings).lookUp(ctx)).To(beNotFound())
		Expect(requests().Where(func(r audit.Request) bool { return r.Namespace == w.name && r.Code == 403 })).To(BeEmpty())
	})

	It("repairs and prunes only while its account may", func(ctx context.Context) {
		revoke := w.letTenantManage(ctx, "configmaps")
		extra := configMap("extra", "1")
		t := w.deliverAsTenant(ctx, "app", "", settings, extra)
		t.awaitWatched(ctx)

		revoke(ctx)
		w.live(settings).patch(ctx, "intruder", `{data: {key: tampered}}`)
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "settings")
		Expect(w.keyOf("settings")(ctx)).To(Equal("tampered"))

		w.grantTenant(ctx, w.cluster, tenantRight{resource: "configmaps", verbs: "get patch"})
		t.hurry(ctx)
		Eventually(ctx, w.keyOf("settings")).Should(Equal("1"))
		t.redeclare(ctx, settings)
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "extra", "cannot delete")
		Expect(w.live(extra).lookUp(ctx)).To(Succeed())

		w.grantTenant(ctx, w.cluster, tenantRight{resource: "configmaps", verbs: "delete"})
		t.hurry(ctx)
		Eventually(ctx, w.live(extra).lookUp).Should(beNotFound())
	})

	It("works as the example sets it up", func(ctx context.Context) {
		Expect(box.Management.EnsureNamespace(ctx, "mooring-system")).To(Succeed())
		w.setClusterLabel(ctx, "one", "team", w.name)
		for _, example := range exampleObjects("tenant.yaml")[1:] {
			text, err := example.MarshalJSON()
			Expect(err).NotTo(HaveOccurred())
			object := w.liveOn(box.Management, strings.ReplaceAll(string(text), "shop", "$NS"))
			if example.GetKind() == v1alpha1.KindProfile {
				Eventually(ctx, w.live(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: $NS, name: deployer}}`).lookUp).Should(Succeed())
			}
			object.create(ctx, "someone")
			DeferCleanup(object.delete)
		}
		Eventually(ctx, w.live(configMap("storefront", "")).get).Should(haveAt("EUR", "data", "currency"))
	})

	It("creates a missing namespace with its own rights", func(ctx context.Context) {
		w.grantTenant(ctx, w.cluster, tenantRight{resource: "configmaps", verbs: tenantVerbs, namespace: "*"})
		t := w.deliverAsTenant(ctx, "app", "", settings)
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "cannot create its namespace")
		w.grantTenant(ctx, w.cluster, tenantRight{resource: "namespaces", verbs: "create", namespace: "*"})
		t.hurry(ctx)
		t.awaitReady(ctx)
	})

	It("hears that a wait has ended, though it may watch nothing", func(ctx context.Context) {
		w.letTenantManage(ctx, "configmaps")
		t := w.deliverAsTenant(ctx, "app", "", annotated(settings, v1alpha1.ApplyAnnotation, "Exists"))
		t.awaitRefusal(ctx, v1alpha1.ReasonWaitingForObject)
		w.live(settings).create(ctx, "someone")
		t.awaitReady(ctx)
	})

	It("checks only what its account may list", func(ctx context.Context) {
		w.letTenantManage(ctx, "configmaps")
		w.live(secret("dummy", "x")).create(ctx, "someone")
		t := w.deliverAsTenant(ctx, "app", `preDeployChecks: [{name: there, version: v1, kind: Secret, namespace: $NS}],`, settings)
		t.awaitRefusal(ctx, v1alpha1.ReasonCheckFailed, "forbidden")
		w.grantTenant(ctx, w.cluster, tenantRight{resource: "secrets", verbs: "list"})
		t.hurry(ctx)
		t.awaitReady(ctx)
	})

	It("gets no request out of the hub by a malformed API version", func(ctx context.Context) {
		requests := hubRequestsFromNow(w.cluster)
		t := w.tenantFromYAML(ctx, "app", `validateHealths: [{name: a, version: v1/namespaces/$NS/secrets/dummy, kind: Secret}]`)
		t.awaitRefusal(ctx, v1alpha1.ReasonUnknownKind)
		t.amendSpec(ctx, `{validateHealths: [{name: a, group: $NS.example.com, version: v1, kind: Widget}]}`)
		Eventually(requests).Should(ContainElement(HaveField("URI", HavePrefix("/apis/"+w.name+".example.com/v1"))))
		Expect(requests()).NotTo(ContainElement(HaveField("Name", "dummy")))
	})

	It("reads health as its account while no agent reports", func(ctx context.Context) {
		w.cluster.Agent(w.agentNamespace("one")).Hold()
		w.grantTenant(ctx, w.cluster, tenantRight{resource: "deployments.apps", verbs: "create patch"})
		t := w.deliverAsTenant(ctx, "app", "", deployment("web", "web:1"))
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "cannot get")
		w.grantTenant(ctx, w.cluster, tenantRight{resource: "deployments.apps", verbs: "get"})
		t.hurry(ctx)
		t.awaitReady(ctx)
	})

	It("previews and adopts only what its account may read", func(ctx context.Context) {
		w.live(configMap("settings", "private-text")).create(ctx, "someone")
		t := w.deliverAsTenant(ctx, "app", "syncMode: DryRun, takeOwnership: true,", settings)
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden)
		Expect(t.currentStatus(ctx).Preview.Changes).To(ConsistOf(HaveField("Detail", Not(ContainSubstring("private-text")))))

		w.letTenantManage(ctx, "configmaps")
		t.hurry(ctx)
		t.awaitReady(ctx)
		Expect(t.currentStatus(ctx).Preview.Changes).To(ConsistOf(HaveField("Detail", ContainSubstring("private-text"))))
		t.amendSpec(ctx, `{syncMode: Continuous}`)
		Eventually(ctx, w.keyOf("settings")).Should(Equal("1"))
	})

	It("says how to approve a mass deletion", func(ctx context.Context) {
		w.letTenantManage(ctx, "configmaps")
		t := w.deliverAsTenant(ctx, "app", "", settings)
		t.awaitReady(ctx)
		t.redeclare(ctx)
		t.awaitRefusal(ctx, v1alpha1.ReasonApprovalRequired, "mooring approve "+w.name+"/app ")
	})

	It("acts as the account that it names now", func(ctx context.Context) {
		w.letTenantManage(ctx, "configmaps")
		t := w.deliverAsTenant(ctx, "app", "", settings)
		t.awaitReady(ctx)
		t.amendSpec(ctx, `{serviceAccountName: deployer}`)
		t.awaitReady(ctx)
		t.redeclare(ctx, configMap("settings", "2"))
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "ServiceAccount "+w.name+"/deployer")
		Expect(w.keyOf("settings")(ctx)).To(Equal("1"))

		t.amendSpec(ctx, `{serviceAccountName: default}`)
		Eventually(ctx, w.keyOf("settings")).Should(Equal("2"))
	})

	It("gets the agent no right for what it was refused, and can drop that again", func(ctx context.Context) {
		agentMayWatch := func(ctx context.Context) (resources []string, err error) {
			var role rbacv1.ClusterRole
			err = w.cluster.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.AgentName + ":" + w.agentNamespace("one")}, &role)
			for _, rule := range role.Rules {
				resources = append(resources, rule.Resources...)
			}
			return resources, err
		}
		w.letTenantManage(ctx, "configmaps")
		t := w.deliverAsTenant(ctx, "app", "continueOnError: true,", settings, secret("refused", "x"))
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "refused")
		Eventually(ctx, agentMayWatch).Should(ContainElement("configmaps"))
		Expect(agentMayWatch(ctx)).NotTo(ContainElement("secrets"))
		t.redeclare(ctx, settings)
		t.awaitReady(ctx)

		w.letTenantManage(ctx, "secrets")
		t.redeclare(ctx, settings, secret("allowed", "x"))
		Eventually(ctx, agentMayWatch).Should(ContainElement("secrets"))
	})

	DescribeTable("says what blocks its withdrawal once its rights are revoked", func(ctx context.Context, unblock func(context.Context, *tenantApp), remains bool) {
		revoke := w.letTenantManage(ctx, "configmaps")
		t := w.deliverAsTenant(ctx, "app", "", settings)
		t.awaitReady(ctx)
		revoke(ctx)
		t.object().delete(ctx)
		Eventually(ctx, t.summary).Should(beStalled(v1alpha1.ReasonForbidden, "settings", asDefault(), v1alpha1.AbandonAnnotation))
		Expect(w.live(settings).lookUp(ctx)).To(Succeed())

		unblock(ctx, t)
		Eventually(ctx, t.object().lookUp).Should(beNotFound())
		Expect(w.live(settings).lookUp(ctx) == nil).To(Equal(remains))
	},
		Entry("until they are back", func(ctx context.Context, _ *tenantApp) { w.letTenantManage(ctx, "configmaps") }, false),
		Entry("until someone else deletes the object", func(ctx context.Context, _ *tenantApp) { w.live(settings).delete(ctx) }, false),
		Entry("until it is abandoned", func(ctx context.Context, t *tenantApp) {
			t.object().patch(ctx, "someone", `{metadata: {annotations: {`+v1alpha1.AbandonAnnotation+`: "true"}}}`)
		}, true),
	)
})
