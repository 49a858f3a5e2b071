package integration

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
)

// configUser declares a workload whose pod spec is given as YAML.
func configUser(kind, name, pod string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %[1]s, metadata: {name: %[2]s, namespace: $NS},
  spec: {selector: {matchLabels: {app: %[2]s}}, template: {metadata: {labels: {app: %[2]s}}, spec: {%[3]s}}}}`, kind, name, pod)
}

var _ = Describe("reloader", func() {
	var w *world
	const main = `containers: [{name: main, image: app}]`
	container := func(fields string) string { return `containers: [{name: main, image: app, ` + fields + `}]` }
	reloader := func(on bool) specEdit { return func(spec *v1alpha1.ProfileSpec) { spec.Reloader = on } }
	web := configUser("Deployment", "web", container(`envFrom: [{configMapRef: {name: config}}]`))
	// A workload's generation moves with its pod template.
	haveRolled := func(times int) types.GomegaMatcher { return haveAt(1+times, "metadata", "generation") }

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("rolls exactly the workloads that use a changed config, after it", func(ctx context.Context) {
		ofConfigMap := []string{
			web,
			configUser("StatefulSet", "cm-volume", main+`, volumes: [{name: v, configMap: {name: config}}]`),
			configUser("DaemonSet", "cm-projected", main+`, volumes: [{name: v, projected: {sources: [{configMap: {name: config}}]}}]`),
			configUser("Deployment", "cm-env", container(`env: [{name: A, valueFrom: {configMapKeyRef: {name: config, key: key}}}]`)),
			configUser("Deployment", "cm-init", main+`, initContainers: [{name: init, image: app, envFrom: [{configMapRef: {name: config}}]}]`),
		}
		ofSecret := []string{
			configUser("Deployment", "s-volume", main+`, volumes: [{name: v, secret: {secretName: config}}]`),
			configUser("Deployment", "s-projected", main+`, volumes: [{name: v, projected: {sources: [{secret: {name: config}}]}}]`),
			configUser("StatefulSet", "s-env", container(`env: [{name: A, valueFrom: {secretKeyRef: {name: config, key: key}}}]`)),
			configUser("DaemonSet", "s-env-from", container(`envFrom: [{secretRef: {name: config}}]`)),
		}
		ofNeither := []string{configUser("Deployment", "plain", main), with(web, "$NS-other", "metadata", "namespace")}
		declare := func(configs ...string) []string { return slices.Concat(ofConfigMap, ofSecret, ofNeither, configs) }
		expectRolled := func(times int, workloads []string) {
			GinkgoHelper()
			for _, workload := range workloads {
				Expect(w.live(workload).get(ctx)).To(haveRolled(times), workload)
			}
		}
		p := w.deliver(ctx, "app", declare(configMap("config", "1"), secret("config", "1")), reloader(true))
		p.awaitReady(ctx)

		mark := w.cluster.Audit.Mark()
		p.revise(ctx, declare(configMap("config", "2"), secret("config", "1"))...)
		p.awaitApplied(ctx)
		expectRolled(1, ofConfigMap)
		expectRolled(0, ofSecret)
		Expect(w.objectsWrittenSince(mark, "patch")[0]).To(Equal("config"))

		p.revise(ctx, declare(annotated(configMap("config", "2"), "note", "no data"), secret("config", "2"))...)
		p.awaitApplied(ctx)
		expectRolled(1, ofConfigMap)
		expectRolled(1, ofSecret)
		expectRolled(0, ofNeither)
	})

	It("marks the pod template with something that does not follow from the Secret", func(ctx context.Context) {
		user := configUser("Deployment", "user", container(`envFrom: [{secretRef: {name: config}}]`))
		p := w.deliver(ctx, "app", []string{user, secret("config", "a")}, reloader(true))
		p.awaitReady(ctx)

		marks := map[string]bool{}
		for _, value := range []string{"b", "a", "b"} {
			p.revise(ctx, user, secret("config", value))
			mark, _, _ := unstructured.NestedString(w.live(user).mustGet(ctx).Object, "spec", "template", "metadata", "annotations", v1alpha1.RestartAnnotation)
			marks[mark] = true
		}
		Expect(marks).To(HaveLen(3))
	})

	It("does not roll while the config is refused", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{web, configMap("config", "1")}, reloader(true), func(spec *v1alpha1.ProfileSpec) { spec.ContinueOnError = true })
		p.awaitReady(ctx)

		p.revise(ctx, web, with(configMap("config", "2"), "x", "data", "bad key"))
		Expect(p.summary(ctx)).To(beStalled("bad key"))
		p.revise(ctx, web, configMap("config", "1"))
		p.awaitApplied(ctx)
		Expect(w.live(web).get(ctx)).To(haveRolled(0))
	})

	It("rolls after a config that depends-on puts later", func(ctx context.Context) {
		config := func(value string) string { return dependingOn(configMap("config", value), web) }
		p := w.deliver(ctx, "app", []string{web, config("1")}, reloader(true))
		p.awaitReady(ctx)
		mark := w.cluster.Audit.Mark()

		p.revise(ctx, web, config("2"))
		p.awaitApplied(ctx)
		Expect(w.objectsWrittenSince(mark, "patch")).To(Equal([]string{"config", "web"}))
	})

	It("restarts nothing by adopting, being turned on or off, repairing, or a restart of the hub", func(ctx context.Context) {
		w.live(configMap("config", "1")).create(ctx, "installer")
		template := func() any { return w.live(web).mustGet(ctx).Object["spec"].(map[string]any)["template"] }
		w.live(web).create(ctx, "installer")
		before := template()
		p := w.deliver(ctx, "app", []string{web, configMap("config", "1")}, reloader(true), func(spec *v1alpha1.ProfileSpec) { spec.TakeOwnership = true })
		p.awaitReady(ctx)
		p.edit(ctx, reloader(false))
		p.awaitReady(ctx)
		p.revise(ctx, web, configMap("config", "2"))
		p.edit(ctx, reloader(true))
		p.awaitReady(ctx)
		Expect(template()).To(Equal(before))

		p.revise(ctx, web, configMap("config", "3"))
		p.awaitWatched(ctx)
		Expect(template()).NotTo(Equal(before))
		before = template()

		w.live(configMap("config", "")).patch(ctx, "intruder", `{data: {key: edited}}`)
		w.live(web).patch(ctx, "intruder", `{metadata: {labels: {mooring.dev/agent: edited}}}`)
		Eventually(ctx, p.summary).Should(HaveField("Status.RecentDrift", HaveLen(2)))
		restartHub()
		p.provokePass(ctx)
		p.edit(ctx, reloader(false))
		p.awaitReady(ctx)
		p.revise(ctx, annotated(web, "note", "new"), configMap("config", "3"))
		Expect(template()).To(Equal(before))
	})
})
