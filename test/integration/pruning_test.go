package integration

import (
	"context"
	"net/http"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

var _ = Describe("Pruning", func() {
	var w *world
	stays, goes := configMap("stays", "1"), configMap("goes", "1")
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: $NS, annotations: {mooring.dev/wait: "false"}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	const volume = `{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS, annotations: {mooring.dev/wait: "false"}},
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: example.com, volumeHandle: a}}}`
	always := func(document string) string { return annotated(document, v1alpha1.DeleteAnnotation, "Always") }
	expectStanding := func(ctx context.Context, documents ...string) {
		GinkgoHelper()
		for _, document := range documents {
			Expect(w.live(document).get(ctx)).To(haveAt(BeNil(), "metadata", "deletionTimestamp"))
		}
	}
	awaitInventoryOf := func(ctx context.Context, objects int) {
		GinkgoHelper()
		Eventually(ctx, w.listInventories).Should(HaveExactElements(HaveField("Spec.Objects", HaveLen(objects))))
	}

	It("spares an object that replaces ours just before the deletion", func(ctx context.Context) {
		w = newWorld(ctx)
		reached, replaced := make(chan struct{}), make(chan struct{})
		pause := sync.OnceFunc(func() { close(reached); <-replaced })
		w.registerBehind(ctx, func(_ http.ResponseWriter, request *http.Request) bool {
			if request.Method == http.MethodDelete && strings.HasSuffix(request.URL.Path, "/goes") {
				pause()
			}
			return false
		})
		p := w.deliver(ctx, "app", []string{stays, goes})
		p.awaitReady(ctx)

		p.redeclare(ctx, stays)
		Eventually(ctx, reached).Should(BeClosed())
		w.live(goes).delete(ctx)
		theirs := w.live(goes).create(ctx, "someone")
		close(replaced)

		awaitInventoryOf(ctx, 1)
		Expect(w.live(goes).get(ctx)).To(Equal(theirs))
	})

	It("finds an object whose creation the hub did not live to hear of", func(ctx context.Context) {
		w = newWorld(ctx)
		reached, crashed := make(chan struct{}), make(chan struct{})
		pause := sync.OnceFunc(func() { close(reached); <-crashed })
		w.registerBehind(ctx, func(_ http.ResponseWriter, request *http.Request) bool {
			// Deployments follow ConfigMaps, and no fingerprint is recorded before the end.
			if request.Method == http.MethodPatch && strings.HasSuffix(request.URL.Path, "/deployments/web") {
				pause()
			}
			return false
		})
		p := w.deliver(ctx, "app", []string{goes, deployment("web", "web:1")})
		Eventually(ctx, reached).Should(BeClosed())
		stopHub()
		close(crashed)
		expectStanding(ctx, goes)

		p.delete(ctx)
		startHub()

		p.awaitGone(ctx)
		Expect(w.live(goes).lookUp(ctx)).To(beNotFound())
		Expect(w.live(deployment("web", "web:1")).lookUp(ctx)).To(beNotFound())
	})

	Context("on a plain connection", func() {
		BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

		It("deletes what the source drops, and nothing that only looks like ours", func(ctx context.Context) {
			p := w.deliver(ctx, "app", []string{stays, goes})
			p.awaitReady(ctx)
			copied := with(annotated(configMap("copied", "1"), v1alpha1.OwnerAnnotation, p.fullName), w.agentNamespace("one"), "metadata", "labels", v1alpha1.AgentLabel)
			w.live(copied).create(ctx, "someone")

			p.redeclare(ctx, stays)

			awaitInventoryOf(ctx, 1)
			Expect(w.live(goes).lookUp(ctx)).To(beNotFound())
			expectStanding(ctx, stays, copied)
		})

		It("waits for the rest of the revision to be applied, but not to be healthy", func(ctx context.Context) {
			w.cluster.Exempt(sandbox.Deployment(w.name, "web"))
			p := w.deliver(ctx, "app", []string{stays, goes})
			p.awaitReady(ctx)

			p.redeclare(ctx, stays, deployment("web", ""))
			Eventually(ctx, p.summary).Should(beStalled("image"))
			Consistently(ctx, w.live(goes).lookUp).Should(Succeed())

			p.redeclare(ctx, stays, deployment("web", "web:1"))
			Eventually(ctx, w.live(goes).lookUp).Should(beNotFound())
		})

		It("releases what holds data or is marked Never, and can take it up again", func(ctx context.Context) {
			kept := []string{namespace("$NS"), widgetCRD, claim, volume, annotated(goes, v1alpha1.DeleteAnnotation, "Never")}
			p := w.deliver(ctx, "app", append([]string{stays}, kept...))
			p.awaitReady(ctx)
			w.live(widget("theirs", 1)).create(ctx, "someone")

			p.delete(ctx)

			p.awaitGone(ctx)
			Expect(w.live(stays).lookUp(ctx)).To(beNotFound())
			expectStanding(ctx, append(kept, widget("theirs", 1))...)
			w.deliver(ctx, "app", kept).awaitReady(ctx)
		})

		It("deletes those kinds when they are marked Always, but no CRD that others still use", func(ctx context.Context) {
			p := w.deliver(ctx, "app", []string{always(namespace("$NS-doomed")), always(widgetCRD), always(claim), always(volume)})
			p.awaitReady(ctx)
			w.live(widget("theirs", 1)).create(ctx, "someone")

			p.delete(ctx)
			Eventually(ctx, p.summary).Should(HaveField("Status.Pending", ContainElement(HaveField("Message", ContainSubstring("theirs")))))
			expectStanding(ctx, widgetCRD, widget("theirs", 1))

			w.live(widget("theirs", 1)).delete(ctx)
			for _, document := range []string{widgetCRD, claim, volume} {
				Eventually(ctx, w.live(document).lookUp).Should(beNotFound())
			}
			// The sandbox has no controller to finish a namespace off, so this is a finalizer that hangs.
			Eventually(ctx, p.summary).Should(beWaiting("-doomed", "finalizer kubernetes", v1alpha1.AbandonAnnotation))
			w.liveOn(box.Management, `{apiVersion: mooring.dev/v1alpha1, kind: ClusterProfile, metadata: {name: $NS-app}}`).
				patch(ctx, sandbox.AdminUser, `{metadata: {annotations: {mooring.dev/abandon: "true"}}}`)
			p.awaitGone(ctx)
		})

		It("keeps a namespace that another profile declares, even if marked Always", func(ctx context.Context) {
			leaving := w.deliver(ctx, "leaving", []string{always(namespace("$NS")), goes})
			leaving.awaitReady(ctx)
			staying := w.deliver(ctx, "staying", []string{namespace("$NS")})
			staying.awaitReady(ctx)
			w.live(claim).create(ctx, "someone")

			leaving.delete(ctx)

			leaving.awaitGone(ctx)
			expectStanding(ctx, namespace("$NS"), claim)
			staying.awaitReady(ctx)
		})

		It("never touches an object that was there first", func(ctx context.Context) {
			theirs := w.live(configMap("goes", "theirs")).create(ctx, "someone")
			p := w.deliver(ctx, "app", []string{goes})
			Eventually(ctx, p.get).Should(beStalled(v1alpha1.ReasonConflict, "goes", "takeOwnership"))

			p.delete(ctx)

			p.awaitGone(ctx)
			Expect(w.live(goes).get(ctx)).To(Equal(theirs))
		})

		It("leaves nothing of a rollout that failed half-way", func(ctx context.Context) {
			p := w.deliver(ctx, "app", []string{stays, deployment("refused", ""), deployment("web", "web:1")})
			Eventually(ctx, p.summary).Should(beStalled("refused"))
			expectStanding(ctx, stays, deployment("web", "web:1"))

			p.delete(ctx)

			p.awaitGone(ctx)
			Expect(w.live(stays).lookUp(ctx)).To(beNotFound())
			Expect(w.live(deployment("web", "web:1")).lookUp(ctx)).To(beNotFound())
			Expect(w.listInventories(ctx)).To(BeEmpty())
			Expect(w.listRenderSecrets(ctx)).To(BeEmpty())
		})

		It("leaves nothing of edits in quick succession", func(ctx context.Context) {
			p := w.deliver(ctx, "app", []string{stays})
			p.awaitReady(ctx)
			brief := []string{configMap("a", "1"), configMap("b", "1"), configMap("c", "1"), configMap("d", "1")}

			for _, document := range brief {
				p.redeclare(ctx, stays, document)
			}
			p.redeclare(ctx, configMap("stays", "2"))

			Eventually(ctx, w.live(stays).get).Should(haveAt("2", "data", "key"))
			awaitInventoryOf(ctx, 1)
			for _, document := range brief {
				Expect(w.live(document).lookUp(ctx)).To(beNotFound())
			}
		})
	})
})
