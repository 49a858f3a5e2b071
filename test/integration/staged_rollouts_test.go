package integration

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/servers"
)

// stagedFleet is a world whose clusters each get a Deployment of their own name. Its image is the version.
type stagedFleet struct {
	*profile
	names []string
}

const twoStages = `stages: [{name: canary, clusterSelector: {matchLabels: {stage: canary}}%s}, {name: prod%s}]`

func stagedWeb(version int) string {
	return deployment("web-{{ .Cluster.metadata.name }}", fmt.Sprintf("web:{{ index .Cluster.metadata.labels `version` | default %d }}", version))
}

// newStagedFleet registers canary and the other clusters, and rolls out version 1 before the rules apply.
func newStagedFleet(ctx context.Context, w *world, rules string, others ...string) *stagedFleet {
	GinkgoHelper()
	f := &stagedFleet{names: append([]string{"canary"}, others...)}
	for _, name := range f.names {
		if _, err := w.registered(name).get(ctx); err != nil {
			w.register(ctx, w.cluster, name, inStage(name))
		}
	}
	w.storeTemplate(ctx, "web", stagedWeb(1))
	f.profile = w.profileFromYAML(ctx, `{policyRefs: [{kind: ConfigMap, name: web}]}`)
	Eventually(ctx, f.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(len(f.names))))
	f.amendSpec(ctx, "%s", rules)
	f.awaitReady(ctx)
	return f
}

func inStage(stage string) func(*sandbox.Registration) {
	return func(r *sandbox.Registration) { r.Labels["stage"], r.Agent.Placement = stage, v1alpha1.PlacementHub }
}

func (f *stagedFleet) workload(cluster string) sandbox.Workload {
	return sandbox.Deployment(f.name, "web-"+cluster)
}

func (f *stagedFleet) web(cluster string) live { return f.live(deployment("web-"+cluster, "")) }

// publish changes the source. On the slow clusters it does not become healthy by itself.
func (f *stagedFleet) publish(ctx context.Context, version int, slow ...string) {
	for _, cluster := range slow {
		f.cluster.Exempt(f.workload(cluster))
	}
	f.storeTemplate(ctx, "web", stagedWeb(version))
}

func (f *stagedFleet) heal(ctx context.Context, cluster string) {
	GinkgoHelper()
	Expect(f.cluster.MarkAvailable(ctx, f.workload(cluster))).To(Succeed())
}

// versions spells out the version on each cluster.
func (f *stagedFleet) versions(ctx context.Context) (digits string) {
	for _, cluster := range f.names {
		containers, _, _ := unstructured.NestedSlice(f.web(cluster).mustGet(ctx).Object, "spec", "template", "spec", "containers")
		digits += fmt.Sprint(containers[0].(map[string]any)["image"])[len("web:"):]
	}
	return digits
}

// awaitAt waits until the clusters have those versions and the profile is as expected, and sees that they stay.
func (f *stagedFleet) awaitAt(ctx context.Context, versions string, expected types.GomegaMatcher) {
	GinkgoHelper()
	Eventually(ctx, f.versions).Should(Equal(versions))
	Eventually(ctx, f.get).Should(expected)
	Consistently(ctx, f.versions, "200ms").Should(Equal(versions))
}

func (p *profile) orderRollback(ctx context.Context) {
	GinkgoHelper()
	current, err := p.get(ctx)
	Expect(err).NotTo(HaveOccurred())
	p.setAnnotation(ctx, v1alpha1.RollbackAnnotation, current.Status.Rollout.ChangedAt.Format(metav1.RFC3339Micro))
}

func haveStage(name string, state v1alpha1.StageState, texts ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HaveField("Name", name), HaveField("State", state)}
	for _, text := range texts {
		matchers = append(matchers, HaveField("Message", ContainSubstring(text)))
	}
	return HaveField("Status.Rollout.Stages", ContainElement(And(matchers...)))
}

func beRolledOut() types.GomegaMatcher { return haveCondition(v1alpha1.ReadyCondition, "True") }

var _ = Describe("A staged rollout", func() {
	var w *world
	plain := `{rollout: {` + fmt.Sprintf(twoStages, "", "") + `}}`
	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })

	It("moves no more than maxUpdate clusters at once, across restarts, and repairs those that wait", func(ctx context.Context) {
		f := newStagedFleet(ctx, w, `{maxUpdate: 1}`, "east", "west")
		f.publish(ctx, 2, "canary", "east", "west")
		f.awaitAt(ctx, "211", haveStage("", v1alpha1.StageProgressing, "canary is taking the change"))
		Eventually(ctx, f.summaryOn).WithArguments("west").Should(beWaiting(v1alpha1.ReasonWaitingForTurn))

		restartHub()
		f.web("west").patch(ctx, "intruder", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:9"}]`)
		Eventually(ctx, f.versions).Should(Equal("211"))
		stopHub()
		f.heal(ctx, "canary")
		startHub()
		f.awaitAt(ctx, "221", haveStage("", v1alpha1.StageProgressing, "east is taking the change"))
		f.heal(ctx, "east")
		f.heal(ctx, "west")
		f.awaitAt(ctx, "222", beRolledOut())
	})

	It("does not take the canary's health on the old revision for health on the new", func(ctx context.Context) {
		link := w.newLink()
		w.register(ctx, w.cluster, "canary", inStage("canary"), via(link))
		f := newStagedFleet(ctx, w, plain, "east")
		link.Freeze()
		f.publish(ctx, 2, "canary")
		f.awaitAt(ctx, "11", haveStage("prod", v1alpha1.StagePending))
		link.Restore()
		f.awaitAt(ctx, "21", haveStage("canary", v1alpha1.StageProgressing))
		f.heal(ctx, "canary")
		f.awaitAt(ctx, "22", beRolledOut())
	})

	It("governs a first delivery and a new commit", func(ctx context.Context) {
		repository := w.serveRepository(servers.Options{})
		repository.push(fileSet{"a.yaml": configMap("from-git", "1")})
		w.register(ctx, box.Clusters[1], "canary", inStage("canary"))
		w.register(ctx, w.cluster, "one", inStage("prod"))
		p := w.profileFromYAML(ctx, `{policyRefs: [{%s}], rollout: {`+twoStages+`}}`, repository.ref(), "", ", requireApproval: true")
		Eventually(ctx, p.get).Should(beStalled(v1alpha1.ReasonApprovalRequired))
		repository.push(fileSet{"a.yaml": configMap("from-git", "2")})
		Eventually(ctx, w.keyOn(box.Clusters[1], "from-git")).Should(Equal("2"))
		Expect(w.live(configMap("from-git", "")).lookUp(ctx)).To(beNotFound())
	})

	It("soaks, halts on a loss of health, and enters a stage only once that change is approved", func(ctx context.Context) {
		f := newStagedFleet(ctx, w, `{rollout: {`+fmt.Sprintf(twoStages, ", soakTime: 1h", ", requireApproval: true")+`}}`, "east")
		f.publish(ctx, 2)
		f.awaitAt(ctx, "21", And(haveStage("canary", v1alpha1.StageSoaking), beWaiting(v1alpha1.ReasonSoaking)))
		Expect(f.cluster.MarkUnavailable(ctx, f.workload("canary"))).To(Succeed())
		f.awaitAt(ctx, "21", beStalled(v1alpha1.ReasonRolloutHalted, "canary is no longer healthy"))
		f.amendSpec(ctx, `{rollout: {`+twoStages+`}}`, ", soakTime: 200ms", ", requireApproval: true")
		f.heal(ctx, "canary")
		f.awaitAt(ctx, "21", beStalled(v1alpha1.ReasonApprovalRequired, "mooring approve"))
		current, err := f.get(ctx)
		Expect(err).NotTo(HaveOccurred())
		f.setAnnotation(ctx, v1alpha1.ApproveAnnotation, current.Status.AwaitingApproval[0])
		f.awaitAt(ctx, "22", beRolledOut())

		f.publish(ctx, 3)
		f.awaitAt(ctx, "32", haveStage("prod", v1alpha1.StageAwaitingApproval))
	})

	It("governs a change to one cluster's template input", func(ctx context.Context) {
		f := newStagedFleet(ctx, w, `{rollout: {`+fmt.Sprintf(twoStages, "", ", requireApproval: true")+`}}`, "east")
		w.registered("east").patch(ctx, `{metadata: {labels: {version: "7"}}}`)
		f.awaitAt(ctx, "11", haveStage("prod", v1alpha1.StageAwaitingApproval))
		w.registered("canary").patch(ctx, `{metadata: {labels: {version: "8"}}}`)
		f.awaitAt(ctx, "81", haveStage("canary", v1alpha1.StageComplete))
	})

	It("halts at the progress deadline, and lets the fix through", func(ctx context.Context) {
		f := newStagedFleet(ctx, w, `{maxUpdate: 2}`, "east", "west")
		f.publish(ctx, 2, "canary", "east")
		// The deadline comes second, so that it cannot halt the rollout before both have had their turn.
		Eventually(ctx, f.versions).Should(Equal("221"))
		f.amendSpec(ctx, `{rollout: {progressDeadline: 1s}}`)
		f.awaitAt(ctx, "221", beStalled(v1alpha1.ReasonRolloutHalted, "progress deadline of 1s"))
		f.heal(ctx, "east")
		f.awaitAt(ctx, "221", HaveField("Status.Clusters.Ready", BeEquivalentTo(1)))
		f.publish(ctx, 3)
		Eventually(ctx, f.versions).Should(HavePrefix("3"))
		f.heal(ctx, "canary")
		f.awaitAt(ctx, "333", beRolledOut())
	})

	It("skips an offline cluster, which catches up", func(ctx context.Context) {
		link := w.newLink()
		w.register(ctx, w.cluster, "canary", inStage("canary"), via(link))
		f := newStagedFleet(ctx, w, plain, "east")
		link.Cut()
		f.publish(ctx, 2)
		f.awaitAt(ctx, "11", haveStage("canary", v1alpha1.StageProgressing, "is skipped at"))
		f.amendSpec(ctx, `{rollout: {skipOfflineAfter: 100ms, `+twoStages+`}}`, "", "")
		f.awaitAt(ctx, "12", haveStage("prod", v1alpha1.StageComplete))
		link.Restore()
		f.awaitAt(ctx, "22", beRolledOut())
	})

	It("rolls every cluster back by itself, and holds the change until the input changes", func(ctx context.Context) {
		f := newStagedFleet(ctx, w, `{rollout: {autoRollback: true, `+fmt.Sprintf(twoStages, "", "")+`}}`, "east")
		f.storeTemplate(ctx, "web", stagedWeb(2)+"\n---\n"+configMap("new-{{ .Cluster.metadata.name }}", "")+
			"\n{{ if eq .Cluster.metadata.name `east` }}---\n"+configMap("Not_A_Name", "")+"{{ end }}")
		Eventually(ctx, f.get).Should(HaveField("Status.Rollout.RolledBack", BeEquivalentTo(2)))
		f.awaitAt(ctx, "11", beStalled(v1alpha1.ReasonRolledBack, "is enforced"))
		Eventually(ctx, w.live(configMap("new-canary", "")).lookUp).Should(beNotFound())

		restartHub()
		f.web("canary").patch(ctx, "intruder", `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:9"}]`)
		f.awaitAt(ctx, "11", beStalled(v1alpha1.ReasonRolledBack))
		f.storeTemplate(ctx, "web", "{{ slip }}")
		f.awaitAt(ctx, "11", beStalled(v1alpha1.ReasonRolledBack, "the present input does not render", "slip"))
		f.publish(ctx, 3)
		f.awaitAt(ctx, "33", beRolledOut())
	})

	It("serves a new cluster of a OneTime profile, whose canary has stopped following the source", func(ctx context.Context) {
		f := newStagedFleet(ctx, w, plain)
		f.amendSpec(ctx, `{syncMode: OneTime}`)
		f.awaitReady(ctx)
		f.publish(ctx, 2)
		w.register(ctx, w.cluster, "east", inStage("east"))
		Eventually(ctx, f.web("east").lookUp).Should(Succeed())
		f.names = append(f.names, "east")
		f.awaitAt(ctx, "12", beRolledOut())
	})

	It("takes a tenant through its dependency, an approval and a rollback", func(ctx context.Context) {
		for _, name := range []string{"canary", "east"} {
			w.register(ctx, w.cluster, name, inStage(name))
		}
		w.letTenantManage(ctx, "configmaps")
		publish := func(source, value string) {
			w.storeTemplate(ctx, source, configMap(source+"-{{ .Cluster.metadata.name }}", value))
		}
		publish("app", "1")
		app := w.tenantFromYAML(ctx, "app", `{dependsOn: [base], policyRefs: [{kind: ConfigMap, name: app}], rollout: {`+twoStages+`}}`, "", ", requireApproval: true")
		Eventually(ctx, app.summaryOn).WithArguments("canary").Should(beWaiting(v1alpha1.ReasonWaitingForProfile))
		publish("base", "1")
		w.tenantFromYAML(ctx, "base", `{policyRefs: [{kind: ConfigMap, name: base}]}`)
		current := func(ctx context.Context) (*v1alpha1.AnyProfile, error) {
			var profile v1alpha1.Profile
			return profile.Any(), box.Management.Client.Get(ctx, app.key, &profile)
		}
		// answer waits until the second stage awaits approval, and sets an annotation from the status.
		answer := func(key string, value func(v1alpha1.RolloutStatus) string) {
			Eventually(ctx, current).Should(haveStage("prod", v1alpha1.StageAwaitingApproval, "mooring approve "+w.name+"/app"))
			profile, err := current(ctx)
			Expect(err).NotTo(HaveOccurred())
			app.object().patch(ctx, sandbox.AdminUser, fmt.Sprintf(`{metadata: {annotations: {%q: %q}}}`, key, value(profile.Status.Rollout)))
		}
		answer(v1alpha1.ApproveAnnotation, func(status v1alpha1.RolloutStatus) string { return status.Stages[1].Approval })
		Eventually(ctx, current).Should(beRolledOut())

		publish("app", "2")
		Eventually(ctx, w.keyOf("app-canary")).Should(Equal("2"))
		answer(v1alpha1.RollbackAnnotation, func(status v1alpha1.RolloutStatus) string { return status.ChangedAt.Format(metav1.RFC3339Micro) })
		Eventually(ctx, w.keyOf("app-canary")).Should(Equal("1"))
		Eventually(ctx, current).Should(And(beStalled(v1alpha1.ReasonRolledBack), HaveField("Annotations", Not(HaveKey(v1alpha1.RollbackAnnotation)))))
		Expect(w.keyOf("app-east")(ctx)).To(Equal("1"))
	})

	It("gives no turn while a stage's selector is broken", func(ctx context.Context) {
		f := newStagedFleet(ctx, w, plain, "east")
		f.amendSpec(ctx, `{rollout: {stages: [{name: first, clusterSelector: {matchExpressions: [{key: a, operator: In}]}}]}}`)
		f.publish(ctx, 2)
		Eventually(ctx, f.summaryOn).WithArguments("east").Should(beWaiting(v1alpha1.ReasonWaitingForTurn))
		f.awaitAt(ctx, "11", beStalled(v1alpha1.ReasonInvalidSelector, "stage first"))
	})
})

var _ = Describe("An ordered rollback", func() {
	It("restores a Helm release from the stored render, after a restart, and can be undone", func(ctx context.Context) {
		h, settings := newHelmWorld(ctx), templatedConfig("settings", ".Chart.Version")
		h.publish("app", "1.0.0", settings, asHook(configMap("undone", ""), "post-rollback"))
		h.publish("app", "2.0.0", settings)
		p := h.install(ctx, h.chart("app"))
		p.awaitReady(ctx)
		p.edit(ctx, withHelmCharts(h.chart("app", `chartVersion: 2.0.0`)))
		p.awaitReady(ctx)
		restartHub()

		p.orderRollback(ctx)
		h.awaitValue(ctx, "settings", "1.0.0")
		h.awaitHistory(ctx, "app", "2 superseded, 3 deployed")
		Expect(h.helm(ctx, "list")).To(ContainSubstring("app-1.0.0"))
		Expect(h.live(configMap("undone", "")).lookUp(ctx)).To(Succeed())
		Eventually(ctx, p.get).Should(And(beStalled(v1alpha1.ReasonRolledBack), HaveField("Annotations", BeEmpty())))

		p.setAnnotation(ctx, v1alpha1.RollbackAnnotation, v1alpha1.RollbackUndo)
		h.awaitValue(ctx, "settings", "2.0.0")
		p.awaitReady(ctx)
	})

	It("keeps the change from a cluster that joins, and takes back Local content that it added", func(ctx context.Context) {
		w := oneCluster(ctx)
		w.setSource(ctx, "local", configMap("here", "2"))
		p := w.deliver(ctx, "app", []string{configMap("there", "1")})
		p.awaitReady(ctx)
		p.amendSpec(ctx, `{policyRefs: [{kind: ConfigMap, name: app}, {kind: ConfigMap, name: local, deploymentType: Local}]}`)
		p.awaitReady(ctx)
		p.orderRollback(ctx)
		Eventually(ctx, w.liveOn(box.Management, configMap("here", "")).lookUp).Should(beNotFound())
		Eventually(ctx, p.get).Should(HaveField("Status.Rollout.RolledBack", BeEquivalentTo(1)))

		w.register(ctx, box.Clusters[1], "two", inStage("any"))
		Eventually(ctx, p.summaryOn).WithArguments("two").Should(beStalled(v1alpha1.ReasonRolledBack))
		Expect(w.liveOn(box.Clusters[1], configMap("there", "")).lookUp(ctx)).To(beNotFound())
		p.amendSpec(ctx, `{policyRefs: [{kind: ConfigMap, name: app}]}`)
		Eventually(ctx, w.keyOn(box.Clusters[1], "there")).Should(Equal("1"))
	})

	It("passes over a revision that never was healthy, and takes Local content along", func(ctx context.Context) {
		w := oneCluster(ctx)
		w.setSource(ctx, "remote", configMap("there", "1"))
		w.setSource(ctx, "local", configMap("here", "1"))
		p := w.profileFromYAML(ctx, `{policyRefs: [{kind: ConfigMap, name: remote}, {kind: ConfigMap, name: local, deploymentType: Local}]}`)
		p.awaitReady(ctx)
		w.cluster.Exempt(sandbox.Deployment(w.name, "web"))
		w.setSource(ctx, "remote", configMap("there", "2"), deployment("web", "web:1"))
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonUnhealthy))
		before, err := p.get(ctx)
		Expect(err).NotTo(HaveOccurred())
		w.setSource(ctx, "local", configMap("here", "2"))
		Eventually(ctx, w.keyOn(box.Management, "here")).Should(Equal("2"))
		Eventually(ctx, func(g Gomega) {
			summary, err := p.summary(ctx)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(summary.Status.Progress.ChangedAt).NotTo(Equal(before.Status.Rollout.ChangedAt))
			g.Expect(p.get(ctx)).To(HaveField("Status.Rollout.ChangedAt", summary.Status.Progress.ChangedAt))
		}).Should(Succeed())

		p.orderRollback(ctx)
		Eventually(ctx, w.keyOf("there")).Should(Equal("1"))
		Eventually(ctx, w.keyOn(box.Management, "here")).Should(Equal("1"))
		p.delete(ctx)
		p.awaitGone(ctx)
	})
})
