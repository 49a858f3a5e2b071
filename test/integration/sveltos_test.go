package integration

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/sveltos"
	"mooring.dev/mooring/test/servers"
)

func beTheSameObjectAs(before *unstructured.Unstructured) types.GomegaMatcher {
	return And(HaveField("GetUID()", before.GetUID()),
		HaveField("Object", WithTransform(func(content map[string]any) []any { return []any{content["spec"], content["data"]} },
			Equal([]any{before.Object["spec"], before.Object["data"]}))))
}

// interruptingHandover runs a handover that is cut off right after its first write of a sort that no earlier run has made.
func (s *sveltosWorld) interruptingHandover(ctx context.Context, written map[string]bool) error {
	GinkgoHelper()
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	note := func(verb string, object client.Object, err error) error {
		whole, _ := object.(*unstructured.Unstructured)
		write := fmt.Sprint(verb, whole.GroupVersionKind(), whole.GetName(), whole.GetAnnotations(), whole.Object["spec"])
		if err == nil && !written[write] {
			written[write] = true
			interrupt()
		}
		return err
	}
	return s.handOverWith(ctx, interceptor.NewClient(box.Management.Client, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.CreateOption) error {
			if len((&client.CreateOptions{}).ApplyOptions(options).DryRun) > 0 {
				return c.Create(ctx, object, options...)
			}
			return note("create", object, c.Create(ctx, object, options...))
		},
		Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			return note("patch", object, c.Patch(ctx, object, patch, options...))
		},
		Delete: func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.DeleteOption) error {
			return note("delete", object, c.Delete(ctx, object, options...))
		},
	}))
}

// handOverWith is handOver through a client that injects faults.
func (s *sveltosWorld) handOverWith(ctx context.Context, c client.Client) error {
	GinkgoHelper()
	found, err := sveltos.ReadLive(ctx, c)
	Expect(err).NotTo(HaveOccurred())
	conversions, err := sveltos.Convert(found, sveltos.Options{Placement: "Hub", AgentNamespace: s.agentNamespace("one")})
	Expect(err).NotTo(HaveOccurred())
	plan := sveltos.NewPlan(found, conversions, sveltos.Choice{})
	plan.Write(GinkgoWriter)
	Expect(plan.Complete()).To(BeTrue())
	return (&sveltos.Handover{Client: c, Out: GinkgoWriter, Timeout: 20 * time.Second}).Run(ctx, plan)
}

var _ = Describe("Moving in from Sveltos", Ordered, ContinueOnFailure, func() {
	var s *sveltosWorld
	web := deployment("web", "web:1")
	withoutB := strings.Replace(web, ", {name: B, value: b}", "", 1)
	succeed := func() types.GomegaMatcher { return HaveField("Code", 0) }
	stopWith := func(text string) types.GomegaMatcher {
		return And(HaveField("Code", 2), HaveField("Stderr", ContainSubstring(text)))
	}
	// remember returns a check that the objects are still the same.
	remember := func(ctx context.Context, documents ...string) func() {
		var before []*unstructured.Unstructured
		for _, document := range documents {
			before = append(before, s.live(document).mustGet(ctx))
		}
		return func() {
			GinkgoHelper()
			for i, document := range documents {
				Expect(s.live(document).get(ctx)).To(beTheSameObjectAs(before[i]))
			}
		}
	}
	chartSpec := func() string {
		return selectingTheWorld + fmt.Sprintf(`helmCharts: [{repositoryURL: %q, repositoryName: r, chartName: r/app, chartVersion: 1.0.0,
  releaseName: app, releaseNamespace: $NS, values: "colour: red"}], `, s.repository.URL)
	}

	BeforeAll(installSveltosCRDs)
	BeforeEach(func(ctx context.Context) { s = newSveltosWorld(ctx) })

	It("converts every field to what the API server takes strictly", func(ctx context.Context) {
		got := importSveltos(ctx, "-f", "../../cmd/mooring/sveltos/testdata/every-field.yaml")
		Expect(got).To(succeed())
		documents := strings.Split(got.Stdout, "---\n")[1:]
		Expect(documents).To(HaveLen(4))
		for _, document := range documents {
			Expect(box.Management.Client.Create(ctx, decode(document), client.DryRunAll, client.FieldValidation("Strict"))).To(Succeed())
		}
	})

	It("only shows the plan without --apply", func(ctx context.Context) {
		p := s.deploy(ctx, "app", selectingTheWorld, web)
		Expect(importSveltos(ctx)).To(And(succeed(), HaveField("Stdout", ContainSubstring("key: any-key")), HaveField("Stderr", ContainSubstring("1. Register: "+s.name+"/one"))))
		Expect(p.converted().lookUp(ctx)).To(beNotFound())
		Expect(p.theirs.get(ctx)).To(HaveField("GetGeneration()", BeEquivalentTo(1)))
	})

	It("judges a source without a namespace only in the namespaces of the profile's clusters", func(ctx context.Context) {
		const lua = "projectsveltos.io/lua"
		s.deploy(ctx, "app", selectingTheWorld, web)
		newWorld(ctx).storeFiles(ctx, v1alpha1.KindConfigMap, "app", fileSet{"a.lua": ""}, lua)
		Expect(importSveltos(ctx)).To(And(succeed(), HaveField("Stderr", Not(ContainSubstring(lua)))))

		s.storeFiles(ctx, v1alpha1.KindConfigMap, "app", fileSet{"a.lua": ""}, lua)
		Expect(importSveltos(ctx)).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring(lua))))
	})

	It("adopts objects as they stand, and removes the fields that are dropped later", func(ctx context.Context) {
		space, settings, login := with(namespace("$NS"), "yes", "metadata", "labels", "old"), with(configMap("settings", "v"), "x", "data", "old"), secret("login", "s")
		mounting := with(web, []any{map[string]any{"name": "settings", "configMap": map[string]any{"name": "settings"}}}, "spec", "template", "spec", "volumes")
		coloured := with(widget("w", 1), "red", "spec", "colour")
		documents := []string{space, widgetCRD, settings, with(login, "x", "stringData", "old"), service("front"), mounting, coloured}
		p := s.deploy(ctx, "app", selectingTheWorld+"syncMode: ContinuousWithDriftDetection, reloader: true", documents...)
		s.live(web).patch(ctx, sveltosBinary, `{spec: {template: {metadata: {annotations: {operator: kept}}}}}`)
		unchanged := remember(ctx, documents...)

		Expect(s.handOver(ctx)).To(succeed())

		unchanged()
		Expect(p.theirs.lookUp(ctx)).To(beNotFound())
		Expect(p.get(ctx)).To(And(HaveField("Annotations", BeEmpty()),
			HaveField("Spec.SyncMode", v1alpha1.SyncDriftDetection), HaveField("Spec.StopMatchingBehavior", v1alpha1.WithdrawPolicies)))
		Expect(s.live(web).get(ctx)).To(And(HaveField("GetAnnotations()", Not(HaveKey(HavePrefix("projectsveltos.io/")))), HaveField("GetLabels()", HaveLen(1))))

		p.redeclare(ctx, namespace("$NS"), widgetCRD, configMap("settings", "v"), login, withoutB, widget("w", 1))
		Eventually(ctx, s.live(service("front")).lookUp).Should(beNotFound())
		Expect(s.live(web).get(ctx)).To(And(haveInContainer(HaveLen(1), "env"), haveAt(BeNil(), "spec", "template", "spec", "volumes"),
			haveAt("kept", "spec", "template", "metadata", "annotations", "operator")))
		Expect(s.live(space).get(ctx)).To(haveAt(BeNil(), "metadata", "labels", "old"))
		Expect(s.live(settings).get(ctx)).To(haveAt(HaveLen(1), "data"))
		Expect(s.live(login).get(ctx)).To(haveAt(HaveLen(1), "data"))
		Expect(s.live(coloured).get(ctx)).To(haveAt(HaveLen(1), "spec"))
	})

	const mirror = `patches: [{target: {kind: Deployment}, patch: "[{op: replace, path: /spec/template/spec/containers/0/image, value: 'mirror/web:1'}]"}], `
	DescribeTable("adopts a release without a revision", func(ctx context.Context, spec string, patch *strings.Replacer, extraLabels map[string]string) {
		s.publish("app", "1.0.0", strings.Replace(web, "value: a", "value: x{{ randAlphaNum 9 }}", 1), randomSecret)
		s.publish("app", "1.1.0", withoutB, randomSecret)
		s.installChart(ctx, patch, extraLabels)
		p := s.declare(ctx, "app", chartSpec()+spec)
		unchanged := remember(ctx, web, secret("password", ""))

		Expect(s.handOver(ctx)).To(succeed())

		unchanged()
		Expect(s.history(ctx, "app")).To(Equal("1 deployed"))
		for key, value := range extraLabels {
			Expect(s.live(web).get(ctx)).To(haveAt(value, "metadata", "labels", key))
		}

		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.HelmCharts[0].ChartVersion, spec.ExtraLabels = "1.1.0", nil })
		p.awaitReady(ctx)
		Expect(s.live(web).get(ctx)).To(And(haveInContainer(HaveLen(1), "env"), haveAt(BeNil(), "metadata", "labels", "team")))
	},
		Entry("as it stands", "", strings.NewReplacer(), nil),
		Entry("with patches and extra labels", mirror+"extraLabels: {team: a}", strings.NewReplacer("web:1", "mirror/web:1"), map[string]string{"team": "a"}),
	)

	It("stops if a release lacks the profile's patches, and goes on when the change is accepted", func(ctx context.Context) {
		s.publish("app", "1.0.0", web)
		s.installChart(ctx, strings.NewReplacer(), nil)
		p := s.declare(ctx, "app", chartSpec()+mirror)

		Expect(s.handOver(ctx)).To(And(stopWith("upgrade as revision 2"), stopWith("image")))
		Expect(p.theirs.get(ctx)).To(HaveField("GetGeneration()", BeEquivalentTo(1)))
		Expect(s.history(ctx, "app")).To(Equal("1 deployed"))

		Expect(s.handOver(ctx, "--accept-changes")).To(succeed())
		Expect(s.live(web).get(ctx)).To(haveInContainer("mirror/web:1", "image"))
	})

	It("finds one change among more objects than status lists, and looks afresh in the next run", func(ctx context.Context) {
		documents := []string{web}
		for i := range v1alpha1.MaxExamples {
			documents = append(documents, configMap(fmt.Sprint("c", i), "v"))
		}
		s.deploy(ctx, "app", selectingTheWorld, documents...)
		s.live(web).patch(ctx, byHand, `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:fix"}]`)
		Expect(s.handOver(ctx)).To(stopWith(`"web:fix" -> "web:1"`))

		s.live(web).patch(ctx, byHand, `[{op: replace, path: /spec/template/spec/containers/0/image, value: "web:1"}]`)
		Expect(s.handOver(ctx)).To(succeed())
	})

	It("leaves Sveltos alone if Mooring cannot render a profile, even when changes are accepted", func(ctx context.Context) {
		p := s.deploy(ctx, "app", selectingTheWorld, web)
		p.redeclare(ctx, "not: an object")
		Expect(s.handOver(ctx, "--accept-changes")).To(stopWith("the dry run fails"))
		Expect(p.theirs.get(ctx)).To(HaveField("GetGeneration()", BeEquivalentTo(1)))
	})

	It("hands over the rest when a profile would lose a verification", func(ctx context.Context) {
		p := s.deploy(ctx, "app", selectingTheWorld, web)
		signed := s.declare(ctx, "signed", strings.Replace(chartSpec(), "values:", "signatureVerification: {provider: Keyless}, values:", 1))
		Expect(s.handOver(ctx, "--accept-losses")).To(And(HaveField("Code", 1), HaveField("Stderr", ContainSubstring("signatureVerification"))))
		Expect(p.theirs.lookUp(ctx)).To(beNotFound())
		Expect(signed.converted().lookUp(ctx)).To(beNotFound())
		Expect(signed.theirs.get(ctx)).To(HaveField("GetGeneration()", BeEquivalentTo(1)))
	})

	It("keeps a tenant's Profile to its account, and waits with the handover until that has the rights", func(ctx context.Context) {
		s.account = "deployer"
		settings := configMap("settings", "v")
		p := s.deploy(ctx, "app", selectingTheWorld, settings)
		unchanged := remember(ctx, settings)
		s.grantTenant(ctx, box.Management, tenantRight{account: s.account, resource: "configmaps", verbs: "get"})
		Expect(s.handOver(ctx, s.name+"/"+p.fullName)).To(And(stopWith("the dry run fails"), stopWith(s.name+":deployer")))

		s.grantTenant(ctx, s.cluster, tenantRight{account: s.account, resource: "configmaps", verbs: tenantVerbs})
		Expect(s.handOver(ctx, s.name+"/"+p.fullName)).To(succeed())
		unchanged()
		Expect(p.theirs.lookUp(ctx)).To(beNotFound())
		Expect(p.converted().get(ctx)).To(haveAt("deployer", "spec", "serviceAccountName"))
	})

	It("never gives an object to the loser of a conflict", func(ctx context.Context) {
		winner := s.deploy(ctx, "a-winner", selectingTheWorld+"tier: 50", web)
		loser := s.declare(ctx, "b-loser", selectingTheWorld, deployment("web", "web:other"))
		s.mu.Lock()
		winner.rival = loser
		s.mu.Unlock()
		before := s.live(web).mustGet(ctx)

		Expect(s.handOver(ctx, "--accept-changes")).To(And(HaveField("Code", 0), HaveField("Stdout", ContainSubstring("it belongs to profile "+winner.fullName))))
		Expect(s.live(web).get(ctx)).To(And(beTheSameObjectAs(before), haveAt(winner.fullName, "metadata", "annotations", v1alpha1.OwnerAnnotation)))
	})

	It("does not delete a profile whose LeavePolicies someone has undone", func(ctx context.Context) {
		p := s.deploy(ctx, "app", selectingTheWorld, web)
		undoing := interceptor.NewClient(box.Management.Client, interceptor.Funcs{
			Patch: func(ctx context.Context, c client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
				if object.GetName() == p.record.declared.GetName() {
					p.theirs.patch(ctx, "kustomize-controller", `{spec: {stopMatchingBehavior: WithdrawPolicies}}`)
				}
				return c.Patch(ctx, object, patch, options...)
			},
		})
		Expect(s.handOverWith(ctx, undoing)).To(MatchError(ContainSubstring("someone has changed it meanwhile")))
		Expect(p.theirs.get(ctx)).To(HaveField("GetDeletionTimestamp()", BeNil()))
	})

	It("goes on after an interruption at each of its writes", func(ctx context.Context) {
		settings := configMap("settings", "v")
		base := s.deploy(ctx, "base", "syncMode: OneTime, preDeleteChecks: [{name: unused, featureID: Resources, version: v1, kind: Pod, namespace: $NS}]", settings)
		app := s.deploy(ctx, "app", selectingTheWorld+"dependsOn: [$NS-base]", web)
		unchanged, written := remember(ctx, settings, web), map[string]bool{}

		for runs := 1; s.interruptingHandover(ctx, written) != nil; runs++ {
			Expect(runs).To(BeNumerically("<=", len(written)), "a run failed without being interrupted")
			unchanged()
		}

		Expect(len(written)).To(BeNumerically(">=", 15))
		Expect(s.handOver(ctx)).To(And(succeed(), HaveField("Stderr", ContainSubstring("Nothing to do."))))
		app.awaitReady(ctx)
		base.awaitReady(ctx)
		unchanged()
		Expect(base.get(ctx)).To(And(HaveField("Annotations", BeEmpty()), HaveField("Spec.ClusterRefs", BeEmpty()), HaveField("Spec.PreDeleteChecks", HaveLen(1)),
			HaveField("Spec.SyncMode", v1alpha1.SyncOneTime), HaveField("Spec.StopMatchingBehavior", v1alpha1.WithdrawPolicies)))
		Expect(s.live(settings).get(ctx)).To(haveAt(base.fullName, "metadata", "annotations", v1alpha1.OwnerAnnotation))
	})
})

var _ = It("A chart's Secrets and labels may be named by templates", func(ctx context.Context) {
	h, private := newHelmWorld(ctx), servers.Options{Username: "reader", Password: "open-sesame"}
	repository := servers.NewChartRepository(private)
	DeferCleanup(repository.Close)
	Expect(repository.Add(h.chartFiles("app", "1.0.0", nil, configMap("settings", "v")))).To(Succeed())
	h.putOnHub(ctx, `{apiVersion: v1, kind: Secret, metadata: {name: one-login, namespace: $NS}, stringData: {username: reader, password: open-sesame}}`)

	h.install(ctx, h.chart("app", `{repositoryURL: "`+repository.URL+`", options: {labels: {cluster: "{{ .Cluster.metadata.name }}"}},
  registryCredentialsConfig: {credentials: {name: "{{ .Cluster.metadata.name }}-login"}}}`)).awaitReady(ctx)

	Expect(h.live(secret("sh.helm.release.v1.app.v1", "")).get(ctx)).To(haveAt("one", "metadata", "labels", "cluster"))
})

var _ = It("Patches reach a chart's hooks and its objects with postRenderStrategy separate", func(ctx context.Context) {
	h := newHelmWorld(ctx)
	h.publish("app", "1.0.0", configMap("settings", "chart"), asHook(configMap("hook", "chart"), "pre-install"))
	h.createProfile(ctx, "charts", withHelmCharts(h.chart("app", `options: {postRenderStrategy: separate}`)), func(spec *v1alpha1.ProfileSpec) {
		spec.Patches = []v1alpha1.Patch{{Patch: "data: {key: patched}", Target: &v1alpha1.Target{Kind: "ConfigMap"}}}
	})
	h.awaitValue(ctx, "hook", "patched")
	h.awaitValue(ctx, "settings", "patched")
})
