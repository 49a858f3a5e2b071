package packaging

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
)

func TestChart(t *testing.T) {
	s := newSite(t)
	s.step("bad values are refused", site.testBadValues)
	s.step("the notes warn while either image has no registry", site.testNotes)
	s.step("installs with no values, and upgrades its CRDs", site.testInstall)
	s.step("the pod meets the restricted standard", site.testPodSecurity)
	s.step("viewers read, and editing is not handed to every namespace's editors", site.testUserRoles)
	s.step("mooring install leaves a Helm release alone", func(s site) {
		s.Expect(s.mooring("install")).Error().To(MatchError(ContainSubstring("upgrade it with Helm")))
	})

	mark := s.box.Management.Audit.Mark()
	leader := s.startHub()
	s.deliverAddOns()
	s.step("drift is repaired", site.expectRepair)
	s.step("a long preview is stored, and removed", site.testDryRun)
	s.step("Flux's sources can be read", site.testFlux)
	s.step("metrics need a token with the right to them", func(s site) { s.testMetricsAccess(leader) })
	s.step("the dashboard and the alerts name metrics that are served", func(s site) { s.testMetricNames(leader) })
	s.step("a second hub stands by, and takes over", func(s site) { s.testFailover(leader) })
	s.step("the agent's pod follows the values, unless the cluster overrides them", site.testAgentPod)
	s.step("shards divide the work, and a removed one gives its clusters up", site.testShards)
	s.step("one shard takes every cluster back", site.testOneShardAgain)
	s.step("the default rights were enough", func(s site) { s.expectNothingForbidden(mark) })
	s.step("other kinds and Local need extra rights", site.testExtraRights)
	s.step("every optional object is accepted", site.testOptions)
	s.step("uninstalling removes no add-on, and a new release carries on", site.testUninstall)
}

func (s site) chart() string { return s.path("charts", "mooring") }

func (s site) upgrade(values string) {
	s.t.Helper()
	s.helm("upgrade", "mooring", s.chart(), "--reset-values", "--values", s.write("values.yaml", values))
}

func (s site) testBadValues() {
	s.helm("lint", "--strict", s.chart())
	for value, complaint := range map[string]string{
		"shards=0":                                                  "/shards",
		"hub.replica=3":                                             "replica",
		"image.registry=https://example.com":                        "/image/registry",
		"agent.resources.limits.memory=lots":                        "/agent/resources/limits/memory",
		"agent.tolerations[0].effect=Nonschedule":                   "/agent/tolerations/0/effect",
		"metrics.enabled=false,metrics.serviceMonitor.enabled=true": "need metrics.enabled",
	} {
		s.Expect(s.tryHelm("template", s.chart(), "--set", value)).Error().To(MatchError(ContainSubstring(complaint)), value)
	}
}

func (s site) testNotes() {
	const warning = "image.registry is not set"
	notes := func(values string) string {
		return s.helm("install", "mooring", s.chart(), "--dry-run=client", "--set", "crds.install=false,"+values)
	}
	s.Expect(notes("hub.image=example.com/hub:v1")).To(ContainSubstring(warning))
	s.Expect(notes("hub.image=example.com/hub:v1,agent.image=example.com/agent:v1")).NotTo(ContainSubstring(warning))
	s.Expect(notes("image.registry=example.com")).NotTo(ContainSubstring(warning))
}

func (s site) testInstall() {
	older := filepath.Join(s.dir, "older")
	s.Expect(os.CopyFS(older, os.DirFS(s.chart()))).To(Succeed())
	const file = "files/crds/mooring.dev_workloadclusters.yaml"
	current, err := os.ReadFile(filepath.Join(older, file))
	s.Expect(err).NotTo(HaveOccurred())
	s.write("older/"+file, strings.Replace(string(current), " paused:", " halted:", 1))
	installed := func() apiextensionsv1.CustomResourceDefinitionSpec {
		var crd apiextensionsv1.CustomResourceDefinition
		s.Expect(s.box.Management.Client.Get(s.t.Context(), client.ObjectKey{Name: "workloadclusters.mooring.dev"}, &crd)).To(Succeed())
		return crd.Spec
	}

	s.helm("install", "mooring", older, "--create-namespace")
	s.Expect(installed().Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties).To(HaveKey("halted"))
	s.helm("upgrade", "mooring", s.chart())

	var wanted apiextensionsv1.CustomResourceDefinition
	s.Expect(yaml.Unmarshal(current, &wanted)).To(Succeed())
	s.Expect(installed().Versions).To(BeComparableTo(wanted.Spec.Versions))
	s.Expect(strings.TrimSpace(s.helm("get", "hooks", "mooring"))).To(BeEmpty())
	s.expectImages("localhost", "devel")
	s.kubectl("wait", "--for=condition=Established", "crd", "--all")
}

func (s site) testPodSecurity() {
	s.kubectl("label", "namespace", home, "pod-security.kubernetes.io/enforce=restricted")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "hub"}, Spec: s.hubPod()}
	create := func(pod *corev1.Pod) error {
		return s.box.Management.Client.Create(s.t.Context(), pod.DeepCopy(), client.DryRunAll)
	}
	lax := pod.DeepCopy()
	lax.Spec.Containers[0].SecurityContext = nil
	s.Eventually(create).WithArguments(lax).Should(MatchError(ContainSubstring(`violates PodSecurity "restricted`)))

	s.Expect(create(pod)).To(Succeed())
	s.Expect(pod.Spec.Containers[0].SecurityContext.ReadOnlyRootFilesystem).To(HaveValue(BeTrue()))
	s.Expect(pod.Spec.Volumes).To(BeEmpty())
}

func (s site) testUserRoles() {
	s.aggregate("view")
	s.aggregate("edit")
	for _, role := range []string{"view", "edit", "mooring-editor"} {
		s.kubectl("create", "clusterrolebinding", "test-"+role, "--clusterrole", role, "--user", role)
	}
	may := func(user, verb, resource string) string {
		printed, _ := output(s.command(s.box.Kubectl(), "auth", "can-i", verb, resource+".mooring.dev", "--as", user)) // A "no" is a failure.
		return strings.TrimSpace(printed)
	}
	s.Eventually(may).WithArguments("mooring-editor", "create", "clusterprofiles").Should(Equal("yes"))
	s.Expect(may("view", "list", "clustersummaries")).To(Equal("yes"))
	s.Expect(may("view", "patch", "clusterprofiles")).To(Equal("no"))
	s.Expect(may("edit", "list", "workloadclusters")).To(Equal("yes"))
	s.Expect(may("edit", "create", "workloadclusters")).To(Equal("no"))
}

func (s site) testDryRun() {
	var documents []string
	for i := range v1alpha1.MaxExamples + 1 {
		documents = append(documents, configMap(fmt.Sprint("previewed-", i), "x"))
	}
	s.apply(profile("preview", "syncMode: DryRun, policyRefs: [{"+s.source("ConfigMap", "many", strings.Join(documents, "\n---\n"))+"}]"))

	s.Eventually(s.readiness("preview")).Should(HavePrefix("True: dry run: 11 to create"))
	s.Expect(s.kubectl("get", "configmaps")).To(ContainSubstring("preview--east-preview-"))
	s.expectAbsent(s.workload(), "previewed-0")

	s.kubectl("delete", "clusterprofile", "preview", "--timeout=40s")
	s.Expect(s.kubectl("get", "configmaps")).NotTo(ContainSubstring("preview--east-preview-"))
}

// defineKind adds a namespaced kind that takes any content.
func (s site) defineKind(group, kind, plural string) {
	s.t.Helper()
	s.apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s},
		spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]s}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group, kind, plural))
	s.Eventually(func() (string, error) { return output(s.command(s.box.Kubectl(), "get", plural+"."+group)) }).Should(BeEmpty())
}

func (s site) testFlux() {
	s.defineKind("source.toolkit.fluxcd.io", "GitRepository", "gitrepositories")
	s.apply(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: repo, namespace: default},
		status: {conditions: [{type: Ready, status: "False", reason: NotCloned}]}}`)
	s.apply(profile("flux", "policyRefs: [{kind: GitRepository, namespace: default, name: repo}]"))

	s.Eventually(s.readiness("flux")).Should(ContainSubstring("NotCloned"))
	s.kubectl("delete", "clusterprofile", "flux", "--timeout=40s")
}

func (s site) testFailover(leader hub) {
	second := s.startHub()
	s.Eventually(s.scrape(second)).Should(And(ContainSubstring("\nmooring_leader 0\n"), Not(ContainSubstring("mooring_clusters"))))

	leader.Stop()

	s.Eventually(s.scrape(second)).Should(ContainSubstring("\nmooring_leader 1\n"))
	s.withdrawAddOns()
	s.deliverAddOns()
	s.expectRepair()
}

func (s site) testAgentPod() {
	s.upgrade(`
image: {registry: registry.example.com/platform, tag: v2}
agent:
  pullSecrets: [fleet, mirror]
  resources: {requests: {cpu: 0.5}, limits: {memory: 1024Mi}}
  tolerations: [{operator: Exists}]`)
	s.startHub()
	pod := func() (string, error) {
		agent, err := s.deployment(s.workload(), v1alpha1.AgentName)
		if err != nil {
			return "", err
		}
		spec := agent.Spec.Template.Spec
		resources := spec.Containers[0].Resources
		return fmt.Sprint(spec.Containers[0].Image, " ", spec.ImagePullSecrets, " ", resources.Requests.Cpu(), " ", resources.Limits.Memory(), " ", len(spec.Tolerations)), nil
	}
	override := func(agent string) (string, error) {
		return output(s.command(s.box.Kubectl(), "patch", "workloadcluster", "east", "--type=merge", "--patch", "spec: {agent: "+agent+"}"))
	}
	const fromValues = "registry.example.com/platform/mooring-agent:v2 [{fleet} {mirror}] 500m 1Gi 1"
	s.Eventually(pod).Should(Equal(fromValues))

	s.must(override(`{image: "edge.example.com/agent:v1", pullSecrets: [edge], resources: {limits: {memory: 64Mi}}, tolerations: []}`))
	s.Eventually(pod).Should(Equal("edge.example.com/agent:v1 [{edge}] 0 64Mi 0"))

	s.must(override(`{image: null, pullSecrets: null, resources: null, tolerations: null}`))
	s.Eventually(pod).Should(Equal(fromValues))

	s.Expect(override(`{resources: {limits: {memory: "1e1.5"}}}`)).Error().To(MatchError(ContainSubstring("spec.agent.resources.limits.memory")))
}

func (s site) testExtraRights() {
	s.startHub()
	s.apply(profile("reader", `templateResourceRefs: [{identifier: api, resource: {kind: Service, namespace: default, name: kubernetes}}], policyRefs: [{`+
		s.source("ConfigMap", "reader", configMap("address", "{{ .MgmtResources.api.spec.clusterIP }}"))+"}]"))
	s.apply(profile("local", "policyRefs: [{deploymentType: Local, "+s.source("ConfigMap", "local", configMap("on-the-hub", "declared"))+"}]"))
	s.Eventually(s.readiness("reader")).Should(And(HavePrefix("False"), ContainSubstring("forbidden")))
	s.Eventually(s.readiness("local")).Should(And(HavePrefix("False"), ContainSubstring("forbidden")))
	s.expectAbsent(s.workload(), "address")
	s.expectAbsent(s.box.Management, "on-the-hub")

	s.upgrade(`
rbac:
  localDelivery: true
  extraRules:
    - {apiGroups: [""], resources: [services], verbs: [list, watch]}
    - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, delete]}`)
	s.aggregate("mooring-hub-extra")

	s.Eventually(s.readiness("reader")).Should(HavePrefix("True"))
	s.Eventually(s.readiness("local")).Should(HavePrefix("True"))
	mark := s.box.Management.Audit.Mark()
	s.Expect(s.value(s.workload(), "address")()).To(Equal("10.96.0.1"))
	s.kubectl("patch", "configmap", "on-the-hub", "--patch", "data: {key: edited}")
	s.Eventually(s.value(s.box.Management, "on-the-hub")).Should(Equal("declared"))
	s.kubectl("delete", "clusterprofile", "reader", "local", "--timeout=40s")
	s.expectAbsent(s.box.Management, "on-the-hub")
	s.expectNothingForbidden(mark)
}

func (s site) testOptions() {
	s.defineKind("monitoring.coreos.com", "ServiceMonitor", "servicemonitors")
	s.defineKind("monitoring.coreos.com", "PrometheusRule", "prometheusrules")
	s.upgrade(`
hub:
  pullSecrets: [mirror]
  extraArgs: [--handover-grace=1s]
  extraEnv: [{name: NO_PROXY, value: example.com}]
  podLabels: {team: platform}
  podAnnotations: {example.com/note: "1"}
  serviceAccountAnnotations: {example.com/role: hub}
  tolerations: [{key: dedicated, operator: Exists}]
  priorityClassName: system-cluster-critical
  capiOnboardAnnotation: example.com/onboard
tenants: {allowedURLs: ["https://charts.example.com/", "oci://registry.example.com/team"], reviewInterval: 1m}
metrics:
  serviceMonitor: {enabled: true, labels: {release: prometheus}}
  prometheusRule: {enabled: true, labels: {release: prometheus}}
  dashboard: {enabled: true}
networkPolicy: {enabled: true, metricsFrom: [{namespaceSelector: {matchLabels: {team: monitoring}}}]}`)

	s.Expect(s.hubPod()).To(And(
		HaveField("ImagePullSecrets", HaveLen(1)), HaveField("Tolerations", HaveLen(1)), HaveField("PriorityClassName", "system-cluster-critical")))
	s.Expect(s.hubPod().Containers[0].Args).To(ContainElements("--capi-onboard-annotation=example.com/onboard",
		"--tenant-allowed-urls=https://charts.example.com/,oci://registry.example.com/team", "--tenant-review-interval=1m"))
	s.Expect(strings.Fields(s.kubectl("get", "-n", home, "-o=name", "servicemonitors,prometheusrules", "-l", "release=prometheus"))).To(HaveLen(2))
	s.Expect(s.kubectl("get", "-n", home, "configmaps", "-l", "grafana_dashboard=1", `-o=jsonpath={.items[0].data.mooring\.json}`)).
		To(MatchJSON(s.chartFile("dashboard.json")))
	s.Expect(s.kubectl("get", "-n", home, "networkpolicy", "mooring-hub", "-o=jsonpath={.spec.ingress[0].ports[0].port}")).To(Equal("metrics"))
	s.Expect(get(s.startHub().metrics, s.token("mooring-metrics-reader"))).To(HaveField("Code", 200))
}

func (s site) testUninstall() {
	running := s.startHub()
	s.expectRepair()

	s.helm("uninstall", "mooring")
	running.Stop()

	s.Expect(s.kubectl("get", "-A", "-o=name", "deployments,clusterroles,clusterrolebindings")).NotTo(ContainSubstring("/mooring-"))
	s.Expect(strings.Fields(s.kubectl("get", "-o=name", "clusterprofiles,workloadclusters,clustersummaries"))).To(HaveLen(3))
	s.expectAddOns()

	s.helm("install", "mooring", s.chart())
	s.startHub()
	s.expectRepair()
}
