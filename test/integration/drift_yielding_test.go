package integration

import (
	"context"
	"fmt"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
)

func autoscalerOf(target, owner string) string {
	document := fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: scaler, namespace: $NS},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %s}}}`, target)
	if owner == "" {
		return document
	}
	return with(document, []any{map[string]any{"apiVersion": "keda.sh/v1alpha1", "kind": owner, "name": "scaler", "uid": "1"}}, "metadata", "ownerReferences")
}

var _ = Describe("Replicas", func() {
	web, next := deployment("web", "web:1"), deployment("web", "web:2")

	expectKept := func(ctx context.Context, g *guarded, replicas int, upgraded string) {
		GinkgoHelper()
		g.settle(ctx)
		Expect(g.summary(ctx)).To(haveSeenNoDrift())
		g.live(web).patch(ctx, byHand, setOp(mainContainer+"/image", "other"))
		Eventually(ctx, g.live(web).get).Should(haveInContainer("web:1", "image"))
		g.upgrade(ctx, upgraded)
		Expect(g.live(web).get(ctx)).To(And(haveAt(replicas, "spec", "replicas"), haveInContainer("web:2", "image")))
	}

	DescribeTable("stay as an autoscaler set them, through repair and upgrade", func(ctx context.Context, owner string, steps ...int) {
		g := guard(ctx, []string{web})
		g.live(autoscalerOf("web", owner)).create(ctx, "keda")

		for _, replicas := range steps {
			g.live(web).scaleAs(ctx, byAutoscaler, replicas)
			g.settle(ctx)
		}

		expectKept(ctx, g, steps[len(steps)-1], next)
	},
		Entry("scaled up", "", 3),
		Entry("scaled to zero by KEDA", "ScaledObject", 0),
		Entry("scaled up and then to zero", "ScaledObject", 3, 0),
		Entry("scaled to zero and up again", "ScaledObject", 0, 4),
	)

	DescribeTable("go back after a manual scale", func(ctx context.Context, autoscaler string, autoscaled, replicas int) {
		g := guard(ctx, []string{web})
		if autoscaler != "" {
			g.live(autoscaler).create(ctx, byController)
		}
		if autoscaled > 0 {
			g.live(web).scaleAs(ctx, byAutoscaler, autoscaled)
			g.settle(ctx)
		}

		g.live(web).scaleAs(ctx, "kubectl", replicas)

		Eventually(ctx, g.summary).Should(haveLastDrift(v1alpha1.DriftRepaired, inFields("spec.replicas")))
		Expect(g.live(web).get(ctx)).To(haveAt(1, "spec", "replicas"))
	},
		Entry("up", "", 0, 5),
		Entry("up, after an autoscaler has gone", "", 3, 5),
		Entry("to zero", "", 0, 0),
		Entry("to zero, which switches off a plain HPA", autoscalerOf("web", ""), 3, 0),
		Entry("to zero, when KEDA scales something else", autoscalerOf("other", "ScaledObject"), 0, 0),
	)

	It("keep their value when the manifest drops them, as the preview says", func(ctx context.Context) {
		g := guard(ctx, []string{with(web, int64(4), "spec", "replicas")})
		g.edit(ctx, syncingBy(v1alpha1.SyncDryRun))
		Eventually(ctx, g.summary).Should(HaveField("Status.Preview", Not(BeNil())))

		g.declare(ctx, withoutReplicas(next))

		Eventually(ctx, g.summary).Should(HaveField("Status.Preview.Changes", ConsistOf(HaveField("Detail", And(ContainSubstring("web:2"), Not(ContainSubstring("replicas")))))))
		g.edit(ctx, syncingBy(v1alpha1.SyncDriftDetection))
		Eventually(ctx, g.live(web).get).Should(haveInContainer("web:2", "image"))
		Expect(g.live(web).get(ctx)).To(haveAt(4, "spec", "replicas"))
	})

	It("cost no request when the manifest does not set them", func(ctx context.Context) {
		g := guard(ctx, []string{withoutReplicas(web)})
		mark := g.cluster.Audit.Mark()

		g.live(web).scaleAs(ctx, byAutoscaler, 3)

		g.settle(ctx)
		Expect(g.hubRequestsSince(mark, web)).To(BeEmpty())
		expectKept(ctx, g, 3, withoutReplicas(next))
	})
})

var _ = Describe("What controllers fill", func() {
	hooks := func(policy string, timeout int) string {
		return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [{
  name: check.example.com, sideEffects: None, admissionReviewVersions: [v1], failurePolicy: %s, timeoutSeconds: %d,
  clientConfig: {caBundle: "", service: {namespace: $NS, name: hook}}}]}`, policy, timeout)
	}

	DescribeTable("is kept through an upgrade", func(ctx context.Context, manager, pointer, value string, path ...string) {
		g := guard(ctx, []string{hooks("Ignore", 5)})

		g.live(hooks("Ignore", 5)).patch(ctx, manager, setOp(pointer, value))
		g.settle(ctx)
		g.upgrade(ctx, hooks("Ignore", 6))

		Expect(g.live(hooks("Ignore", 6)).get(ctx)).To(And(haveAt(value, path...), haveAt(6, "webhooks", "0", "timeoutSeconds")))
		Expect(g.summary(ctx)).To(haveSeenNoDrift())
	},
		Entry("a caBundle", "cainjector", "/webhooks/0/clientConfig/caBundle", "Y2E=", "webhooks", "0", "clientConfig", "caBundle"),
		Entry("a caBundle from an install script", "kubectl-patch", "/webhooks/0/clientConfig/caBundle", "Y2E=", "webhooks", "0", "clientConfig", "caBundle"),
		Entry("a failurePolicy raised to Fail", "istiod", "/webhooks/0/failurePolicy", "Fail", "webhooks", "0", "failurePolicy"),
	)

	DescribeTable("does not include a failurePolicy", func(ctx context.Context, manager, declared, edited string) {
		g := guard(ctx, []string{hooks(declared, 5)})

		g.live(hooks(declared, 5)).patch(ctx, manager, setOp("/webhooks/0/failurePolicy", edited))

		Eventually(ctx, g.live(hooks(declared, 5)).get).Should(haveAt(declared, "webhooks", "0", "failurePolicy"))
	},
		Entry("that is lowered", "istiod", "Fail", "Ignore"),
		Entry("that is raised by hand", byHand, "Ignore", "Fail"),
	)

	It("includes an aggregated role's rules", func(ctx context.Context) {
		role := `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, rules: [],
  aggregationRule: {clusterRoleSelectors: [{matchLabels: {into: $NS}}]}}`
		g := guard(ctx, []string{role})

		g.live(role).patch(ctx, "clusterrole-aggregation-controller", `{rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`)
		g.settle(ctx)
		g.upgrade(ctx, annotated(role, "revision", "2"))

		Expect(g.live(role).get(ctx)).To(haveAt(HaveLen(1), "rules"))
		Expect(g.summary(ctx)).To(haveSeenNoDrift())
	})
})

var _ = Describe("A Job with a TTL", func() {
	job := `{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: $NS, annotations: {mooring.dev/wait: "false"}},
  spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: once}]}}}}`

	It("is not created again once it has finished", func(ctx context.Context) {
		g := guard(ctx, []string{job})
		g.live(job).writeStatusAs(ctx, byAutoscaler, `{succeeded: 1, startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-01T00:01:00Z",
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`)

		g.live(job).delete(ctx)
		g.settle(ctx)
		g.upgrade(ctx, job, configMap("new", "value"))

		Expect(g.live(job).lookUp(ctx)).To(beNotFound())
		Expect(g.summary(ctx)).To(And(haveSeenNoDrift(), haveNoStandingDrift()))
	})

	It("is created again if it is deleted while it runs", func(ctx context.Context) {
		g := guard(ctx, []string{job})

		g.live(job).delete(ctx)

		Eventually(ctx, g.live(job).lookUp).Should(Succeed())
	})
})

var _ = Describe("A fight", func() {
	It("makes the hub back off, name the opponent, and give the exclusion that settles it", func(ctx context.Context) {
		settings := with(configMap("settings", ""), map[string]any{"a": "ours", "b": "ours", "c": "ours", "d": "ours", "calm": "ours"}, "data")
		g := guard(ctx, []string{settings})
		strike := func(ctx context.Context) (*v1alpha1.ClusterSummary, error) {
			g.live(settings).patch(ctx, byController, `{data: {a: theirs, b: theirs, c: theirs, d: theirs}}`)
			return g.summary(ctx)
		}

		var message string
		Eventually(ctx, strike).WithPolling(5 * time.Millisecond).Should(And(haveStandingDrift(byController, "/data/a", "driftExclusions"),
			Satisfy(func(summary *v1alpha1.ClusterSummary) bool {
				message = meta.FindStatusCondition(summary.Status.Conditions, v1alpha1.DriftedCondition).Message
				return true
			})))

		var hint v1alpha1.DriftExclusion
		Expect(yaml.UnmarshalStrict([]byte(regexp.MustCompile(`\{paths.*\}`).FindString(message)), &hint)).To(Succeed())
		g.revise(ctx, func() {
			g.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.DriftExclusions = []v1alpha1.DriftExclusion{hint} })
		})
		Expect(strike(ctx)).To(haveNoStandingDrift())
		g.expectSilence(ctx, settings)
		Expect(g.summary(ctx)).To(haveNoStandingDrift())
		Expect(g.live(settings).get(ctx)).To(And(haveAt("theirs", "data", "a"), haveAt("theirs", "data", "d")))
	})

	It("ends in a repair once the opponent stops", func(ctx context.Context) {
		settings := configMap("settings", "ours")
		g := guard(ctx, []string{settings})

		Eventually(ctx, func(ctx context.Context) (*v1alpha1.ClusterSummary, error) {
			g.live(settings).patch(ctx, byController, `{data: {key: theirs}}`)
			return g.summary(ctx)
		}).Should(haveLastDrift(v1alpha1.DriftContested, causedBy(byController)))

		Eventually(ctx, g.summary).Should(haveNoStandingDrift())
		Expect(g.live(settings).get(ctx)).To(haveAt("ours", "data", "key"))
	})
})
