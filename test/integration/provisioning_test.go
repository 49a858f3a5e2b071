package integration

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

// What the hub pushes for the cluster "one".
const (
	pushedDeployment         = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: mooring-agent, namespace: $NS-one}}`
	pushedAccount            = `{apiVersion: v1, kind: ServiceAccount, metadata: {name: mooring-agent, namespace: $NS-one}}`
	pushedRole               = `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: mooring-agent, namespace: $NS-one}}`
	pushedRoleBinding        = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: mooring-agent, namespace: $NS-one}}`
	pushedClusterRole        = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: "mooring-agent:$NS-one"}}`
	pushedClusterRoleBinding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: "mooring-agent:$NS-one"}}`
	pushedCRD                = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: resourcesummaries.mooring.dev}}`
)

func pushedForAgent() []string {
	return []string{pushedDeployment, pushedAccount, pushedRole, pushedRoleBinding, pushedClusterRole, pushedClusterRoleBinding}
}

var _ = Describe("The pushed agent", func() {
	var w *world
	var p *profile
	var agent *sandbox.Agent
	settings := configMap("settings", "declared")

	BeforeEach(func(ctx context.Context) {
		w = oneCluster(ctx)
		agent = w.cluster.Agent(w.agentNamespace("one"))
		p = w.deliver(ctx, "app", []string{settings})
		p.awaitWatched(ctx)
	})

	It("may watch the inventory's kinds, write its own status, and do nothing else", func(ctx context.Context) {
		describe := func(rules []rbacv1.PolicyRule) (grants []string) {
			for _, rule := range rules {
				grants = append(grants, strings.Join(rule.Verbs, ",")+" "+strings.Join(rule.APIGroups, ",")+"/"+strings.Join(rule.Resources, ","))
			}
			return grants
		}
		clusterWide := func() ([]string, error) {
			var role rbacv1.ClusterRole
			err := w.cluster.Client.Get(ctx, client.ObjectKeyFromObject(w.live(pushedClusterRole).declared), &role)
			return describe(role.Rules), err
		}
		const logLevel = "list,watch mooring.dev/debuggingconfigurations"
		var role rbacv1.Role
		Expect(w.cluster.Client.Get(ctx, client.ObjectKeyFromObject(w.live(pushedRole).declared), &role)).To(Succeed())
		Expect(describe(role.Rules)).To(ConsistOf("list,watch mooring.dev/resourcesummaries", "update mooring.dev/resourcesummaries/status"))
		Expect(clusterWide()).To(ConsistOf(logLevel, "list,watch /configmaps"))

		p.redeclare(ctx, settings, secret("password", "x"), deployment("web", "web:1"))
		Eventually(ctx, clusterWide).Should(ConsistOf(logLevel, "list,watch /configmaps", "list,watch /secrets", "list,watch apps/deployments"))

		p.redeclare(ctx, deployment("web", "web:1"))
		Eventually(ctx, clusterWide).Should(ConsistOf(logLevel, "list,watch apps/deployments"))

		p.delete(ctx)
		Eventually(ctx, clusterWide).Should(ConsistOf(logLevel))
	})

	It("passes the restricted pod security standard, which its namespace enforces", func(ctx context.Context) {
		var pushed appsv1.Deployment
		Expect(w.cluster.Client.Get(ctx, client.ObjectKeyFromObject(w.live(pushedDeployment).declared), &pushed)).To(Succeed())
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pushed.Namespace, Name: "agent"}, Spec: pushed.Spec.Template.Spec}
		Expect(w.cluster.Client.Create(ctx, pod.DeepCopy(), client.DryRunAll)).To(Succeed())

		pod.Spec.Containers[0].SecurityContext = nil
		Expect(w.cluster.Client.Create(ctx, pod, client.DryRunAll)).To(MatchError(ContainSubstring(`violates PodSecurity "restricted`)))
	})

	It("is upgraded with the hub", func(ctx context.Context) {
		before := agent.PID()

		restartHub("--agent-image=example.com/mooring-agent:next")

		Eventually(ctx, w.live(pushedDeployment).get).Should(haveAt("example.com/mooring-agent:next", "spec", "template", "spec", "containers", "0", "image"))
		Eventually(ctx, agent.PID).ShouldNot(BeElementOf(0, before))
		w.proveEnforced(ctx, settings)
	})

	It("is put back, piece by piece, when deleted", func(ctx context.Context) {
		for _, document := range append(pushedForAgent(), pushedCRD) {
			uid := w.live(document).mustGet(ctx).GetUID()
			w.live(document).delete(ctx)
			// The CRD goes only after the inventories of every earlier spec, a namespace at a time.
			Eventually(ctx, w.live(document).get).WithTimeout(3 * time.Minute).ShouldNot(haveAt(uid, "metadata", "uid"))
		}

		Eventually(ctx, w.listInventories).Should(HaveLen(1))
		w.proveEnforced(ctx, settings)
	})

	It("is put right when edited", func(ctx context.Context) {
		w.live(pushedClusterRole).patch(ctx, "intruder", `[{op: add, path: /rules/-, value: {apiGroups: [""], resources: [secrets], verbs: [get]}}]`)
		w.live(pushedDeployment).patch(ctx, "intruder", `{spec: {replicas: 0}}`)

		Eventually(ctx, w.live(pushedClusterRole).get).Should(haveAt(HaveLen(2), "rules"))
		Eventually(ctx, w.live(pushedDeployment).get).Should(haveAt(1, "spec", "replicas"))
	})

	It("is put right at a bounded pace when a controller keeps changing it", func(ctx context.Context) {
		requests, started := hubRequestsFromNow(w.cluster), time.Now()
		restorations := func() int {
			return len(requests().Writes().Where(func(r audit.Request) bool { return r.Resource == "serviceaccounts" }))
		}

		for range 400 {
			w.live(pushedAccount).patch(ctx, "a-controller", `{metadata: {labels: {app.kubernetes.io/part-of: other}}}`)
		}

		Expect(restorations()).To(BeNumerically("<=", 50+2*time.Since(started).Seconds()))
		Eventually(ctx, w.live(pushedAccount).get).Should(haveAt("mooring", "metadata", "labels", "app.kubernetes.io/part-of"))
	})

	It("moves into the hub and out again while live", func(ctx context.Context) {
		w.registered("one").patch(ctx, `{spec: {agent: {placement: Hub}}}`)
		for _, document := range pushedForAgent() {
			Eventually(ctx, w.live(document).lookUp).Should(beNotFound())
		}
		Eventually(ctx, agent.PID).Should(BeZero())
		w.proveEnforced(ctx, settings)

		w.registered("one").patch(ctx, `{spec: {agent: {placement: InCluster}}}`)
		Eventually(ctx, agent.PID).ShouldNot(BeZero())
		requests := hubRequestsFromNow(w.cluster)
		w.proveEnforced(ctx, settings)
		p.awaitWatched(ctx)
		Expect(requests()).NotTo(ContainElement(HaveField("Subresource", "status")))
	})

	It("waits for rights that are missing", func(ctx context.Context) {
		stopHub()
		agent.Hold()
		w.live(pushedRoleBinding).delete(ctx)
		w.live(pushedClusterRoleBinding).delete(ctx)
		agent.Release()
		Eventually(ctx, agent.Log.Text).Should(MatchRegexp(`(?s)starting the agent.*starting the agent.*Waiting for the ResourceSummaries.*forbidden`))
		waiting := agent.PID()

		startHub()

		w.proveEnforced(ctx, settings)
		Expect(agent.PID()).To(Equal(waiting))
	})

	It("shows in status when its Deployment is down", func(ctx context.Context) {
		pushed := sandbox.Deployment(w.agentNamespace("one"), v1alpha1.AgentName)

		Expect(w.cluster.MarkUnavailable(ctx, pushed)).To(Succeed())
		Eventually(ctx, w.registered("one").get).Should(haveAgentReporting(metav1.ConditionFalse, "not available"))
		Eventually(ctx, p.get).Should(haveCondition(v1alpha1.DriftedCondition, metav1.ConditionUnknown, "not available"))

		Expect(w.cluster.MarkAvailable(ctx, pushed)).To(Succeed())
		Eventually(ctx, p.get).Should(haveCondition(v1alpha1.DriftedCondition, metav1.ConditionFalse))
	})

	It("and the hub each take their log verbosity from their own cluster", func(ctx context.Context) {
		const configuration = `{apiVersion: mooring.dev/v1alpha1, kind: DebuggingConfiguration, metadata: {name: default}, spec: {hub: 5, agent: 2}}`
		hubLogStart := len(hub.Log.Text())
		hubLog := func() string { return hub.Log.Text()[hubLogStart:] }
		Expect(agent.Log.Text()).NotTo(ContainSubstring("Compared an inventory"))
		for _, cluster := range []*sandbox.Cluster{box.Management, w.cluster} {
			w.liveOn(cluster, configuration).create(ctx, sandbox.AdminUser)
			DeferCleanup(func(ctx context.Context) error {
				return client.IgnoreNotFound(cluster.Client.Delete(ctx, decode(configuration)))
			})
		}
		Eventually(ctx, hubLog).Should(ContainSubstring(`"verbosity":5`))
		Eventually(ctx, agent.Log.Text).Should(ContainSubstring(`"verbosity":2`))

		p.redeclare(ctx, settings, secret("password", "hunter2-hunter2"))
		Eventually(ctx, hubLog).Should(MatchRegexp(`"Done".*Secret %s/password`, w.name))
		Eventually(ctx, agent.Log.Text).Should(ContainSubstring("Compared an inventory"))
		Expect(hubLog()).NotTo(Or(ContainSubstring("hunter2"), ContainSubstring("aHVudGVyMi")))

		w.live(configuration).delete(ctx)
		Eventually(ctx, agent.Log.Text).Should(ContainSubstring(`"verbosity":0`))
	})
})

var _ = Describe("A cluster that withholds the agent's rights", func() {
	var w *world
	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })
	pushesClusterRole := func(request *http.Request) bool {
		return request.Method == http.MethodPatch && strings.Contains(request.URL.Path, "/clusterroles/")
	}

	It("still gets its add-ons, says what failed, and gets its agent later", func(ctx context.Context) {
		var relented atomic.Bool
		w.registerBehind(ctx, func(answer http.ResponseWriter, request *http.Request) bool {
			refuse := pushesClusterRole(request) && !relented.Load()
			if refuse {
				http.Error(answer, "not allowed", http.StatusForbidden)
			}
			return refuse
		})

		w.deliver(ctx, "app", []string{configMap("settings", "1")}).awaitReady(ctx)
		Eventually(ctx, w.registered("one").get).Should(haveAgentReporting(metav1.ConditionFalse, v1alpha1.ReasonProvisionFailed, "clusterroles"))

		relented.Store(true)
		Eventually(ctx, w.registered("one").get).Should(haveAgentReporting(metav1.ConditionTrue))
	})

	It("gets a status that names a kind and then holds still", func(ctx context.Context) {
		w.registerBehind(ctx, func(_ http.ResponseWriter, request *http.Request) bool {
			if pushesClusterRole(request) {
				request.URL.RawQuery += "&dryRun=All"
			}
			return false
		})
		w.deliver(ctx, "a", []string{configMap("settings", "1")})
		w.deliver(ctx, "b", []string{secret("password", "1")})
		w.deliver(ctx, "c", []string{service("web")})
		Eventually(ctx, w.listInventories).Should(And(HaveLen(3), HaveEach(HaveField("Status.Unwatched", HaveLen(1)))))
		Eventually(ctx, w.registered("one").get).Should(haveAgentReporting(metav1.ConditionFalse, "cannot watch configmaps"))
		requests := hubRequestsFromNow(box.Management)

		for _, look := range strings.Split("abcdefghij", "") {
			w.registered("one").patch(ctx, `{metadata: {annotations: {look: `+look+`}}}`)
		}

		Consistently(ctx, func() audit.Requests {
			return requests().Writes().Where(func(r audit.Request) bool { return r.Namespace == w.name && r.Resource == "workloadclusters" })
		}).Should(BeEmpty())
	})
})
