package integration

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("A rollout", func() {
	var w *world
	settings, other, web := configMap("settings", "1"), configMap("other", "1"), deployment("web", "web:1")
	// awaitHubPass returns once the hub has taken up everything that came before.
	awaitHubPass := func(ctx context.Context, p *profile) {
		GinkgoHelper()
		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.Tier++ })
		p.awaitReady(ctx)
	}

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("follows the default order, whatever the source's, and withdraws in reverse", func(ctx context.Context) {
		const webhooks = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}}`
		order := []string{"customresourcedefinitions", "configmaps", "deployments", "widgets", "validatingwebhookconfigurations"}
		requests := hubRequestsFromNow(w.cluster)
		resources := func(verb string) (resources []string) {
			ours := requests().Where(func(r audit.Request) bool {
				return r.Verb == verb && r.Code < 300 && slices.Contains(order, r.Resource) &&
					(r.Namespace == w.name || r.Name == w.name || r.Name == w.expand("widgets.$NS.example.com"))
			})
			slices.SortFunc(ours, func(a, b audit.Request) int { return a.Time.Compare(b.Time) })
			for _, request := range ours {
				resources = append(resources, request.Resource)
			}
			return slices.Compact(resources)
		}

		p := w.deliver(ctx, "app", []string{webhooks, widget("gear", 1), web, settings, annotated(widgetCRD, v1alpha1.DeleteAnnotation, "Always")})
		p.awaitReady(ctx)
		Expect(resources("patch")).To(Equal(order))

		p.delete(ctx)
		p.awaitGone(ctx)
		slices.Reverse(order)
		Expect(resources("delete")).To(Equal(order))
	})

	It("spends one request on a changed object, and none on the others", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{settings, other, web, service("web")})
		p.awaitWatched(ctx)
		requests := hubRequestsFromNow(w.cluster)

		p.redeclare(ctx, service("web"), "# A remark\n"+web, other, configMap("settings", "2"))

		Eventually(ctx, w.live(settings).get).Should(haveAt("2", "data", "key"))
		awaitHubPass(ctx, p)
		Expect(requests().Where(func(r audit.Request) bool { return r.Namespace == w.name })).
			To(HaveExactElements(And(HaveField("Verb", "patch"), HaveField("Name", "settings"))))
	})

	It("leaves drift until the next revision under Continuous", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{settings, other}, syncingBy(v1alpha1.SyncContinuous))
		p.awaitWatched(ctx)

		w.live(settings).patch(ctx, "intruder", `{data: {key: edited}}`)
		Eventually(ctx, w.listInventories).Should(HaveExactElements(HaveField("Status.Drifted", HaveLen(1))))
		awaitHubPass(ctx, p)
		Consistently(ctx, w.live(settings).get).Should(haveAt("edited", "data", "key"))

		p.redeclare(ctx, settings, configMap("other", "2"))
		Eventually(ctx, w.live(other).get).Should(haveAt("2", "data", "key"))
		Eventually(ctx, w.live(settings).get).Should(haveAt("1", "data", "key"))
	})

	It("happens once on each cluster under OneTime, whatever restarts", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{settings}, syncingBy(v1alpha1.SyncOneTime))
		p.awaitWatched(ctx)
		writes := w.addOnWritesFromNow()

		w.live(settings).patch(ctx, "intruder", `{data: {key: edited}}`)
		p.redeclare(ctx, configMap("settings", "2"))
		restartHub()
		w.register(ctx, box.Clusters[1], "two")

		Eventually(ctx, w.liveOn(box.Clusters[1], settings).get).Should(haveAt("2", "data", "key"))
		awaitHubPass(ctx, p)
		Expect(writes()).To(BeEmpty())
	})

	It("never shows as drift", func(ctx context.Context) {
		revision := func(n int) []string {
			value := string(rune('a' + n))
			return []string{
				configMap("settings", value), secret("password", value), deployment("web", "web:"+value),
				widgetCRD, widget("gear", n), configMap(fmt.Sprint("passing-", n/3), value),
			}
		}
		p := w.deliver(ctx, "app", revision(0))
		p.awaitWatched(ctx)
		inventories, err := w.listInventories(ctx)
		Expect(err).NotTo(HaveOccurred())
		reports, err := w.cluster.Client.Watch(ctx, &v1alpha1.ResourceSummaryList{},
			&client.ListOptions{Namespace: w.agentNamespace("one"), Raw: &metav1.ListOptions{ResourceVersion: inventories[0].ResourceVersion}})
		Expect(err).NotTo(HaveOccurred())
		defer reports.Stop()

		for n := 1; n <= 8; n++ {
			p.redeclare(ctx, revision(n)...)
			Eventually(ctx, w.live(widget("gear", n)).get).Should(haveAt(n, "spec", "size"))
		}
		awaitHubPass(ctx, p)
		p.delete(ctx)

		for event := range reports.ResultChan() {
			Expect(event.Object).To(HaveField("Status.Drifted", BeEmpty()))
			if event.Type == watch.Deleted {
				return
			}
		}
		Fail("the watch ended before the inventory was deleted")
	})

	Context("and health", func() {
		var workload sandbox.Workload
		BeforeEach(func() {
			workload = sandbox.Deployment(w.name, "web")
			w.cluster.Exempt(workload)
		})

		It("is Ready only while its objects are healthy", func(ctx context.Context) {
			p := w.deliver(ctx, "app", []string{web, widgetCRD, widget("gear", 1)})
			Eventually(ctx, p.summary).Should(And(beWaiting(v1alpha1.ReasonUnhealthy, "web"), HaveField("Status.Objects.Applied", BeEquivalentTo(3))))

			Expect(w.cluster.MarkAvailable(ctx, workload)).To(Succeed())
			p.awaitWatched(ctx)

			Expect(w.cluster.MarkUnavailable(ctx, workload)).To(Succeed())
			Eventually(ctx, p.get).Should(beWaiting(v1alpha1.ReasonUnhealthy, "web"))
			Expect(w.listInventories(ctx)).To(HaveExactElements(HaveField("Status.Unhealthy", HaveExactElements(HaveField("Object.Name", "web")))))

			Expect(w.cluster.MarkAvailable(ctx, workload)).To(Succeed())
			p.awaitReady(ctx)
		})

		It("needs no agent, and says that there is none", func(ctx context.Context) {
			agent := w.cluster.Agent(w.agentNamespace("one"))
			agent.Hold()
			p := w.deliver(ctx, "app", []string{settings, web})
			Eventually(ctx, p.summary).Should(haveCondition(v1alpha1.DriftedCondition, metav1.ConditionUnknown, v1alpha1.ReasonAgentNotReporting))
			Expect(p.summary(ctx)).To(beWaiting(v1alpha1.ReasonUnhealthy, "web"))
			Eventually(ctx, w.registered("one").get).Should(And(beConnected(), haveAgentReporting(metav1.ConditionFalse)))

			Expect(w.cluster.MarkAvailable(ctx, workload)).To(Succeed())
			p.awaitReady(ctx)

			agent.Release()
			Eventually(ctx, p.get).Should(haveCondition(v1alpha1.DriftedCondition, metav1.ConditionFalse))
			Eventually(ctx, w.registered("one").get).Should(haveAgentReporting(metav1.ConditionTrue))
		})
	})
})
