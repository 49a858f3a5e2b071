package integration

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

var _ = Describe("An edit that withdraws from most clusters", func() {
	var w *world
	var p *profile
	names := []string{"one", "two", "three"}
	// Registrations of one API server cannot share an object, so each has a source of its own.
	countLive := func(ctx context.Context) (int, error) {
		var list corev1.ConfigMapList
		err := w.cluster.Client.List(ctx, &list, client.InNamespace(w.name))
		return len(list.Items), err
	}
	selectOnly := func(names ...string) specEdit {
		return func(spec *v1alpha1.ProfileSpec) {
			spec.ClusterSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "name", Operator: metav1.LabelSelectorOpIn, Values: names}}
		}
	}

	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		for _, name := range names {
			home := &world{name: w.name + "-" + name}
			w.register(ctx, w.cluster, name, func(r *sandbox.Registration) {
				r.Namespace, r.Labels["name"], r.Agent.Placement = home.name, name, v1alpha1.PlacementHub
			})
			DeferCleanup(home.tearDown)
			home.setSource(ctx, "app", w.expand(configMap(name, "1")))
		}
		p = w.deliver(ctx, "app", nil, leavingAfter(0))
		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(3)))
	})

	It("is held through restarts and further edits, until it is approved", func(ctx context.Context) {
		p.edit(ctx, selectOnly("one"))
		first := p.awaitHold(ctx)

		restartHub()
		p.edit(ctx, selectOnly("one", "typo"))
		p.setAnnotation(ctx, v1alpha1.ApproveAnnotation, first)
		p.awaitHold(ctx, first)
		Consistently(ctx, countLive).Should(Equal(3))

		Expect(p.approveByCLI(ctx)).To(ContainSubstring("withdrawal of 1 object"))
		p.awaitReady(ctx)
		Expect(countLive(ctx)).To(Equal(1))
	})

	It("deletes nothing if it is undone", func(ctx context.Context) {
		mark := w.cluster.Audit.Mark()
		p.edit(ctx, selectOnly("typo"))
		p.awaitHold(ctx)

		p.edit(ctx, selectOnly(names...))
		p.awaitReady(ctx)
		Expect(w.hubRequestsSince(mark).Writes()).NotTo(ContainElement(HaveField("Namespace", w.name)))
	})

	It("is not what leaving one of three is, nor deleting the profile", func(ctx context.Context) {
		p.edit(ctx, selectOnly("one", "two"))
		Eventually(ctx, countLive).Should(Equal(2))

		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(countLive(ctx)).To(BeZero())
	})
})

var _ = Describe("A cluster that stops matching", func() {
	settings := configMap("settings", "1")

	It("keeps its add-ons, enforced, for withdrawalDelay", func(ctx context.Context) {
		w := oneCluster(ctx)
		p := w.deliver(ctx, "app", []string{settings})
		p.awaitWatched(ctx)
		original := w.live(settings).mustGet(ctx)

		p.edit(ctx, alsoSelecting("world", "typo"))
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonWithdrawing, "keeps its add-ons until"))
		w.live(settings).patch(ctx, "intruder", `{data: {key: edited}}`)
		Eventually(ctx, w.live(settings).get).Should(haveAt("1", "data", "key"))
		p.edit(ctx, alsoSelecting("world", w.name))
		p.awaitReady(ctx)
		Expect(w.live(settings).get(ctx)).To(haveUIDOf(original))

		p.edit(ctx, leavingAfter(time.Second))
		w.setClusterLabel(ctx, "one", "world", "another")
		Eventually(ctx, w.live(settings).lookUp).Should(beNotFound())
	})
})

var _ = Describe("A withdrawal that cannot finish", func() {
	abandonment := func(ctx context.Context, p *profile) {
		GinkgoHelper()
		Eventually(ctx, func() ([]corev1.Event, error) {
			var events corev1.EventList
			err := box.Management.Client.List(ctx, &events, client.MatchingFields{"involvedObject.name": p.fullName})
			return events.Items, err
		}).Should(ContainElement(And(HaveField("Reason", v1alpha1.ReasonAbandoned), HaveField("Message", ContainSubstring("stay there")))))
	}

	It("names the finalizer, and is abandoned by annotating the profile", func(ctx context.Context) {
		w, settings := oneCluster(ctx), configMap("settings", "1")
		p := w.deliver(ctx, "app", []string{withFinalizer(deployment("web", "web:1")), settings})
		p.awaitReady(ctx)
		p.delete(ctx)
		Eventually(ctx, p.get).Should(beWaiting("example.com/hold", "mooring.dev/abandon=true"))

		p.setAnnotation(ctx, v1alpha1.AbandonAnnotation, "true")
		p.awaitGone(ctx)
		abandonment(ctx, p)
		Expect(w.live(settings).get(ctx)).To(beUndeleted())
	})

	It("names a dead cluster, and is abandoned by annotating its summary", func(ctx context.Context) {
		w := newWorld(ctx)
		link := w.newLink()
		cluster := w.register(ctx, w.cluster, "one", func(r *sandbox.Registration) { r.Via, r.Agent.Placement = link, v1alpha1.PlacementHub })
		p := w.deliver(ctx, "app", []string{configMap("settings", "1")})
		p.awaitReady(ctx)
		link.Cut()
		p.delete(ctx)
		Eventually(ctx, p.get).Should(beWaiting(w.expand("$NS/one: withdrawing"), "mooring.dev/abandon=true"))

		summary, err := p.summary(ctx)
		Expect(err).NotTo(HaveOccurred())
		update(ctx, box.Management, summary, func() { summary.Annotations = map[string]string{v1alpha1.AbandonAnnotation: "true"} })
		p.awaitGone(ctx)
		abandonment(ctx, p)

		By("deleting the dead cluster too")
		Expect(box.Management.Client.Delete(ctx, cluster)).To(Succeed())
		abandon := client.RawPatch("application/merge-patch+json", []byte(`{"metadata": {"annotations": {"mooring.dev/abandon": "true"}}}`))
		Expect(client.IgnoreNotFound(box.Management.Client.Patch(ctx, cluster, abandon))).To(Succeed())
		Eventually(ctx, func() error { return box.Management.Client.Get(ctx, client.ObjectKeyFromObject(cluster), cluster) }).Should(beNotFound())
	})
})
