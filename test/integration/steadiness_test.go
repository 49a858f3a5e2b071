package integration

import (
	"context"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("A steady fleet", func() {
	var w *world
	var p *profile
	settings := configMap("settings", "declared")
	// everyRequestFromNow covers hub and agent, on all API servers.
	everyRequestFromNow := func() func() audit.Requests {
		servers := append([]*sandbox.Cluster{box.Management}, box.Clusters...)
		marks := make([]audit.Mark, len(servers))
		for i, server := range servers {
			marks[i] = server.Audit.Mark()
		}
		return func() (all audit.Requests) {
			for i, server := range servers {
				requests, err := server.Audit.Since(marks[i])
				Expect(err).NotTo(HaveOccurred())
				all = append(all, requests.By(sandbox.HubUser, sandbox.AgentUser(w.agentNamespace("one")))...)
			}
			return all
		}
	}
	// deliverLatecomer proves that the hub is at work. Every write that it causes names it.
	deliverLatecomer := func(ctx context.Context) {
		GinkgoHelper()
		w.deliver(ctx, "latecomer", []string{configMap("latecomer", "1")}).awaitReady(ctx)
	}
	notLatecomer := func(r audit.Request) bool { return !strings.Contains(r.URI+r.Name, "latecomer") }

	BeforeEach(func(ctx context.Context) {
		// A hub that has run for a while renews its watches, and probes the management cluster once it has delivered there.
		restartHub()
		w = oneCluster(ctx)
		w.register(ctx, box.Clusters[1], "two", func(r *sandbox.Registration) { r.Agent.Placement = v1alpha1.PlacementHub })
		p = w.deliver(ctx, "app", []string{namespace("$NS"), settings, secret("password", "x"), service("web"), deployment("web", "web:1"), widgetCRD, widget("gear", 1)})
		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		p.awaitWatched(ctx)
		Expect(box.Clusters[1].AwaitAgent(ctx, w.agentNamespace("two"))).To(Succeed())
		for _, name := range []string{"one", "two"} {
			Eventually(ctx, w.registered(name).get).Should(haveAgentReporting(metav1.ConditionTrue))
		}
		Eventually(ctx, p.get).Should(haveCondition(v1alpha1.DriftedCondition, metav1.ConditionFalse))
	})

	It("makes no request, even as unrelated objects come and go", func(ctx context.Context) {
		requests := everyRequestFromNow()

		w.setSource(ctx, "unrelated", settings)
		w.live(configMap("unrelated", "1")).create(ctx, "someone")
		w.live(settings).patch(ctx, "a-controller", `{metadata: {annotations: {seen: "true"}}}`)

		// Longer than the hub's patience with an agent, which is its longest short timer.
		Consistently(ctx, requests).WithTimeout(2500 * time.Millisecond).Should(BeEmpty())
	})

	It("sees no write when the hub and the agent restart", func(ctx context.Context) {
		requests := everyRequestFromNow()
		agent := w.cluster.Agent(w.agentNamespace("one"))

		agent.Hold()
		agent.Release()
		restartHub()

		deliverLatecomer(ctx)
		Expect(w.cluster.AwaitAgent(ctx, w.agentNamespace("one"))).To(Succeed())
		Consistently(ctx, func() audit.Requests { return requests().Writes().Where(notLatecomer) }).Should(BeEmpty())
	})

	It("sees no write when a starting hub cannot list the clusters", func(ctx context.Context) {
		blinkered := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: w.name}, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"", "apiextensions.k8s.io"}, Resources: []string{"*"}, Verbs: []string{"*"}},
			{APIGroups: []string{v1alpha1.Group}, Resources: []string{"clusterprofiles", "clustersummaries", "*/status"}, Verbs: []string{"*"}},
		}}
		Expect(box.Management.Client.Create(ctx, blinkered)).To(Succeed())
		bindHubTo := func(ctx context.Context, role string) {
			GinkgoHelper()
			binding := &rbacv1.ClusterRoleBinding{
				ObjectMeta: metav1.ObjectMeta{Name: sandbox.HubBinding},
				RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role},
				Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: sandbox.HubUser}},
			}
			Expect(box.Management.Client.Delete(ctx, binding)).To(Succeed())
			Expect(box.Management.Client.Create(ctx, binding)).To(Succeed())
		}
		stopHub()
		bindHubTo(ctx, blinkered.Name)
		DeferCleanup(bindHubTo, "cluster-admin")
		requests := everyRequestFromNow()

		startHub()
		Eventually(ctx, requests).Should(ContainElement(And(HaveField("Resource", "workloadclusters"), HaveField("Verb", "list"), HaveField("Code", 403))))
		bindHubTo(ctx, "cluster-admin")

		deliverLatecomer(ctx)
		Expect(requests().Writes().Where(notLatecomer)).To(BeEmpty())
	})

	It("has nothing withdrawn when someone deletes a ClusterSummary", func(ctx context.Context) {
		requests := hubRequestsFromNow(w.cluster)
		summary, err := p.summary(ctx)
		Expect(err).NotTo(HaveOccurred())

		Expect(box.Management.Client.Delete(ctx, summary)).To(Succeed())

		Eventually(ctx, p.summary).Should(And(HaveField("UID", Not(Equal(summary.UID))), haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue)))
		Expect(requests().Writes()).To(BeEmpty())
		w.proveEnforced(ctx, settings)
	})

	It("has nothing withdrawn when the ClusterProfile CRD is deleted, and is adopted again", func(ctx context.Context) {
		requests := everyRequestFromNow()
		crd := w.liveOn(box.Management, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: clusterprofiles.mooring.dev}}`)
		reinstall := func(ctx context.Context) {
			GinkgoHelper()
			Eventually(ctx, crd.lookUp).WithTimeout(time.Minute).Should(beNotFound())
			Expect(box.InstallCRDs(ctx, box.Management)).To(Succeed())
			Eventually(ctx, func() error { return box.Management.Client.List(ctx, &v1alpha1.ClusterProfileList{}) }).Should(Succeed())
		}

		crd.delete(ctx)
		reinstall(ctx)
		Eventually(ctx, func() error { _, err := p.summary(ctx); return err }).Should(beNotFound())
		restartHub()

		w.createProfile(ctx, "app", func(spec *v1alpha1.ProfileSpec) {
			spec.PolicyRefs = []v1alpha1.PolicyRef{{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: "app"}}}
		}).awaitReady(ctx)
		Expect(requests().Writes().Where(func(r audit.Request) bool {
			return !slices.Contains([]string{"clusterprofiles", "clustersummaries"}, r.Resource)
		})).To(BeEmpty())
	})
})
