package integration

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/preview/report"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
	"mooring.dev/mooring/test/servers"
)

// previewRun is how a run of `mooring diff` or `mooring render` ended.
type previewRun struct {
	Code     int
	Out, Err string
}

func (w *world) runPreview(ctx context.Context, args ...string) previewRun {
	GinkgoHelper()
	cli, err := box.Binary(ctx, sandbox.CLIBinary)
	Expect(err).NotTo(HaveOccurred())
	all := []string{args[0], "--kubeconfig", box.Management.KubeconfigFile(sandbox.AdminUser)}
	for _, arg := range args[1:] {
		all = append(all, w.expand(arg))
	}
	var stdout, stderr strings.Builder
	command := exec.CommandContext(ctx, cli, all...)
	command.Stdout, command.Stderr = &stdout, &stderr
	Expect(command.Run()).To(Or(Succeed(), BeAssignableToTypeOf(&exec.ExitError{})))
	unexpand := strings.NewReplacer(w.name, "$NS")
	return previewRun{command.ProcessState.ExitCode(), unexpand.Replace(stdout.String()), unexpand.Replace(stderr.String())}
}

func (w *world) previewOf(ctx context.Context, documents ...string) previewRun {
	GinkgoHelper()
	return w.runPreview(ctx, "diff", "-f", w.proposalFile(documents...))
}

func (w *world) proposalFolder(files fileSet) string {
	GinkgoHelper()
	folder := GinkgoT().TempDir()
	for name, text := range w.expandFiles(files) {
		Expect(os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700)).To(Succeed())
		Expect(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600)).To(Succeed())
	}
	return folder
}

func (w *world) proposalFile(documents ...string) string {
	GinkgoHelper()
	return filepath.Join(w.proposalFolder(fileSet{"change.yaml": strings.Join(documents, "\n---\n")}), "change.yaml")
}

func proposedSource(name string, documents ...string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: $NS}, data: {manifests.yaml: %q}}`, name, strings.Join(documents, "\n---\n"))
}

// proposedProfile delivers the source of its name.
func proposedProfile(name, selector string, more ...string) string {
	return fmt.Sprintf(`{apiVersion: mooring.dev/v1alpha1, kind: ClusterProfile, metadata: {name: $NS-%[1]s},
  spec: {clusterSelector: {matchLabels: {%s}}, policyRefs: [{kind: ConfigMap, name: %[1]s}], %[3]s}}`, name, selector, strings.Join(more, ", "))
}

func proposedCluster(name, labels string) string {
	return fmt.Sprintf(`{apiVersion: mooring.dev/v1alpha1, kind: WorkloadCluster, metadata: {name: %[1]s, namespace: $NS, labels: {%s}},
  spec: {kubeconfigRef: {name: %[1]s-kubeconfig}, agent: {namespace: $NS-%[1]s}}}`, name, labels)
}

func endPreview(code int, texts ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HavePrefix(fmt.Sprintln("exit", code))}
	for _, text := range texts {
		matchers = append(matchers, ContainSubstring(text))
	}
	return WithTransform(func(run previewRun) string { return fmt.Sprintf("exit %d\n%s%s", run.Code, run.Out, run.Err) }, And(matchers...))
}

func revealValue(value string) types.GomegaMatcher {
	return HaveField("Out", Or(ContainSubstring(value), ContainSubstring(base64.StdEncoding.EncodeToString([]byte(value)))))
}

var _ = Describe("mooring diff", func() {
	It("previews a changed source alone, masks Secrets and sends nothing but reads and dry runs", func(ctx context.Context) {
		w := oneCluster(ctx)
		sealed := func(value string) string {
			return annotated(with(configMap("sealed", value), true, "immutable"), v1alpha1.ApplyAnnotation, "Recreate")
		}
		current := []string{configMap("same", "1"), configMap("changed", "before"), secret("token", "first-secret"), sealed("1"), configMap("dropped", "1")}
		w.deliver(ctx, "app", current).awaitWatched(ctx)
		w.deliver(ctx, "bystander", []string{configMap("aside", "1")}).awaitWatched(ctx)
		Expect(w.previewOf(ctx, proposedSource("app", current...))).To(endPreview(0, "No cluster would change."))
		w.expectHubAtRest(ctx)
		stopHub() // The command uses the hub's credentials in the cluster.
		marks := map[*sandbox.Cluster]audit.Mark{w.cluster: w.cluster.Audit.Mark(), box.Management: box.Management.Audit.Mark()}

		run := w.previewOf(ctx, proposedSource("app",
			configMap("same", "1"), configMap("changed", "after"), secret("token", "second-secret"), sealed("2"), with(configMap("far", "1"), "$NS-new", "metadata", "namespace")))

		Expect(run).To(Equal(previewRun{Code: 1, Out: `ClusterProfile $NS-app
  1 cluster: $NS/one
    ~ Update ConfigMap $NS/changed
        ~ data.key: "before" -> "after"
    ~ Update Secret $NS/token
        ~ data.key: *** -> ***
    ! Recreate ConfigMap $NS/sealed
        ~ data.key: "1" -> "2"
    + Create ConfigMap $NS-new/far
        not validated, as its namespace does not exist yet
    - Delete ConfigMap $NS/dropped

1 cluster would change: 1 to create, 2 to update, 1 to recreate, 1 to delete.
`}))
		for cluster, mark := range marks {
			requests, err := cluster.Audit.Since(mark)
			Expect(err).NotTo(HaveOccurred())
			Expect(requests.By(sandbox.HubUser, sandbox.AdminUser).Writes()).To(HaveEach(HaveField("URI", ContainSubstring("dryRun=All"))))
		}
	})

	It("groups what is the same on several clusters, and says which cannot be reached", func(ctx context.Context) {
		w := oneCluster(ctx)
		w.register(ctx, box.Clusters[1], "two")
		w.registered("dark").setKubeconfig(ctx, w.editedKubeconfig(func(_ *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) { user.Token = "expired" }))
		own := `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Cluster.metadata.name }}", namespace: $NS}}`
		file := w.proposalFile(proposedCluster("dark", "world: $NS"), proposedProfile("app", "world: $NS"),
			annotated(proposedSource("app", namespace("$NS"), own), v1alpha1.TemplateAnnotation, "true"))

		run := w.runPreview(ctx, "diff", "-f", file, "-o", "json")

		var found report.Report
		Expect(json.Unmarshal([]byte(run.Out), &found)).To(Succeed(), run.Err)
		Expect(run.Code).To(Equal(2))
		creating := func(name string, clusters ...string) types.GomegaMatcher {
			return And(HaveField("Clusters", clusters), HaveField("Changes", ConsistOf(And(HaveField("Operation", "Create"), HaveField("Object.Name", name)))))
		}
		Expect(found.Profiles).To(ConsistOf(And(
			HaveField("New", true), HaveField("Gained", HaveLen(3)), HaveField("Unknown", ConsistOf("$NS/dark")),
			HaveField("Groups", HaveExactElements(creating("$NS", "$NS/one", "$NS/two"), creating("one", "$NS/one"), creating("two", "$NS/two"))))))
		Expect(found.Unreachable).To(ConsistOf(HaveField("Reason", ContainSubstring("cannot connect"))))
	})

	It("follows a label to the profiles that come and go, dependencies too", func(ctx context.Context) {
		w := oneCluster(ctx)
		selecting := func(value string, dependencies ...string) specEdit {
			return func(spec *v1alpha1.ProfileSpec) {
				spec.ClusterSelector.MatchLabels, spec.DependsOn = map[string]string{"role": value}, dependencies
			}
		}
		w.deliver(ctx, "old", []string{configMap("old", "1")}).awaitReady(ctx)
		w.deliver(ctx, "base", []string{configMap("base", "1")}, selecting("nobody"))
		w.deliver(ctx, "new", []string{configMap("new", "1")}, selecting(w.name, w.name+"-base"))

		Expect(w.previewOf(ctx, proposedCluster("one", "role: $NS"))).To(endPreview(1, "no object changes on 1 cluster", "keeps the labels that no apply has set (world)"))
		Expect(w.previewOf(ctx, proposedCluster("one", "role: $NS, world: null"))).To(endPreview(1,
			"$NS-base\n  + gains 1 cluster", "Create ConfigMap $NS/base", "$NS-new\n  + gains 1 cluster", "$NS-old\n  - loses 1 cluster", "Delete ConfigMap $NS/old"))
	})

	It("drops a label that an earlier apply has set", func(ctx context.Context) {
		w := oneCluster(ctx)
		applied := client.ApplyConfigurationFromUnstructured(decode(w.expand(`{apiVersion: mooring.dev/v1alpha1, kind: WorkloadCluster, metadata: {name: one, namespace: $NS, labels: {role: $NS}}}`)))
		Expect(box.Management.Client.Apply(ctx, applied, client.FieldOwner("gitops"))).To(Succeed())
		w.deliver(ctx, "app", []string{configMap("kept", "1")}, func(spec *v1alpha1.ProfileSpec) {
			spec.ClusterSelector.MatchLabels, spec.StopMatchingBehavior = map[string]string{"role": w.name}, v1alpha1.LeavePolicies
		}).awaitReady(ctx)
		Expect(w.previewOf(ctx, proposedCluster("one", "world: $NS"))).To(endPreview(1, "loses 1 cluster", "the objects stay", "1 cluster would gain or lose a profile."))
	})

	It("says when the hub would not make a change, or not yet", func(ctx context.Context) {
		w := oneCluster(ctx)
		w.deliver(ctx, "once", []string{configMap("once", "1")}, func(spec *v1alpha1.ProfileSpec) { spec.SyncMode = v1alpha1.SyncOneTime }).awaitReady(ctx)
		Expect(w.previewOf(ctx, proposedSource("once", configMap("once", "2")))).To(endPreview(0, "takes up no change"))
		Expect(w.previewOf(ctx, proposedProfile("app", "world: $NS", "paused: true"), proposedSource("app", configMap("later", "1")))).To(endPreview(1, "the profile is paused"))
	})

	It("names the revision that the hub then holds for approval", func(ctx context.Context) {
		w := oneCluster(ctx)
		p := w.deliver(ctx, "app", numberedConfigMaps(10))
		p.awaitReady(ctx)
		run := w.previewOf(ctx, proposedSource("app", numberedConfigMaps(2)...))
		p.redeclare(ctx, numberedConfigMaps(2)...)
		Expect(run).To(endPreview(1, "8 to delete, 8 of them held for approval", "mooring approve $NS-app "+p.awaitHold(ctx)))
	})

	It("names the approval that leaving most clusters would need", func(ctx context.Context) {
		w := newWorld(ctx)
		for _, name := range []string{"a", "b", "c"} {
			w.register(ctx, w.cluster, name, func(r *sandbox.Registration) { r.Agent.Placement = v1alpha1.PlacementHub })
		}
		w.storeTemplate(ctx, "app", configMap(`"{{ .Cluster.metadata.name }}"`, "1"))
		p := w.profileFromYAML(ctx, `policyRefs: [{kind: ConfigMap, name: app}]`)
		Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(3)))
		run := w.previewOf(ctx, with(proposedProfile("app", "world: elsewhere"), p.fullName, "metadata", "name"))
		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.ClusterSelector.MatchLabels["world"] = "elsewhere" })
		Expect(run).To(endPreview(1, "loses 3 clusters", "3 of them held for approval", " "+p.awaitHold(ctx)))
	})

	It("shows an object that moves between profiles as handed over, and a stranger's as a failure", func(ctx context.Context) {
		w := oneCluster(ctx)
		w.deliver(ctx, "first", []string{configMap("stays", "1"), configMap("moves", "1")}).awaitReady(ctx)
		second := []string{proposedProfile("second", "world: $NS"), proposedSource("second", configMap("moves", "1"))}
		Expect(w.previewOf(ctx, second...)).To(endPreview(2, "Fail ConfigMap $NS/moves", "belongs to profile $NS-first"))
		Expect(w.previewOf(ctx, append(second, proposedSource("first", configMap("stays", "1")))...)).To(endPreview(1,
			"Release ConfigMap $NS/moves", "Update ConfigMap $NS/moves"))
	})

	It("lets folders stand in for Git, Flux and ConfigMaps", func(ctx context.Context) {
		w := oneCluster(ctx)
		repository := w.serveRepository(servers.Options{})
		repository.push(fileSet{"apps/a.yaml": configMap("git", "before")})
		w.storeTemplate(ctx, "plain", configMap("plain", "before"))
		p := w.profileFromYAML(ctx, `policyRefs: [{%s, path: apps}, {kind: ConfigMap, name: plain}, {kind: GitRepository, name: flux, optional: true}]`, repository.ref())
		p.awaitReady(ctx)

		Expect(w.runPreview(ctx, "diff",
			"--source", repository.RepositoryURL+"="+w.proposalFolder(fileSet{"apps/a.yaml": configMap("git", "after"), "README.md": "words"}),
			"--source", "ConfigMap/$NS/plain="+w.proposalFolder(fileSet{"b.yaml": configMap("plain", "{{ .Cluster.metadata.name }}")}),
			"--source", "gitrepository/$NS/flux="+w.proposalFolder(fileSet{"c.yaml": configMap("flux", "1")}),
		)).To(endPreview(1, `"before" -> "after"`, `"before" -> "one"`, "Create ConfigMap $NS/flux", "1 to create, 2 to update."))
		Expect(w.runPreview(ctx, "diff", "--source", "ConfigMap/$NS/plian="+w.proposalFolder(nil))).To(endPreview(2, "no profile reads ConfigMap $NS/plian"))
	})

	It("previews a chart's upgrade, keeps its generated password, and shows values only when asked", func(ctx context.Context) {
		h := newHelmWorld(ctx)
		password := `{apiVersion: v1, kind: Secret, metadata: {name: password}, stringData: {key: "{{ randAlphaNum 16 }}"}}`
		h.publish("web", "1.0.0", templatedConfig("settings", ".Values.word"), password)
		h.publish("web", "2.0.0", templatedConfig("settings", ".Values.word"), asHook(chartJob("migrate"), "pre-upgrade"))
		h.install(ctx, h.chart("web", `values: "word: first-value"`)).awaitReady(ctx)
		proposed := func(version, word string) string {
			return h.proposalFile(fmt.Sprintf(`{apiVersion: mooring.dev/v1alpha1, kind: ClusterProfile, metadata: {name: $NS-charts}, spec: {clusterSelector: {matchLabels: {world: $NS}},
  helmCharts: [{repositoryURL: %q, chartName: web, chartVersion: %s, releaseName: web, releaseNamespace: $NS, values: "word: %s"}]}}`, h.repository.URL, version, word))
		}

		Expect(h.runPreview(ctx, "diff", "-f", proposed("1.0.0", "first-value"))).To(endPreview(0))
		run := h.runPreview(ctx, "diff", "-f", proposed("2.0.0", "second-value"))
		Expect(run).To(endPreview(1, "upgrade as revision 2", "pre-upgrade hook: Job migrate", "*** -> ***", "Delete Secret $NS/password"))
		Expect(run).NotTo(Or(revealValue("first-value"), revealValue("second-value")))
		Expect(h.runPreview(ctx, "diff", "-f", proposed("2.0.0", "second-value"), "--show-values")).To(endPreview(1, `"first-value" -> "second-value"`))
		Expect(h.history(ctx, "web")).NotTo(ContainSubstring("2.0.0"))

		live := h.live(secret("password", "")).mustGet(ctx).Object["data"].(map[string]any)["key"].(string)
		masked := h.runPreview(ctx, "render", "$NS/one")
		Expect(masked).To(And(endPreview(0, "kind: Secret", "first-value"), Not(revealValue(live))))
		Expect(h.runPreview(ctx, "render", "$NS/one", "--show-secrets")).To(revealValue(live))
	})

	It("previews what goes to the management cluster", func(ctx context.Context) {
		w := oneCluster(ctx)
		w.deliver(ctx, "app", []string{configMap("here", "before")}, func(spec *v1alpha1.ProfileSpec) {
			spec.PolicyRefs[0].DeploymentType = v1alpha1.DeployLocal
		}).awaitReady(ctx)
		Expect(w.previewOf(ctx, proposedSource("app", configMap("here", "after")))).To(endPreview(1, "Update ConfigMap $NS/here (on the management cluster)", "1 to update."))
		Expect(w.runPreview(ctx, "render", "$NS/one", "--local")).To(endPreview(0, "key: before"))
	})

	It("gives the API server's refusal of an edit", func(ctx context.Context) {
		w := oneCluster(ctx)
		Expect(w.previewOf(ctx, with(proposedCluster("one", ""), "other", "spec", "agent", "namespace"))).To(endPreview(2, "change.yaml, document 1", "spec.agent.namespace"))
	})

	Describe("of a tenant's Profile", func() {
		var w *world
		var file string
		grant := func(ctx context.Context, cluster *sandbox.Cluster, user string, rules ...rbacv1.PolicyRule) {
			GinkgoHelper()
			named := metav1.ObjectMeta{Namespace: w.name, Name: "preview"}
			Expect(cluster.EnsureNamespace(ctx, w.name)).To(Succeed())
			Expect(cluster.Client.Create(ctx, &rbacv1.Role{ObjectMeta: named, Rules: rules})).To(Succeed())
			Expect(cluster.Client.Create(ctx, &rbacv1.RoleBinding{
				ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: named.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
			})).To(Succeed())
		}
		tenantProfile := func(sourceNamespace string) string {
			return fmt.Sprintf(`{apiVersion: mooring.dev/v1alpha1, kind: Profile, metadata: {name: app, namespace: $NS},
  spec: {serviceAccountName: team, clusterSelector: {matchLabels: {world: $NS}}, policyRefs: [{kind: ConfigMap, namespace: %s, name: app}]}}`, sourceNamespace)
		}
		BeforeEach(func(ctx context.Context) {
			w = oneCluster(ctx)
			grant(ctx, w.cluster, "system:serviceaccount:"+w.name+":team", rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"*"}})
			file = w.proposalFile(tenantProfile("$NS"), proposedSource("app", configMap("allowed", "1"), service("refused")))
		})

		It("has the tenant's rights, in the cluster and to sources", func(ctx context.Context) {
			Expect(w.runPreview(ctx, "diff", "-f", file)).To(endPreview(2, "Create ConfigMap $NS/allowed", "Fail Service $NS/refused"))
			Expect(w.previewOf(ctx, tenantProfile("default"), with(proposedSource("app", configMap("allowed", "1")), "default", "metadata", "namespace"))).
				To(endPreview(2, "outside the namespace"))
		})

		It("serves someone who may only read that namespace, and has their own way to the cluster", func(ctx context.Context) {
			grant(ctx, box.Management, "reader", rbacv1.PolicyRule{
				APIGroups: []string{"", v1alpha1.Group}, Resources: []string{"configmaps", "profiles", "workloadclusters", "clustersummaries"}, Verbs: []string{"get", "list"},
			})
			both, err := clientcmd.Load(box.Management.Kubeconfig(sandbox.AdminUser))
			Expect(err).NotTo(HaveOccurred())
			own, err := clientcmd.Load(w.cluster.Kubeconfig(sandbox.AdminUser))
			Expect(err).NotTo(HaveOccurred())
			name, kubeconfig := own.CurrentContext, filepath.Join(GinkgoT().TempDir(), "config")
			both.Clusters[name], both.AuthInfos[name], both.Contexts[name] = own.Clusters[name], own.AuthInfos[name], own.Contexts[name]
			Expect(clientcmd.WriteToFile(*both, kubeconfig)).To(Succeed())
			args := []string{"diff", "-f", file, "--kubeconfig", kubeconfig, "--as", "reader", "-n", "$NS"}

			Expect(w.runPreview(ctx, args...)).To(endPreview(2, "could not be reached", "--via"))
			Expect(w.runPreview(ctx, append(args, "--via", "one="+name)...)).To(endPreview(2,
				"Create ConfigMap $NS/allowed", "Fail Service $NS/refused", "You may not write a Profile", "covers only $NS"))
		})
	})
})
