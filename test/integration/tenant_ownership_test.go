package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/fleet"
)

var _ = Describe("A Profile beside a ClusterProfile", func() {
	const eager = "tier: 1, takeOwnership: true,"
	var w *world
	ours, theirs := configMap("settings", "platform"), configMap("settings", "tenant")
	labelled := func(key string) string { return with(namespace("$NS"), "yes", "metadata", "labels", key) }

	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		w.letTenantManage(ctx, "configmaps")
	})

	It("takes no object from it, though the same tier takes one from another Profile", func(ctx context.Context) {
		w.deliver(ctx, "platform", []string{ours}).awaitReady(ctx)
		w.deliverAsTenant(ctx, "first", "", configMap("other", "first")).awaitReady(ctx)
		t := w.deliverAsTenant(ctx, "app", eager+"continueOnConflict: true,", theirs, configMap("other", "second"))
		t.awaitRefusal(ctx, v1alpha1.ReasonConflict, "ClusterProfile "+w.name+"-platform")
		Eventually(ctx, w.keyOf("other")).Should(Equal("second"))
		t.withdraw(ctx)
		Expect(w.keyOf("settings")(ctx)).To(Equal("platform"))
	})

	It("takes none that it has left behind, or delivered through another registration", func(ctx context.Context) {
		left := w.deliver(ctx, "platform", []string{ours}, func(spec *v1alpha1.ProfileSpec) { spec.StopMatchingBehavior = v1alpha1.LeavePolicies })
		left.awaitReady(ctx)
		left.delete(ctx)
		left.awaitGone(ctx)
		t := w.deliverAsTenant(ctx, "app", eager, theirs)
		t.awaitRefusal(ctx, v1alpha1.ReasonConflict, "ClusterProfile")
		w.live(ours).delete(ctx)
		t.awaitReady(ctx)

		far := w.expand(configMap("far", "platform"))
		oneCluster(ctx).deliver(ctx, "far", []string{far}).awaitReady(ctx)
		t.redeclare(ctx, theirs, configMap("far", "tenant"))
		t.awaitRefusal(ctx, v1alpha1.ReasonConflict, "ClusterProfile")
		Expect(w.keyOf("far")(ctx)).To(Equal("platform"))
	})

	It("loses an object to it whatever the tiers, with all its fields", func(ctx context.Context) {
		t := w.deliverAsTenant(ctx, "app", eager, with(theirs, "1", "data", "more"))
		t.awaitReady(ctx)
		w.deliver(ctx, "platform", []string{ours}).awaitReady(ctx)
		t.awaitRefusal(ctx, v1alpha1.ReasonConflict, "ClusterProfile")
		Expect(w.live(ours).get(ctx)).To(haveAt(Equal(map[string]any{"key": "platform"}), "data"))
	})

	It("neither holds up nor inherits what it drops", func(ctx context.Context) {
		p := w.deliver(ctx, "platform", []string{ours, secret("token", "platform")})
		p.awaitReady(ctx)
		before := w.live(ours).mustGet(ctx)
		t := w.deliverAsTenant(ctx, "app", "continueOnError: true, continueOnConflict: true,", theirs, secret("token", "tenant"))
		t.awaitRefusal(ctx, v1alpha1.ReasonConflict)
		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(w.live(secret("token", "")).lookUp(ctx)).To(beNotFound())
		Eventually(ctx, w.keyOf("settings")).Should(Equal("tenant"))
		Expect(w.live(ours).get(ctx)).NotTo(haveUIDOf(before))
	})

	It("gets no label onto a Namespace through its rights", func(ctx context.Context) {
		t := w.deliverAsTenant(ctx, "app", eager, labelled("tenant"))
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden)
		w.deliver(ctx, "platform", []string{labelled("platform")}).awaitReady(ctx)
		Expect(w.live(namespace("$NS")).get(ctx)).To(And(haveAt("yes", "metadata", "labels", "platform"), haveAt(BeNil(), "metadata", "labels", "tenant")))

		w.letTenantManage(ctx, "namespaces")
		t.hurry(ctx)
		t.awaitRefusal(ctx, v1alpha1.ReasonConflict, "declare it without them")
		t.redeclare(ctx, namespace("$NS"), theirs)
		t.awaitReady(ctx)
		Expect(w.live(namespace("$NS")).get(ctx)).To(haveAt(w.name+"-platform", "metadata", "annotations", v1alpha1.OwnerAnnotation))
	})

	It("labels a Namespace that it alone holds, and lends that right to no other Profile", func(ctx context.Context) {
		weak := w.deliverAsTenant(ctx, "weak", "serviceAccountName: weak,", labelled("weak"))
		weak.awaitRefusal(ctx, v1alpha1.ReasonForbidden)
		w.letTenantManage(ctx, "namespaces")
		w.deliverAsTenant(ctx, "app", "", labelled("tenant")).awaitReady(ctx)
		Expect(w.live(namespace("$NS")).get(ctx)).To(And(haveAt("yes", "metadata", "labels", "tenant"), haveAt(BeNil(), "metadata", "labels", "weak")))
	})
})

var _ = Describe("A Profile's local content", func() {
	const local = `{tier: 1, takeOwnership: true, policyRefs: [{kind: ConfigMap, name: app, deploymentType: Local}]}`
	var w *world
	here := configMap("here", "1")

	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		w.setSource(ctx, "app", here)
	})

	It("is written by its account, and only in its namespace", func(ctx context.Context) {
		t := w.tenantFromYAML(ctx, "app", local)
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "on the management cluster", "ServiceAccount "+w.name+"/default")
		w.grantTenant(ctx, box.Management, tenantRight{resource: "configmaps", verbs: tenantVerbs, namespace: "*"})
		t.hurry(ctx)
		t.awaitReady(ctx)
		Expect(w.keyOn(box.Management, "here")(ctx)).To(Equal("1"))

		for _, outside := range []string{with(configMap("$NS", "1"), "default", "metadata", "namespace"), namespace("$NS-more")} {
			t.redeclare(ctx, here, outside)
			t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, w.expand(decode(outside).GetName())+" is outside the namespace")
			Expect(w.liveOn(box.Management, outside).lookUp(ctx)).To(beNotFound())
		}
		t.withdraw(ctx)
		Expect(w.liveOn(box.Management, here).lookUp(ctx)).To(beNotFound())
	})

	It("needs the hub's right to impersonate in its namespace", func(ctx context.Context) {
		narrowHubRights(ctx)
		Expect(box.Management.EnsureNamespace(ctx, fleet.LocalNamespace)).To(Succeed())
		for _, object := range exampleObjects("local-rights.yaml")[1:] {
			grantToHub(ctx, object)
		}
		w.grantTenant(ctx, box.Management, tenantRight{resource: "configmaps", verbs: tenantVerbs})
		t := w.tenantFromYAML(ctx, "app", local)
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "let the hub impersonate")

		const identity = `apiVersion: rbac.authorization.k8s.io/v1, metadata: {namespace: $NS, name: act}`
		grantToHub(ctx, decode(w.expand(`{`+identity+`, kind: Role, rules: [{apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}]}`)))
		grantToHub(ctx, decode(w.expand(`{`+identity+`, kind: RoleBinding, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: act}}`)))
		t.awaitReady(ctx)
		t.withdraw(ctx)
	})

	It("shares nothing with a ClusterProfile's, even if it is the same", func(ctx context.Context) {
		w.grantTenant(ctx, box.Management, tenantRight{resource: "configmaps", verbs: tenantVerbs})
		w.profileFromYAML(ctx, `policyRefs: [{kind: ConfigMap, name: app, deploymentType: Local}]`).awaitReady(ctx)
		before := w.liveOn(box.Management, here).mustGet(ctx)
		t := w.tenantFromYAML(ctx, "app", local)
		t.awaitRefusal(ctx, v1alpha1.ReasonConflict, "ClusterProfile")
		t.withdraw(ctx)
		Expect(w.liveOn(box.Management, here).get(ctx)).To(Equal(before))
	})
})
