package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("An object that cannot be applied", func() {
	var w *world
	broken, web := with(configMap("broken", "1"), "x", "data", "bad key"), deployment("web", "web:1")

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("waits for an unknown kind until its CRD arrives", func(ctx context.Context) {
		mark := w.cluster.Audit.Mark()
		p := w.deliver(ctx, "app", []string{widget("gear", 1)})
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonUnknownKind, "waiting for its CRD"))
		Eventually(ctx, func() (audit.Requests, error) { return w.cluster.Audit.Since(mark) }).Should(ContainElement(And(
			HaveField("User", sandbox.HubUser), HaveField("Verb", "watch"), HaveField("Resource", "customresourcedefinitions"), HaveField("Name", ""))))

		w.deliver(ctx, "definitions", []string{widgetCRD})
		p.awaitReady(ctx)
	})

	It("waits for its namespace for as long as skipNamespaceCreation is set", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{web}, func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs[0].SkipNamespaceCreation = true })
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonWaitingForObject, "create the namespace"))

		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.PolicyRefs[0].SkipNamespaceCreation = false })
		p.awaitReady(ctx)
	})

	It("names an unknown field, with its source and document", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{configMap("fine", "1"), with(web, "x", "spec", "replicaz")})
		Eventually(ctx, p.get).Should(beStalled(w.expand("$NS/one"), w.expand("Deployment $NS/web (ConfigMap $NS/app"), "manifests.yaml", "replicaz", "correct the field"))

		p.redeclare(ctx, configMap("fine", "1"), web)
		p.awaitReady(ctx)
	})

	It("says what to do when it is forbidden, and goes on once it is not", func(ctx context.Context) {
		quota := `{apiVersion: v1, kind: ResourceQuota, metadata: {name: none, namespace: $NS}, spec: {hard: {configmaps: "0"}}}`
		counted := client.RawPatch("application/merge-patch+json", []byte(`{"status": {"hard": {"configmaps": "0"}, "used": {"configmaps": "0"}}}`))
		Expect(w.cluster.Client.Status().Patch(ctx, w.live(quota).create(ctx, "someone"), counted)).To(Succeed())
		p := w.deliver(ctx, "app", []string{configMap("settings", "1")})
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonForbidden, "quota", "grant the right"))

		w.live(quota).delete(ctx)
		p.awaitReady(ctx)
	})

	It("says when an object that is due for pruning may be the cause", func(ctx context.Context) {
		exposed := func(name string) string { return with(service(name), "NodePort", "spec", "type") }
		p := w.deliver(ctx, "app", []string{exposed("old")})
		p.awaitReady(ctx)
		ports, _, _ := unstructured.NestedSlice(w.live(exposed("old")).mustGet(ctx).Object, "spec", "ports")

		p.revise(ctx, with(exposed("new"), ports, "spec", "ports"))
		Expect(p.summary(ctx)).To(beStalled("already allocated", w.expand("Service $NS/old is due for pruning")))
		Expect(w.live(exposed("old")).lookUp(ctx)).To(Succeed())
	})

	It("holds up later kinds, while what did apply is watched", func(ctx context.Context) {
		fine := configMap("fine", "1")
		p := w.deliver(ctx, "app", []string{broken, fine, web})
		Eventually(ctx, p.summary).Should(And(beStalled("bad key"), havePendingMessage(w.expand("waits for ConfigMap $NS/broken to be applied"))))

		w.live(fine).patch(ctx, "intruder", `{data: {key: edited}}`)
		Eventually(ctx, w.live(fine).get).Should(haveAt("1", "data", "key"))
		Expect(w.live(web).lookUp(ctx)).To(beNotFound())
	})

	It("with continueOnError holds up only its dependants and the pruning", func(ctx context.Context) {
		old, dependant := configMap("old", "1"), dependingOn(configMap("dependant", "1"), broken)
		p := w.deliver(ctx, "app", []string{old}, func(spec *v1alpha1.ProfileSpec) { spec.ContinueOnError = true })
		p.awaitReady(ctx)

		p.revise(ctx, broken, dependant, web)
		Expect(p.summary(ctx)).To(beStalled("bad key"))
		Expect(w.live(web).lookUp(ctx)).To(Succeed())
		Expect(w.live(dependant).lookUp(ctx)).To(beNotFound())
		Consistently(ctx, w.live(old).lookUp).Should(Succeed())
	})

	It("with continueOnConflict holds up nothing but Ready", func(ctx context.Context) {
		taken, old := configMap("taken", "ours"), configMap("old", "1")
		w.live(configMap("taken", "theirs")).create(ctx, "someone")
		p := w.deliver(ctx, "app", []string{taken, old, web})
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonConflict, "takeOwnership"))
		Expect(w.live(web).lookUp(ctx)).To(beNotFound())

		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.ContinueOnConflict = true })
		Eventually(ctx, w.live(web).lookUp).Should(Succeed())
		p.revise(ctx, taken, web)
		Eventually(ctx, w.live(old).lookUp).Should(beNotFound())
		Expect(p.summary(ctx)).To(beStalled(v1alpha1.ReasonConflict))
		Expect(w.live(taken).get(ctx)).To(haveAt("theirs", "data", "key"))
	})

	It("is given up after maxConsecutiveFailures, until the input changes", func(ctx context.Context) {
		Expect(w.cluster.EnsureNamespace(ctx, w.name)).To(Succeed())
		mark := w.cluster.Audit.Mark()
		p := w.deliver(ctx, "app", []string{with(web, "x", "spec", "replicaz")}, func(spec *v1alpha1.ProfileSpec) { spec.MaxConsecutiveFailures = 2 })
		Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonTooManyFailures, "replicaz", "after 2 failures"))
		w.expectHubAtRest(ctx)
		Expect(w.hubRequestsSince(mark).Writes().Where(func(r audit.Request) bool { return r.Name == "web" })).To(HaveLen(2))

		p.redeclare(ctx, web)
		p.awaitReady(ctx)
	})
})
