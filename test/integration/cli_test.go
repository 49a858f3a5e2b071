package integration

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

// cliOutcome is how a run of the CLI ended.
type cliOutcome struct {
	Code   int
	Output string
}

func cliOn(ctx context.Context, cluster *sandbox.Cluster, args ...string) cliOutcome {
	GinkgoHelper()
	cli, err := box.Binary(ctx, sandbox.CLIBinary)
	Expect(err).NotTo(HaveOccurred())
	out, err := exec.CommandContext(ctx, cli, append(args, "--kubeconfig", cluster.KubeconfigFile(sandbox.AdminUser))...).CombinedOutput()
	if exit := (*exec.ExitError)(nil); errors.As(err, &exit) {
		return cliOutcome{exit.ExitCode(), string(out)}
	}
	Expect(err).NotTo(HaveOccurred())
	return cliOutcome{Output: string(out)}
}

func exitSaying(code int, texts ...string) types.GomegaMatcher {
	var matchers []types.GomegaMatcher
	for _, text := range texts {
		matchers = append(matchers, HaveField("Output", ContainSubstring(text)))
	}
	return And(append(matchers, HaveField("Code", code))...)
}

func (p *profile) whyOn(cluster string) func(context.Context) cliOutcome {
	return func(ctx context.Context) cliOutcome {
		return cliOn(ctx, box.Management, "why", p.fullName, p.name+"/"+cluster)
	}
}

var _ = Describe("The CLI", func() {
	const notReady = 3

	It("pauses and resumes a profile and a cluster, and says which holds a change up", func(ctx context.Context) {
		w := oneCluster(ctx)
		p := w.deliver(ctx, "app", []string{configMap("settings", "1")})
		p.awaitReady(ctx)
		mooringOutput(ctx, "pause", "profile", p.fullName)
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonPaused))
		mooringOutput(ctx, "pause", "cluster", "one", "-n", w.name)
		p.redeclare(ctx, configMap("settings", "2"))
		Expect(p.whyOn("one")(ctx)).To(exitSaying(notReady, "`mooring resume profile "+p.fullName+"`", "`mooring resume cluster "+w.name+"/one`"))

		mooringOutput(ctx, "resume", "profile", p.fullName)
		Eventually(ctx, p.summary).Should(beWaiting("the cluster is paused"))
		Expect(w.live(configMap("settings", "")).get(ctx)).To(haveAt("1", "data", "key"))
		mooringOutput(ctx, "resume", "cluster", w.name+"/one")
		Eventually(ctx, w.live(configMap("settings", "")).get).Should(haveAt("2", "data", "key"))
		Eventually(ctx, p.whyOn("one")).Should(exitSaying(0, "is ready"))
	})

	It("follows a window, a dependency and a conflict to the next step", func(ctx context.Context) {
		w := oneCluster(ctx)
		w.live(configMap("taken", "theirs")).create(ctx, "someone")
		base := w.deliver(ctx, "base", []string{configMap("taken", "ours")}, alsoSelecting("only", "elsewhere"))
		Expect(base.whyOn("one")(ctx)).To(exitSaying(notReady, "NotSelected", "it wants only=elsewhere"))

		app := w.deliver(ctx, "app", []string{configMap("app", "1")}, func(spec *v1alpha1.ProfileSpec) { spec.DependsOn = []string{base.fullName} })
		Eventually(ctx, app.whyOn("one")).Should(exitSaying(notReady, "is not ready here (Conflict)", "`mooring why "+base.fullName+" "+w.name+"/one`"))
		Expect(base.whyOn("one")(ctx)).To(exitSaying(notReady, "Conflict (stalled)", "takeOwnership", "as a dependency of "+app.fullName))

		base.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.TakeOwnership = true })
		app.awaitReady(ctx)
		app.edit(ctx, func(spec *v1alpha1.ProfileSpec) {
			spec.ActiveWindow, spec.ExtraLabels = &v1alpha1.ActiveWindow{From: "0 0 29 2 *", To: "1 0 29 2 *"}, map[string]string{"a": "change"}
		})
		Eventually(ctx, app.whyOn("one")).Should(exitSaying(notReady, "OutsideWindow", "-02-29T00:00:00Z", "Wait for the window"))
	})

	It("shows a staged rollout, approves it, rolls it back and undoes that", func(ctx context.Context) {
		f := newStagedFleet(ctx, newWorld(ctx), `{rollout: {`+fmt.Sprintf(twoStages, "", ", requireApproval: true")+`}}`, "east")
		Expect(cliOn(ctx, box.Management, "rollback", f.fullName)).To(exitSaying(1, "nothing to go back to"))
		f.publish(ctx, 2)
		f.awaitAt(ctx, "21", haveStage("prod", v1alpha1.StageAwaitingApproval))
		Expect(mooringOutput(ctx, "status", f.fullName)).To(MatchRegexp(`canary +\[#+\] +1/1 +Complete.*\n.*prod +\[\.+\] +0/1 +AwaitingApproval`))
		Expect(f.whyOn("east")(ctx)).To(exitSaying(notReady, "is in stage prod", "run `mooring approve "+f.fullName+" prod-"))
		f.approveByCLI(ctx)
		f.awaitAt(ctx, "22", beRolledOut())

		Expect(mooringOutput(ctx, "rollback", f.fullName)).To(ContainSubstring("goes back on 2 clusters"))
		f.awaitAt(ctx, "11", HaveField("Status.Rollout.RolledBack", BeEquivalentTo(2)))
		Eventually(ctx, f.whyOn("east")).Should(exitSaying(notReady, "RolledBack", "--undo"))
		Expect(mooringOutput(ctx, "rollback", f.fullName, "--undo")).To(ContainSubstring("rolls out again on 2 clusters"))
		Eventually(ctx, f.versions).Should(HavePrefix("2"))
	})

	It("explains and rolls back a tenant's Profile", func(ctx context.Context) {
		w := oneCluster(ctx)
		Expect(w.cluster.EnsureNamespace(ctx, w.name)).To(Succeed())
		app, settings := w.deliverAsTenant(ctx, "app", "", configMap("settings", "1")), w.live(configMap("settings", ""))
		why := func() cliOutcome { return cliOn(ctx, box.Management, "why", "app", "one", "-n", w.name) }
		Eventually(ctx, why).Should(exitSaying(notReady, "Forbidden", "Have the ServiceAccount "+w.name+"/default given that right"))
		w.grantTenant(ctx, w.cluster, tenantRight{resource: "configmaps", verbs: tenantVerbs})
		app.hurry(ctx)
		app.awaitReady(ctx)

		app.redeclare(ctx, configMap("settings", "2"))
		Eventually(ctx, settings.get).Should(haveAt("2", "data", "key"))
		Eventually(ctx, app.object().get).Should(haveAt(Not(BeNil()), "status", "rollout", "changedAt"))
		Expect(mooringOutput(ctx, "rollback", w.name+"/app")).To(ContainSubstring("goes back on 1 cluster"))
		Eventually(ctx, settings.get).Should(haveAt("1", "data", "key"))
		Eventually(ctx, why).Should(exitSaying(notReady, "`mooring rollback "+w.name+"/app --undo`"))
	})

	It("suspends the repair of a delivered object, and of no other", func(ctx context.Context) {
		w := oneCluster(ctx)
		settings := w.live(configMap("settings", "declared"))
		p := w.deliver(ctx, "app", []string{configMap("settings", "declared")})
		p.awaitWatched(ctx)
		w.live(configMap("foreign", "x")).create(ctx, "someone")
		suspend := func(args ...string) cliOutcome {
			return cliOn(ctx, w.cluster, append([]string{"suspend", "-n", w.name}, args...)...)
		}
		Expect(suspend("cm/foreign", "--for=1h")).To(exitSaying(1, "no profile delivered"))
		Expect(suspend("gizmo/settings", "--for=1h")).To(exitSaying(1, `no resource type "gizmo"`))
		Expect(suspend("cm/settings")).To(exitSaying(1, "give either --for"))
		Expect(suspend("cm/settings", "--for=-1h")).To(exitSaying(1, "at least 1s"))

		Expect(suspend("ConfigMap", "settings", "--for=1h")).To(exitSaying(0, "is suspended until"))
		settings.patch(ctx, "kubectl-edit", `{data: {key: urgent}}`)
		Eventually(ctx, func() string { return mooringOutput(ctx, "drift", p.fullName) }).Should(MatchRegexp(`kubectl-edit +Suspended +data.key`))
		Expect(p.whyOn("one")(ctx).Output).To(ContainSubstring("`mooring suspend configmap/settings -n " + w.name + " --end`"))
		Expect(settings.get(ctx)).To(haveAt("urgent", "data", "key"))

		Expect(suspend("configmap/settings", "--end")).To(exitSaying(0, "resumes"))
		Eventually(ctx, settings.get).Should(haveAt("declared", "data", "key"))
	})

	It("abandons a withdrawal that hangs, from one cluster or from all", func(ctx context.Context) {
		w := oneCluster(ctx)
		narrowed := w.deliver(ctx, "narrowed", []string{withFinalizer(configMap("a", "1"))}, leavingAfter(0))
		deleted := w.deliver(ctx, "deleted", []string{withFinalizer(configMap("b", "1"))})
		narrowed.awaitReady(ctx)
		deleted.awaitReady(ctx)
		narrowed.edit(ctx, alsoSelecting("only", "elsewhere"))
		deleted.delete(ctx)
		Eventually(ctx, narrowed.whyOn("one")).Should(exitSaying(notReady, "example.com/hold", "`mooring abandon profile "+narrowed.fullName+" "+w.name+"/one`"))
		Eventually(ctx, deleted.summary).Should(beWaiting("example.com/hold"))

		mooringOutput(ctx, "abandon", "profile", narrowed.fullName, w.name+"/one")
		Eventually(ctx, func() error { _, err := narrowed.summary(ctx); return err }).Should(beNotFound())
		Expect(narrowed.get(ctx)).To(HaveField("Annotations", Not(HaveKey(v1alpha1.AbandonAnnotation))))
		mooringOutput(ctx, "abandon", "profile", deleted.fullName)
		deleted.awaitGone(ctx)
	})

	It("deregisters a cluster, and leaves its add-ons and a Secret that it did not make", func(ctx context.Context) {
		w := oneCluster(ctx)
		w.deliver(ctx, "app", []string{configMap("settings", "1")}).awaitWatched(ctx)

		Expect(mooringOutput(ctx, "deregister", w.name+"/one")).To(And(ContainSubstring("deregistered"), ContainSubstring("kubeconfig stays")))
		_, err := w.registered("one").get(ctx)
		Expect(err).To(beNotFound())
		Expect(w.live(configMap("settings", "")).get(ctx)).To(beUndeleted())
		Expect(box.Management.Client.Get(ctx, client.ObjectKey{Namespace: w.name, Name: "one-kubeconfig"}, &corev1.Secret{})).To(Succeed())
	})

	It("abandons the deregistration of a cluster that does not answer", func(ctx context.Context) {
		w := newWorld(ctx)
		link := w.newLink()
		w.register(ctx, w.cluster, "one", func(r *sandbox.Registration) { r.Via, r.Agent.Placement = link, v1alpha1.PlacementHub })
		w.deliver(ctx, "app", []string{configMap("settings", "1")}).awaitReady(ctx)
		link.Close()

		Expect(cliOn(ctx, box.Management, "deregister", w.name+"/one", "--timeout=200ms")).To(exitSaying(1, "`mooring abandon cluster "+w.name+"/one`"))
		mooringOutput(ctx, "abandon", "cluster", w.name+"/one")
		Eventually(ctx, func() error { _, err := w.registered("one").get(ctx); return err }).Should(beNotFound())
	})
})
