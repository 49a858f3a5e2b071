package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("A cluster's own checks", func() {
	var w *world
	var one registered
	settings, gate := configMap("settings", "declared"), configMap("gate", "open")
	const gateIsOpen = `[{
		name: gate,
		resourceSelectors: [{version: v1, kind: ConfigMap, namespace: $NS, name: gate, evaluateCEL: [{name: open, rule: "resource.data.key == 'open'"}]}],
		condition: "function evaluate() return {pass = #resources == 1, message = 'the gate is shut'} end"}]`
	checks := strings.NewReplacer("\n", " ", "\t", "").Replace(gateIsOpen)
	haveConnection := func(status v1alpha1.ConnectionStatus) types.GomegaMatcher {
		return HaveField("Status.ConnectionStatus", status)
	}

	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		one = w.registered("one")
	})

	It("hold back a new cluster until it is ready, and never again", func(ctx context.Context) {
		one.create(ctx)
		one.patch(ctx, `{spec: {readinessChecks: `+checks+`}}`)
		Eventually(ctx, one.get).Should(beStalled(v1alpha1.ReasonInvalidKubeconfig))
		one.setKubeconfig(ctx, w.cluster.Kubeconfig(sandbox.HubUser))
		p := w.deliver(ctx, "app", []string{settings})
		Eventually(ctx, p.summary).Should(beWaiting(`readinessChecks "gate" does not pass: the gate is shut`))
		Expect(w.live(settings).lookUp(ctx)).To(beNotFound())

		w.live(gate).create(ctx, "user")
		p.awaitWatched(ctx)
		Eventually(ctx, one.get).Should(beConnected())

		w.live(gate).delete(ctx)
		restartHub()
		w.proveEnforced(ctx, settings)
	})

	It("show a cluster as Down after enough failures in a row, while repair goes on", func(ctx context.Context) {
		w.live(gate).create(ctx, "user")
		w.register(ctx, w.cluster, "one")
		w.deliver(ctx, "app", []string{settings}).awaitWatched(ctx)
		one.patch(ctx, `{spec: {consecutiveFailureThreshold: 2, livenessChecks: `+checks+`}}`)
		Eventually(ctx, one.get).Should(And(haveCondition(v1alpha1.LiveCondition, metav1.ConditionTrue), haveConnection(v1alpha1.ConnectionHealthy)))

		w.live(gate).patch(ctx, "user", `{data: {key: shut}}`)
		Eventually(ctx, one.get).Should(And(haveConnection(v1alpha1.ConnectionDown),
			haveCondition(v1alpha1.LiveCondition, metav1.ConditionFalse, "the gate is shut"),
			haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue, "connected, but", "the gate is shut")))
		w.proveEnforced(ctx, settings)

		w.live(gate).patch(ctx, "user", `{data: {key: open}}`)
		Eventually(ctx, one.get).Should(And(haveCondition(v1alpha1.LiveCondition, metav1.ConditionTrue), haveConnection(v1alpha1.ConnectionHealthy)))
	})

	It("leave a cluster Healthy below the threshold", func(ctx context.Context) {
		w.register(ctx, w.cluster, "one")
		Eventually(ctx, one.get).Should(haveConnection(v1alpha1.ConnectionHealthy))
		requests := hubRequestsFromNow(w.cluster)

		one.patch(ctx, `{spec: {consecutiveFailureThreshold: 100, livenessChecks: `+checks+`}}`)

		// The watch lists once too, so the third list belongs to the second run.
		Eventually(ctx, func() audit.Requests {
			return requests().Where(func(r audit.Request) bool { return r.Verb == "list" && r.Namespace == w.name })
		}).Should(Satisfy(func(lists audit.Requests) bool { return len(lists) >= 3 }))
		Expect(one.get(ctx)).To(haveConnection(v1alpha1.ConnectionHealthy))
	})

	It("count failed probes against the same threshold", func(ctx context.Context) {
		link := w.newLink()
		w.register(ctx, w.cluster, "one", via(link))
		one.patch(ctx, `{spec: {consecutiveFailureThreshold: 1000}}`)
		Eventually(ctx, one.get).Should(beConnected())

		link.Cut()
		Eventually(ctx, one.get).Should(And(beWaiting(v1alpha1.ReasonUnreachable), haveConnection(v1alpha1.ConnectionHealthy)))
		one.patch(ctx, `{spec: {consecutiveFailureThreshold: 2}}`)
		Eventually(ctx, one.get).Should(haveConnection(v1alpha1.ConnectionDown))

		link.Restore()
		Eventually(ctx, one.get).Should(And(beConnected(), haveConnection(v1alpha1.ConnectionHealthy)))
	})

	DescribeTable("do not pass", func(ctx context.Context, kind, condition, message string) {
		w.register(ctx, w.cluster, "one")
		one.patch(ctx, `{spec: {consecutiveFailureThreshold: 1, livenessChecks: [{name: odd, resourceSelectors: [{version: v1, kind: `+kind+`}], condition: "`+condition+`"}]}}`)
		Eventually(ctx, one.get).Should(haveCondition(v1alpha1.LiveCondition, metav1.ConditionFalse, message))
	},
		Entry("on an unknown kind", "Nothing", "function evaluate() return {pass = true} end", "does not serve the kind Nothing"),
		Entry("with a script that does not compile", "Node", "function evaluate(", `"odd" is invalid`),
	)
})
