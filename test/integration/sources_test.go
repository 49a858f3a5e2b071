package integration

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("Sources", func() {
	var w *world
	first, second := configMap("first", "1"), configMap("second", "2")
	refs := func(refs ...v1alpha1.PolicyRef) specEdit {
		return func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs = append(spec.PolicyRefs, refs...) }
	}
	secretSource := func(document string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: "hidden"}, StringData: map[string]string{"a.yaml": w.expand(document)}}
	}
	hidden := refs(v1alpha1.PolicyRef{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindSecret, Name: "hidden"}})

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("follows edits to a Secret", func(ctx context.Context) {
		Expect(box.Management.Client.Create(ctx, secretSource(first))).To(Succeed())
		w.createProfile(ctx, "app", hidden).awaitReady(ctx)

		Expect(box.Management.Client.Update(ctx, secretSource(configMap("first", "edited")))).To(Succeed())

		Eventually(ctx, w.live(first).get).Should(haveAt("edited", "data", "key"))
	})

	It("reads a source in the namespace that the entry names, and none that nobody refers to", func(ctx context.Context) {
		requests := hubRequestsFromNow(box.Management)
		library := newWorld(ctx)
		library.setSource(ctx, "unused", second)
		library.setSource(ctx, "shared", w.expand(first))

		w.createProfile(ctx, "app", refs(v1alpha1.PolicyRef{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Namespace: library.name, Name: "shared"}})).awaitReady(ctx)

		Expect(w.live(first).lookUp(ctx)).To(Succeed())
		Expect(requests().Where(func(r audit.Request) bool { return r.Namespace == library.name })).To(HaveEach(HaveField("Name", "shared")))
	})

	It("applies nothing while a source is missing, unless it is optional", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{first}, refs(v1alpha1.PolicyRef{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: "late"}}))
		Eventually(ctx, p.get).Should(beStalled(v1alpha1.ReasonSourceMissing, "ConfigMap "+w.name+"/late"))
		Expect(w.live(first).lookUp(ctx)).To(beNotFound())

		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs[1].Optional = true })
		p.awaitReady(ctx)
		Expect(w.live(first).lookUp(ctx)).To(Succeed())

		w.setSource(ctx, "late", second)
		Eventually(ctx, w.live(second).lookUp).Should(Succeed())
	})

	It("creates a missing namespace, and leaves it at withdrawal", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{first})
		p.awaitReady(ctx)

		p.delete(ctx)

		p.awaitGone(ctx)
		Expect(w.live(namespace("$NS")).get(ctx)).To(haveAt(BeNil(), "metadata", "deletionTimestamp"))
	})

	It("waits for a missing namespace under skipNamespaceCreation", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{first}, func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs[0].SkipNamespaceCreation = true })
		Eventually(ctx, p.summary).Should(beWaiting("skipNamespaceCreation"))
		Expect(w.live(namespace("$NS")).lookUp(ctx)).To(beNotFound())

		w.live(namespace("$NS")).create(ctx, "someone")

		p.awaitReady(ctx)
	})

	It("splits a stream as YAML does", func(ctx context.Context) {
		const certificate = "a\n---\n-----BEGIN CERTIFICATE-----\n--- b\n"
		scalar := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: scalar, namespace: $NS}\ndata:\n  key: |\n" +
			"    a\n    ---\n    -----BEGIN CERTIFICATE-----\n    --- b\n"
		p := w.deliver(ctx, "app", []string{
			scalar + "---   \n" + configMap("spaces", "x") + "\n--- # remark\n" + configMap("remark", "x") + "\r\n---\r\n" + configMap("crlf", "x"),
			"# Source: a template that is turned off",
			`{apiVersion: v1, kind: List, items: [` + first + `, ` + second + `]}`,
			`{apiVersion: v1, kind: ConfigMapList, items: null}`,
		})

		p.awaitReady(ctx)
		var delivered corev1.ConfigMapList
		Expect(w.cluster.Client.List(ctx, &delivered, client.InNamespace(w.name))).To(Succeed())
		var names []string
		for _, item := range delivered.Items {
			names = append(names, item.Name)
		}
		Expect(names).To(ConsistOf("scalar", "spaces", "remark", "crlf", "first", "second"))
		Expect(w.listInventories(ctx)).To(HaveExactElements(HaveField("Spec.Objects", HaveLen(6))))
		Expect(w.live(scalar).get(ctx)).To(haveAt(certificate, "data", "key"))
	})

	DescribeTable("stalls on bad input, says where it is, changes nothing, and recovers at once", func(ctx context.Context, bad, complaint string) {
		p := w.deliver(ctx, "app", []string{first, second})
		p.awaitReady(ctx)
		writes := w.addOnWritesFromNow()

		p.redeclare(ctx, configMap("first", "edited"), bad)

		Eventually(ctx, p.get).Should(beStalled(v1alpha1.ReasonInvalidSource, "ConfigMap "+w.name+"/app, manifests.yaml, document 2, line ", complaint))
		Expect(writes()).To(BeEmpty())

		p.redeclare(ctx, configMap("first", "edited"), second)
		p.awaitReady(ctx)
		Expect(w.live(first).get(ctx)).To(haveAt("edited", "data", "key"))
	},
		Entry("broken syntax", "kind: ConfigMap\n  data: oops", "line 4"),
		Entry("no kind", `{apiVersion: v1, metadata: {name: x}}`, "line 3: kind is missing"),
		Entry("no object", `just text`, "not a Kubernetes object"),
		Entry("a second, different declaration", first, "also declared"),
	)

	DescribeTable("keeps enforcing the last good render, across a restart,", func(ctx context.Context, spoil func(context.Context, *profile)) {
		p := w.deliver(ctx, "app", []string{first, second})
		p.awaitWatched(ctx)

		spoil(ctx, p)
		Eventually(ctx, p.summary).Should(beStalled())
		restartHub()

		w.live(second).delete(ctx)
		w.proveEnforced(ctx, first)
		Eventually(ctx, w.live(second).lookUp).Should(Succeed())
		Expect(p.summary(ctx)).To(beStalled())
	},
		Entry("when the source is broken", func(ctx context.Context, p *profile) { p.redeclare(ctx, "{") }),
		Entry("when the source is deleted", func(ctx context.Context, p *profile) { p.liveOn(box.Management, configMap("app", "")).delete(ctx) }),
	)

	DescribeTable("shows no value of a Secret", func(ctx context.Context, document string) {
		const password = "hunter2-hunter2"
		Expect(box.Management.Client.Create(ctx, secretSource(strings.ReplaceAll(document, "PASSWORD", password)))).To(Succeed())
		p := w.createProfile(ctx, "app", hidden)

		Eventually(ctx, p.get).Should(beStalled())
		summary, err := p.summary(ctx)
		Expect(err).NotTo(HaveOccurred())
		status, err := json.Marshal(summary.Status)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(status) + hub.Log.Tail(50)).NotTo(Or(ContainSubstring(password), ContainSubstring(base64.StdEncoding.EncodeToString([]byte(password)))))
	},
		Entry("that the parser trips over", `{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: *PASSWORD}}`),
		Entry("that the API server echoes", `{apiVersion: v1, kind: Service, metadata: {name: a, namespace: $NS}, spec: {type: PASSWORD, ports: [{port: 1}]}}`),
	)
})
