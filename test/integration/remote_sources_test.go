package integration

import (
	"context"
	"fmt"
	"maps"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox/audit"
	"mooring.dev/mooring/test/servers"
)

// installFluxSource defines one of Flux's kinds on the hub, without a schema.
func installFluxSource(ctx context.Context, kind, plural string) {
	GinkgoHelper()
	crd := strings.NewReplacer("$NS.example.com", "source.toolkit.fluxcd.io", "widgets", plural, "Widget", kind).Replace(widgetCRD)
	_, err := box.Management.Apply(ctx, []byte(crd))
	Expect(err).NotTo(HaveOccurred())
}

var _ = Describe("A remote source", func() {
	var w *world
	serveFiles := func(options servers.Options) *servers.Files {
		files := servers.NewFiles(options)
		DeferCleanup(files.Close)
		return files
	}
	manifest := func(value string) []byte { return []byte(w.expand(configMap("first", value))) }
	clusterWritesFromNow := func() func() audit.Requests {
		mark := w.cluster.Audit.Mark()
		return func() audit.Requests { return w.hubRequestsSince(mark).Writes() }
	}
	beReady := haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue)

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("is a file over HTTPS, with a login, whose digest status shows", func(ctx context.Context) {
		files := serveFiles(servers.Options{TLS: true, Token: "token-of-the-spec"})
		p := w.profileFromYAML(ctx, `policyRefs: [{remoteURL: {url: %q, interval: 100ms, secretRef: {name: login}}, optional: true}]`, files.Put("install", manifest("1")))
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonSourceMissing, "Secret "+w.name+"/login"))

		w.storeFiles(ctx, v1alpha1.KindSecret, "login", fileSet{"token": "token-of-the-spec", "caFile": files.CA()})
		Eventually(ctx, p.summary).Should(And(beReady, showSourceVersion(servers.Digest(manifest("1")))))

		files.Put("install", manifest("2"))
		Eventually(ctx, p.summary).Should(showSourceVersion(servers.Digest(manifest("2"))))
		Expect(w.keyOf("first")(ctx)).To(Equal("2"))
		p.expectUntold(ctx, "token-of-the-spec")
	})

	It("has its certificate checked, unless insecureSkipTLSVerify is set", func(ctx context.Context) {
		address := serveFiles(servers.Options{TLS: true}).Put("a.yaml.gz", servers.Gzip(manifest("1")))
		p := w.profileFromYAML(ctx, `policyRefs: [{remoteURL: {url: %q}}]`, address)
		Eventually(ctx, p.summary).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionFalse, "certificate"))

		p.amendSpec(ctx, `{policyRefs: [{remoteURL: {url: %q, insecureSkipTLSVerify: true}}]}`, address)
		Eventually(ctx, w.keyOf("first")).Should(Equal("1"))
	})

	It("is an OCI artifact, of which only the manifests under the path count", func(ctx context.Context) {
		registry := servers.NewRegistry(servers.Options{Username: "user", Password: "password"})
		DeferCleanup(registry.Close)
		push := func(value string) string {
			digest, err := registry.PushArtifact("addons", "v1", w.expandFiles(fileSet{
				"app/deep/a.yml": configMap("first", value), "app/README.md": "Read me.", "app/.ci/b.yaml": "on: push", "other.yaml": "{",
			}))
			Expect(err).NotTo(HaveOccurred())
			return digest
		}
		digest := push("1")
		w.storeFiles(ctx, v1alpha1.KindSecret, "login", fileSet{"username": "user", "password": "password"})
		p := w.profileFromYAML(ctx, `policyRefs: [{remoteURL: {url: %q, plainHTTP: true, interval: 100ms, secretRef: {name: login}}, path: app}]`, registry.Address("addons:v1"))
		Eventually(ctx, p.summary).Should(And(beReady, showSourceVersion(digest)))

		digest = push("2")
		Eventually(ctx, p.summary).Should(showSourceVersion(digest))
		Expect(w.keyOf("first")(ctx)).To(Equal("2"))
	})

	DescribeTable("is a Git repository, whose commit status shows,", func(ctx context.Context, overSSH bool) {
		repository := w.serveRepository(servers.Options{TLS: true, Username: "user", Password: "password"})
		address, login := repository.RepositoryURL, fileSet{"username": "user", "password": "password", "caFile": repository.CA()}
		if overSSH {
			address, login = repository.SSH.URL, fileSet{"identity": repository.SSH.Identity, "known_hosts": repository.SSH.KnownHosts}
		}
		library := newWorld(ctx)
		library.storeFiles(ctx, v1alpha1.KindSecret, "login", login)
		tagged := repository.push(fileSet{"a.yaml": configMap("first", "1"), "LICENSE": "Free."})
		Expect(repository.Run("tag", "v1", "main")).Error().NotTo(HaveOccurred())
		const spec = `{policyRefs: [{git: {url: %q, ref: %q, interval: 100ms, secretRef: {namespace: %s, name: login}}}]}`
		p := w.profileFromYAML(ctx, spec, address, "", library.name)
		Eventually(ctx, p.summary).Should(And(beReady, showSourceVersion(tagged)))

		latest := repository.push(fileSet{"a.yaml": configMap("first", "2")})
		Eventually(ctx, p.summary).Should(showSourceVersion(latest))
		Expect(w.keyOf("first")(ctx)).To(Equal("2"))

		p.amendSpec(ctx, spec, address, "v1", library.name)
		Eventually(ctx, p.summary).Should(showSourceVersion(tagged))
		Expect(w.keyOf("first")(ctx)).To(Equal("1"))
	},
		Entry("over HTTPS", false),
		Entry("over SSH", true),
	)

	DescribeTable("is Flux's artifact, if its digest fits, though Flux comes after the hub", func(ctx context.Context, kind, plural string) {
		files := serveFiles(servers.Options{})
		p := w.profileFromYAML(ctx, `policyRefs: [{kind: %s, name: app, path: app}]`, kind)
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonSourceMissing, kind))

		installFluxSource(ctx, kind, plural)
		object := w.liveOn(box.Management, fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: %s,
  metadata: {name: app, namespace: $NS, annotations: {projectsveltos.io/template: ok}}}`, kind))
		Eventually(func() error { return box.Management.Client.Create(ctx, object.declared.DeepCopy()) }).Should(Succeed())
		publish := func(revision string, signed func([]byte) []byte) {
			archive := servers.Archive(w.expandFiles(fileSet{"app/a.yaml": configMap("first", revision+" on {{ .Cluster.metadata.name }}")}))
			object.writeStatusAs(ctx, "flux", fmt.Sprintf(`{"artifact": {"url": %q, "digest": %q, "revision": %q}}`,
				files.Put(revision+".tar.gz", archive), servers.Digest(signed(archive)), revision))
		}
		publish("good", func(archive []byte) []byte { return archive })
		Eventually(ctx, p.summary).Should(And(beReady, showSourceVersion("good")))

		publish("wrong", servers.Gzip)
		Eventually(ctx, p.summary).Should(And(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionFalse, "digest"), showSourceVersion("good")))
		Expect(w.keyOf("first")(ctx)).To(Equal("good on one"))
	},
		Entry("a GitRepository", v1alpha1.KindGitRepository, "gitrepositories"),
		Entry("an OCIRepository", v1alpha1.KindOCIRepository, "ocirepositories"),
		Entry("a Bucket", v1alpha1.KindBucket, "buckets"),
	)

	It("is fetched once for all clusters and entries, and is a template if it says so", func(ctx context.Context) {
		w.register(ctx, box.Clusters[1], "two")
		repository, files := w.serveRepository(servers.Options{}), serveFiles(servers.Options{})
		const name = "{{ .Cluster.metadata.name }}"
		repository.push(fileSet{"a.yaml": configMap("templated", name), "b.yaml": configMap("literal", name)})
		p := w.profileFromYAML(ctx, `policyRefs: [{git: {url: %[1]q, template: true}, path: a.yaml}, {git: {url: %[1]q}, path: b.yaml}, {remoteURL: {url: %[2]q, template: true}}]`,
			repository.RepositoryURL, files.Put("c.yaml", manifest(name)))

		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		Expect(w.keyOn(box.Clusters[1], "templated")(ctx)).To(Equal("two"))
		Expect(w.keyOf("first")(ctx)).To(Equal("one"))
		Expect(w.keyOf("literal")(ctx)).To(Equal(name))
		Expect(repository.Count(".git/git-upload-pack")).To(Equal(1))
		Expect(files.Count("c.yaml")).To(Equal(1))
	})

	Context("of YAML, a template and a kustomization", func() {
		var repository gitRepository
		var p *profile
		tree := fileSet{
			"plain/a.yaml": configMap("first", "1"), "drawn/a.yaml": templateShowing("drawn", "randAlphaNum 20"),
			"built/a.yaml": configMap("built", "1"), "built/kustomization.yaml": "resources: [a.yaml]",
		}

		BeforeEach(func(ctx context.Context) {
			repository = w.serveRepository(servers.Options{})
			repository.push(tree)
			p = w.profileFromYAML(ctx, `{policyRefs: [{%[1]s, path: plain}, {git: {url: %[2]q, interval: 100ms, template: true}, path: drawn}], kustomizationRefs: [{%[1]s, path: built}]}`,
				repository.ref(), repository.RepositoryURL)
			p.awaitWatched(ctx)
			w.expectHubAtRest(ctx)
		})

		It("writes nothing to a cluster for a commit that concerns none of them", func(ctx context.Context) {
			writes, unrelated := clusterWritesFromNow(), maps.Clone(tree)
			for _, name := range []string{"other/a.yaml", "plain/README.md", "drawn/README.md", "built/unlisted.yaml"} {
				unrelated[name] = configMap("unrelated", "1")
			}
			commit := repository.push(unrelated)

			Eventually(ctx, p.summary).Should(HaveField("Status.Sources", And(HaveLen(3), HaveEach(HaveField("Version", ContainSubstring(commit))))))
			Expect(writes()).To(BeEmpty())
		})

		It("writes nothing anywhere after a restart of the hub", func(ctx context.Context) {
			Eventually(ctx, p.summary).Should(haveNoStandingDrift())
			stopHub()
			writes, onHub, polls := clusterWritesFromNow(), hubRequestsFromNow(box.Management), repository.Count("info/refs")
			startHub()

			Eventually(func() int { return repository.Count("info/refs") }).Should(BeNumerically(">", polls+3))
			w.expectHubAtRest(ctx)
			Expect(onHub().Writes().Where(func(r audit.Request) bool { return strings.Contains(r.URI, w.name) })).To(BeEmpty())
			p.provokePass(ctx)
			p.awaitReady(ctx)
			Expect(writes()).To(BeEmpty())
		})
	})

	DescribeTable("keeps the last good render in force", func(ctx context.Context, fault servers.Fault) {
		files := serveFiles(servers.Options{})
		both := func(value string) []byte {
			return []byte(w.expand(configMap("first", value) + "\n---\n" + configMap("second", value)))
		}
		p := w.profileFromYAML(ctx, `policyRefs: [{remoteURL: {url: %q, interval: 100ms}, optional: true, allowEmpty: true}]`, files.Put("a.yaml", both("1")))
		p.awaitWatched(ctx)

		files.Fail(fault)
		files.Put("a.yaml", both("2"))

		Eventually(ctx, p.summary).Should(And(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionFalse, files.Host()), showSourceVersion(servers.Digest(both("1")))))
		w.proveEnforced(ctx, configMap("first", "1"))
		Expect(w.keyOf("second")(ctx)).To(Equal("1"))

		files.Fail(servers.None)
		Eventually(ctx, w.keyOf("second")).Should(Equal("2"))
	},
		Entry("through a 503", servers.Unavailable),
		Entry("through a 404", servers.NotFound),
		Entry("through a web page with 200", servers.WebPage),
		Entry("through a body that is cut off", servers.CutOff),
	)

	Context("whose path changes", func() {
		var repository gitRepository
		var p *profile
		last := configMap("item-11", "")
		pointAt := func(ctx context.Context, paths ...string) {
			GinkgoHelper()
			var refs []string
			for _, path := range paths {
				refs = append(refs, fmt.Sprintf("{%s, path: %s}", repository.ref(), path))
			}
			p.amendSpec(ctx, `{policyRefs: [%s]}`, strings.Join(refs, ", "))
		}
		tree := func(full ...string) fileSet {
			return fileSet{
				"full/a.yaml": strings.Join(full, "\n---\n"), "empty/README.md": "Nothing yet.",
				"few/a.yaml": configMap("item-0", "1"), "other/a.yaml": configMap("other", "1"),
			}
		}

		BeforeEach(func(ctx context.Context) {
			repository = w.serveRepository(servers.Options{})
			repository.push(tree(numberedConfigMaps(12)...))
			p = w.profileFromYAML(ctx, `policyRefs: [{%[1]s, path: full}, {%[1]s, path: other}]`, repository.ref())
			p.awaitWatched(ctx)
		})

		DescribeTable("is held until that is approved", func(ctx context.Context, path string) {
			pointAt(ctx, path, "other")
			first := p.awaitHold(ctx)
			p.amendSpec(ctx, `{extraLabels: {a: b}}`)
			revision := p.awaitHold(ctx, first)
			Consistently(ctx, w.live(last).lookUp).Should(Succeed())

			p.setAnnotation(ctx, v1alpha1.ApproveAnnotation, revision)
			p.awaitReady(ctx)
			Expect(w.live(last).lookUp(ctx)).To(beNotFound())
		},
			Entry("to a folder without manifests", "empty"),
			Entry("to a folder that has few of the objects", "few"),
		)

		It("deletes nothing if there is no such folder", func(ctx context.Context) {
			writes := w.addOnWritesFromNow()
			pointAt(ctx, "ful", "other")
			Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonSourceMissing, `"ful"`))
			Expect(writes()).To(BeEmpty())
		})

		It("is held when a commit empties it, until the entry is removed", func(ctx context.Context) {
			repository.push(tree(configMap("item-0", "1")))
			p.awaitHold(ctx)
			Expect(w.live(last).lookUp(ctx)).To(Succeed())

			pointAt(ctx, "other")
			p.awaitReady(ctx)
			Expect(w.live(last).lookUp(ctx)).To(beNotFound())
		})
	})
})
