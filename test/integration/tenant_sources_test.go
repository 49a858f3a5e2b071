package integration

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/tenant"
	"mooring.dev/mooring/test/sandbox/audit"
	"mooring.dev/mooring/test/servers"
)

var _ = Describe("A Profile on the hub", func() {
	var w *world

	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		w.letTenantManage(ctx, "configmaps")
	})

	const (
		chart      = `helmCharts: [{repositoryURL: "http://127.0.0.1:1", chartName: a, chartVersion: 1.0.0, releaseName: a, releaseNamespace: $NS, %s}]`
		dummy      = `{namespace: $THERE, name: dummy}`
		dummyTyped = `{kind: Secret, namespace: $THERE, name: dummy, optional: true}`
	)
	DescribeTable("reads a Secret only in its namespace, and only if its account may", func(ctx context.Context, spec string) {
		neighbour := newWorld(ctx)
		for _, holder := range []*world{w, neighbour} {
			holder.storeFiles(ctx, v1alpha1.KindSecret, "dummy", fileSet{"ca.crt": "{}", "keyring.gpg": "{}"})
		}
		t := w.tenantFromYAML(ctx, "app", "%s", strings.ReplaceAll(spec, "$THERE", w.name))
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "Secret "+w.name+"/dummy may not be read by ServiceAccount "+w.name+"/default")

		w.grantTenant(ctx, box.Management, tenantRight{resource: "secrets", verbs: "get", namespace: "*"})
		Eventually(ctx, t.summary).Should(HaveField("Status.Conditions", Not(ContainElement(HaveField("Message", ContainSubstring("may not be read"))))))

		t.amendSpec(ctx, "{%s}", strings.ReplaceAll(spec, "$THERE", neighbour.name))
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "Secret "+neighbour.name+"/dummy is outside the namespace")
	},
		Entry("policyRefs", `policyRefs: [`+dummyTyped+`]`),
		Entry("kustomizationRefs", `kustomizationRefs: [`+dummyTyped+`]`),
		Entry("patchesFrom", `patchesFrom: [`+dummyTyped+`]`),
		Entry("templateResourceRefs", `templateResourceRefs: [{identifier: a, resource: {kind: Secret, namespace: $THERE, name: dummy}}]`),
		Entry("a URL's", `policyRefs: [{remoteURL: {url: "http://127.0.0.1:1/a", secretRef: `+dummy+`}}]`),
		Entry("Git's", `policyRefs: [{git: {url: "http://127.0.0.1:1/a", secretRef: `+dummy+`}}]`),
		Entry("valuesFrom", fmt.Sprintf(chart, `valuesFrom: [`+dummyTyped+`]`)),
		Entry("a registry's login", fmt.Sprintf(chart, `registryCredentialsConfig: {credentials: `+dummy+`}`)),
		Entry("a registry's authority", fmt.Sprintf(chart, `registryCredentialsConfig: {ca: `+dummy+`}`)),
		Entry("a keyring", fmt.Sprintf(chart, `provenanceVerification: {keyringSecretRef: `+dummy+`}`)),
	)

	It("reads its namespace's ConfigMaps freely, and neither the kubeconfig nor what is outside", func(ctx context.Context) {
		neighbour := newWorld(ctx)
		neighbour.setSource(ctx, "app")
		t := w.deliverAsTenant(ctx, "app", "", configMap("settings", "1"))
		for resource, complaint := range map[string]string{
			`{kind: Secret, name: one-kubeconfig}`:                                 "may not be read",
			`{apiVersion: mooring.dev/v1alpha1, kind: WorkloadCluster, name: one}`: "workloadclusters.mooring.dev",
			`{kind: Secret, name: absent}`:                                         "absent may not be read",
			`{kind: Namespace, name: $NS}`:                                         "Namespace " + w.name + " is outside",
			`{kind: ConfigMap, namespace: ` + neighbour.name + `, name: app}`:      neighbour.name + "/app is outside",
		} {
			t.amendSpec(ctx, `{templateResourceRefs: [{identifier: a, optional: true, resource: %s}]}`, resource)
			t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, complaint)
		}
		t.amendSpec(ctx, `{templateResourceRefs: [{identifier: a, resource: {apiVersion: ../version, kind: A, name: a}}]}`)
		t.awaitRefusal(ctx, "no valid apiVersion")
		t.amendSpec(ctx, `{templateResourceRefs: [{identifier: a, resource: {kind: ConfigMap, name: app}}]}`)
		t.awaitReady(ctx)
		t.amendSpec(ctx, `{policyRefs: [{kind: ConfigMap, namespace: %s, name: app}]}`, neighbour.name)
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "is outside")
	})

	It("fetches from nowhere by default, not even what a ClusterProfile has fetched", func(ctx context.Context) {
		files := servers.NewFiles(servers.Options{})
		DeferCleanup(files.Close)
		spec := fmt.Sprintf(`policyRefs: [{remoteURL: {url: %q}}]`, files.Put("a.yaml", []byte(w.expand(configMap("settings", "1")))))
		w.profileFromYAML(ctx, "%s", spec).awaitReady(ctx)
		w.tenantFromYAML(ctx, "app", "%s", spec).awaitRefusal(ctx, v1alpha1.ReasonForbidden, "--tenant-allowed-urls")
		Expect(files.Count("")).To(Equal(1))
	})
})

var _ = Describe("The role mooring-tenant", func() {
	It("writes Profiles, and only reads clusters and summaries", func(ctx context.Context) {
		w := newWorld(ctx)
		manifests, err := os.ReadFile("../../manifests/hub.yaml")
		Expect(err).NotTo(HaveOccurred())
		for document := range strings.SplitSeq(string(manifests), "\n---\n") {
			if strings.Contains(document, "name: mooring-tenant\n") {
				w.liveOn(box.Management, with(document, "$NS", "metadata", "name")).create(ctx, "someone")
			}
		}
		w.liveOn(box.Management, `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: $NS, name: team},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: $NS}, subjects: [{kind: ServiceAccount, name: team}]}`).create(ctx, "someone")
		may := func(verb, resource, subresource string) bool {
			return tenantMay(ctx, box.Management, tenant.Account{Namespace: w.name, Name: "team"}, authorizationv1.ResourceAttributes{
				Namespace: w.name, Group: v1alpha1.Group, Resource: resource, Subresource: subresource, Verb: verb,
			})
		}
		Eventually(may).WithArguments("create", "profiles", "").Should(BeTrue())
		Expect(may("update", "profiles", "status")).To(BeFalse())
		for _, resource := range []string{"workloadclusters", "clustersummaries"} {
			Expect(may("list", resource, "")).To(BeTrue())
			for _, verb := range []string{"create", "update", "patch", "delete"} {
				Expect(may(verb, resource, "")).To(BeFalse(), "%s %s", verb, resource)
			}
		}
	})
})

var _ = Describe("A Profile that may fetch", Ordered, ContinueOnFailure, func() {
	const reviewInterval = 200 * time.Millisecond
	var repository *servers.ChartRepository
	var artifacts *servers.Files
	var h *helmWorld

	install := func(ctx context.Context, more string, documents ...string) *tenantApp {
		GinkgoHelper()
		h.publish(h.name, "1.0.0", documents...)
		return h.tenantFromYAML(ctx, "app",
			`helmCharts: [{%s repositoryURL: %q, chartName: $NS, chartVersion: 1.0.0, releaseName: app, releaseNamespace: $NS}]`, more, repository.URL)
	}
	allowRecords := func(ctx context.Context) (revoke func(context.Context)) {
		GinkgoHelper()
		return h.grantTenant(ctx, h.cluster, tenantRight{resource: "secrets", verbs: "get list create update delete"})
	}

	BeforeAll(func() {
		repository, artifacts = servers.NewChartRepository(servers.Options{}), servers.NewFiles(servers.Options{})
		DeferCleanup(repository.Close)
		DeferCleanup(artifacts.Close)
		restartHub("--tenant-allowed-urls="+repository.URL+","+artifacts.URL+"/{namespace}", "--tenant-review-interval="+reviewInterval.String())
	})
	BeforeEach(func(ctx context.Context) {
		h = &helmWorld{world: oneCluster(ctx), repository: repository, home: GinkgoT().TempDir()}
	})

	It("keeps Helm's records and runs hooks as its account", func(ctx context.Context) {
		h.letTenantManage(ctx, "configmaps")
		t := install(ctx, "", configMap("settings", "1"), asHook(chartJob("migrate"), "pre-install"))
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "history")
		revoke := allowRecords(ctx)
		t.hurry(ctx)
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "hook Job migrate")
		Expect(h.job("migrate").lookUp(ctx)).To(beNotFound())

		h.letTenantManage(ctx, "jobs.batch")
		t.hurry(ctx)
		h.finishJob(ctx, "migrate")
		t.awaitReady(ctx)
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))

		revoke(ctx)
		t.object().delete(ctx)
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "Helm release", v1alpha1.AbandonAnnotation)
		h.helm(ctx, "uninstall", "app")
		Eventually(ctx, t.object().lookUp).Should(beNotFound())
	})

	It("creates a release's namespace with no right to look for it", func(ctx context.Context) {
		for resource, verbs := range map[string]string{"secrets": "get list create update", "configmaps": tenantVerbs, "namespaces": "create"} {
			h.grantTenant(ctx, h.cluster, tenantRight{resource: resource, verbs: verbs, namespace: "*"})
		}
		install(ctx, "", configMap("settings", "1")).awaitReady(ctx)
	})

	It("looks up only what its account may get, though a ClusterProfile has rendered the same", func(ctx context.Context) {
		h.letTenantManage(ctx, "configmaps")
		allowRecords(ctx)
		h.live(with(secret("dummy", "private-text"), "$NS-other", "metadata", "namespace")).create(ctx, "someone")
		template := templatedConfig("copy", `(lookup "v1" "Secret" "$NS-other" "dummy").data.key | b64dec`)
		h.publish(h.name, "1.0.0", template)
		platform := h.createProfile(ctx, "platform", withHelmCharts(h.chart(h.name, "releaseName: app")), func(spec *v1alpha1.ProfileSpec) { spec.SyncMode = v1alpha1.SyncDryRun })
		platform.awaitReady(ctx)

		t := install(ctx, "", template)
		t.awaitRefusal(ctx, "cannot look up Secret")
		Expect(h.live(configMap("copy", "")).lookUp(ctx)).To(beNotFound())
		h.grantTenant(ctx, h.cluster, tenantRight{resource: "secrets", verbs: "get", namespace: "-other"})
		t.hurry(ctx)
		h.awaitValue(ctx, "copy", "private-text")
	})

	It("runs no hook over a ClusterProfile's object", func(ctx context.Context) {
		h.letTenantManage(ctx, "configmaps")
		allowRecords(ctx)
		h.deliver(ctx, "platform", []string{configMap("settings", "platform")}).awaitReady(ctx)
		before := h.live(configMap("settings", "")).mustGet(ctx)
		install(ctx, "", asHook(configMap("own", "tenant"), "pre-install", "weight", "-1"),
			asHook(configMap("settings", "tenant"), "pre-install", "delete-policy", "before-hook-creation,hook-failed"),
		).awaitRefusal(ctx, v1alpha1.ReasonReleaseFailed, "belongs to ClusterProfile")
		Expect(h.keyOf("own")(ctx)).To(Equal("tenant"))
		Expect(h.live(configMap("settings", "")).get(ctx)).To(Equal(before))
	})

	It("takes no release from a ClusterProfile, and has none of its hooks run by one", func(ctx context.Context) {
		h.letTenantManage(ctx, "configmaps")
		allowRecords(ctx)
		documents := []string{configMap("settings", "1"), asHook(service("farewell"), "pre-delete")}
		h.publish(h.name, "1.0.0", documents...)
		platform := h.install(ctx, h.chart(h.name, "releaseName: app"))
		platform.awaitReady(ctx)
		t := install(ctx, "", documents...)
		t.amendSpec(ctx, `{tier: 1, takeOwnership: true}`)
		t.awaitRefusal(ctx, v1alpha1.ReasonConflict, "ClusterProfile")
		platform.delete(ctx)
		platform.awaitGone(ctx)
		t.awaitReady(ctx)
		h.live(service("farewell")).delete(ctx)

		remover := h.createProfile(ctx, "remover", withHelmCharts(h.chart(h.name, "{releaseName: app, helmChartAction: Uninstall, options: {installOptions: {takeOwnership: true}}}")))
		Eventually(ctx, remover.summary).Should(beStalled(v1alpha1.ReasonConflict, "a tenant's release"))
		Expect(h.live(service("farewell")).lookUp(ctx)).To(beNotFound())
	})

	It("uninstalls its release before a ClusterProfile installs one of that name, which gets none of its values", func(ctx context.Context) {
		h.letTenantManage(ctx, "configmaps")
		allowRecords(ctx)
		t := install(ctx, `values: "from: tenant",`, templatedConfig("settings", `.Values.from | default "chart"`))
		t.awaitReady(ctx)
		platform := h.install(ctx, h.chart(h.name, "{releaseName: app, options: {upgradeOptions: {reuseValues: true}}}"))
		Eventually(ctx, platform.summary).Should(beStalled(v1alpha1.ReasonConflict, "a tenant's release"))
		Expect(h.keyOf("settings")(ctx)).To(Equal("tenant"))

		t.withdraw(ctx)
		platform.awaitReady(ctx)
		Expect(h.keyOf("settings")(ctx)).To(Equal("chart"))
		Expect(h.history(ctx, "app")).To(Equal("1 deployed"))
	})

	It("gets a Flux source only if its account may, and its artifact only from an allowed address", func(ctx context.Context) {
		h.letTenantManage(ctx, "configmaps")
		installFluxSource(ctx, v1alpha1.KindBucket, "buckets")
		bucket := h.liveOn(box.Management, `{apiVersion: source.toolkit.fluxcd.io/v1, kind: Bucket, metadata: {name: app, namespace: $NS}}`)
		Eventually(ctx, func() error { return box.Management.Client.Create(ctx, bucket.declared.DeepCopy()) }).Should(Succeed())
		archive := servers.Archive(h.expandFiles(fileSet{"a.yaml": configMap("settings", "1")}))
		offer := func(folder string) {
			bucket.writeStatusAs(ctx, "flux", fmt.Sprintf(`{"artifact": {"url": %q, "digest": %q}}`, artifacts.Put(folder+"/a.tar.gz", archive), servers.Digest(archive)))
		}
		offer("neighbour")
		t := h.tenantFromYAML(ctx, "app", `policyRefs: [{kind: Bucket, name: app}]`)
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "buckets.source.toolkit.fluxcd.io")
		h.grantTenant(ctx, box.Management, tenantRight{resource: "buckets.source.toolkit.fluxcd.io", verbs: "get"})
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "--tenant-allowed-urls")
		offer(h.name)
		t.awaitReady(ctx)
		Expect(artifacts.Count("neighbour")).To(BeZero())
	})

	It("asks nothing while it is steady, and gets nothing new from a Secret once its right is revoked", func(ctx context.Context) {
		h.letTenantManage(ctx, "configmaps")
		revoke := h.grantTenant(ctx, box.Management, tenantRight{resource: "secrets", verbs: "get"})
		h.storeFiles(ctx, v1alpha1.KindSecret, "app", fileSet{"a.yaml": configMap("settings", "1")})
		t := h.tenantFromYAML(ctx, "app", `policyRefs: [{kind: Secret, name: app}]`)
		t.awaitWatched(ctx)
		Eventually(ctx, func(g Gomega) {
			requests := hubRequestsFromNow(box.Management)
			g.Consistently(requests, 3*reviewInterval).ShouldNot(ContainElement(Satisfy(func(r audit.Request) bool { return r.Resource == "subjectaccessreviews" })))
		}).Should(Succeed())

		revoke(ctx)
		h.storeFiles(ctx, v1alpha1.KindSecret, "app", fileSet{"a.yaml": configMap("settings", "2")})
		t.awaitRefusal(ctx, v1alpha1.ReasonForbidden, "may not be read")
		h.live(configMap("settings", "")).delete(ctx)
		Eventually(ctx, h.keyOf("settings")).Should(Equal("1"))

		h.grantTenant(ctx, box.Management, tenantRight{resource: "secrets", verbs: "get"})
		Eventually(ctx, h.keyOf("settings")).Should(Equal("2"))
	})
})
