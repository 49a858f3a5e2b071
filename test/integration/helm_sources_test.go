package integration

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/servers"
)

var _ = Describe("A chart's source", func() {
	var h *helmWorld
	const login = `registryCredentialsConfig: {credentials: {name: login}, ca: {name: login}}`
	private := servers.Options{TLS: true, Username: "reader", Password: "open-sesame"}
	app := func(version string) map[string]string {
		return h.chartFiles("app", version, nil, templatedConfig("settings", ".Chart.Version"))
	}
	putSecret := func(ctx context.Context, name string, data map[string]string) {
		GinkgoHelper()
		Expect(box.Management.Client.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: h.name, Name: name}, StringData: data})).To(Succeed())
	}
	putLogin := func(ctx context.Context, server *servers.Server) {
		putSecret(ctx, "login", map[string]string{"username": private.Username, "password": private.Password, "ca.crt": server.CA()})
	}
	BeforeEach(func(ctx context.Context) { h = newHelmWorld(ctx) })

	It("may be a private repository, with a range of versions and its archives elsewhere", func(ctx context.Context) {
		repository, mirror := servers.NewChartRepository(private), servers.NewFiles(private)
		DeferCleanup(repository.Close)
		DeferCleanup(mirror.Close)
		Expect(repository.Add(app("2.0.0"))).To(Succeed())
		packed, err := servers.Pack(app("1.4.0"), nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(repository.List(packed, mirror.Put(packed.File, packed.Archive))).To(Succeed())
		putLogin(ctx, repository.Server)
		chart := h.chart("app", login, `{repositoryName: team, chartName: team/app, chartVersion: 1.x, repositoryURL: "`+repository.URL+`"}`)
		p := h.install(ctx, chart)
		Eventually(ctx, p.summary).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionFalse, "401"))
		Expect(mirror.Requests(".tgz")).To(HaveEach(HaveField("Authorization", "")))

		chart.Options.PassCredentialsAll = true
		p.edit(ctx, withHelmCharts(chart))
		p.awaitReady(ctx)
		Expect(p.currentStatus(ctx).Sources).To(ConsistOf(HaveField("Version", ContainSubstring("1.4.0"))))
	})

	It("may be a private OCI registry, with a Docker config under any key", func(ctx context.Context) {
		registry := servers.NewRegistry(private)
		DeferCleanup(registry.Close)
		Expect(registry.PushChart("charts", app("1.0.0"))).To(Succeed())
		putSecret(ctx, "docker", map[string]string{"mine": fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": %q}}}`, registry.Host(), private.Username, private.Password)})
		h.install(ctx, h.chart("app", `repositoryURL: "`+registry.Address("charts")+`"`,
			`registryCredentialsConfig: {credentials: {name: docker}, key: mine, insecureSkipTLSVerify: true}`))
		h.awaitValue(ctx, "settings", "1.0.0")
	})

	It("may be Git, with dependencies that dependencyUpdate downloads", func(ctx context.Context) {
		git, err := servers.NewGit(servers.Options{})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(git.Close)
		Expect(h.repository.Add(app("1.0.0"))).To(Succeed())
		_, err = git.Commit(map[string]string{
			"charts/all/Chart.yaml": `{apiVersion: v2, name: all, version: 0.1.0, dependencies: [{name: app, version: 1.0.0, repository: "` + h.repository.URL + `"}]}`,
		})
		Expect(err).NotTo(HaveOccurred())
		chart := h.chart("all", `{repositoryURL: "", chartVersion: "", chartName: charts/all, git: {url: "`+git.RepositoryURL+`"}}`)
		p := h.install(ctx, chart)
		Eventually(ctx, p.summary).Should(beStalled("dependencyUpdate"))
		chart.Options.DependencyUpdate = true
		p.edit(ctx, withHelmCharts(chart))
		h.awaitValue(ctx, "settings", "1.0.0")
	})

	It("may be an artifact of Flux", func(ctx context.Context) {
		installFluxSource(ctx, v1alpha1.KindBucket, "buckets")
		bucket := h.liveOn(box.Management, `{apiVersion: source.toolkit.fluxcd.io/v1, kind: Bucket, metadata: {name: charts, namespace: $NS}}`)
		Eventually(ctx, func() error { return box.Management.Client.Create(ctx, bucket.declared.DeepCopy()) }).Should(Succeed())
		archive := servers.Archive(servers.In("stable/app", app("3.0.0")))
		bucket.writeStatusAs(ctx, "flux", fmt.Sprintf(`{"artifact": {"url": %q, "digest": %q, "revision": "first"}}`,
			h.repository.Put("artifact.tar.gz", archive), servers.Digest(archive)))
		h.install(ctx, h.chart("app", `{repositoryURL: "bucket://$NS/charts/stable/app", chartName: "", chartVersion: ""}`))
		h.awaitValue(ctx, "settings", "3.0.0")
	})

	It("must be signed by a key of the keyring, if provenance is asked for", func(ctx context.Context) {
		for _, name := range []string{"stranger", "publisher"} {
			signer, err := servers.NewSigner()
			Expect(err).NotTo(HaveOccurred())
			keyring := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: h.name, Name: name}, Data: map[string][]byte{"keyring.gpg": signer.Keyring}}
			Expect(box.Management.Client.Create(ctx, keyring)).To(Succeed())
			h.repository = servers.NewChartRepository(servers.Options{Signer: signer})
			DeferCleanup(h.repository.Close)
		}
		Expect(h.repository.Add(app("1.0.0"))).To(Succeed())
		p := h.install(ctx, h.chart("app", `provenanceVerification: {keyringSecretRef: {name: stranger}}`))
		Eventually(ctx, p.summary).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionFalse, "provenance"))
		Expect(h.history(ctx, "app")).To(BeEmpty())
		p.edit(ctx, withHelmCharts(h.chart("app", `provenanceVerification: {keyringSecretRef: {name: publisher}}`)))
		p.awaitReady(ctx)
	})

	It("cannot ask for signatureVerification", func(ctx context.Context) {
		refused := &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: h.name}}
		refused.Spec.HelmCharts = []v1alpha1.HelmChart{h.chart("app", `signatureVerification: {}`)}
		Expect(box.Management.Client.Create(ctx, refused)).To(MatchError(ContainSubstring("cannot verify cosign signatures")))
	})
})
