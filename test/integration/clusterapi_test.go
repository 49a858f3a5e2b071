package integration

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/test/sandbox"
)

const capiClusterCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: clusters.cluster.x-k8s.io}}`

func capiCluster(name string) string {
	return `
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: ` + name + `, namespace: $NS, labels: {world: $NS}}
spec:
  clusterNetwork: {pods: {cidrBlocks: [192.168.0.0/16]}}
  infrastructureRef: {apiGroup: $NS.example.com, kind: Widget, name: network}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: plane}`
}

const capiControlPlane = `
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: plane, namespace: $NS}
spec:
  version: v1.34.0
  machineTemplate: {spec: {infrastructureRef: {apiGroup: $NS.example.com, kind: Widget, name: machines}}}`

// createOnHub waits for a CRD that was just installed.
func (w *world) createOnHub(ctx context.Context, document string) live {
	GinkgoHelper()
	object := w.liveOn(box.Management, document)
	Eventually(ctx, func() error { return box.Management.Client.Create(ctx, object.declared.DeepCopy()) }).Should(Succeed())
	return object
}

// reportAsProvider merges fields, written as YAML, into an object's status.
func (l live) reportAsProvider(ctx context.Context, status string) {
	GinkgoHelper()
	patch, err := yaml.YAMLToJSON([]byte("status: " + status))
	Expect(err).NotTo(HaveOccurred())
	Expect(l.cluster.Client.Status().Patch(ctx, l.declared.DeepCopy(), client.RawPatch(types.MergePatchType, patch))).To(Succeed())
}

var _ = Describe("A Cluster API Cluster", func() {
	var w *world
	var one registered
	settings := configMap("settings", "declared")
	agent := strings.Replace(pushedDeployment, "$NS-one", v1alpha1.DefaultNamespace, 1)
	exist := func(mirror registered) func(context.Context) error {
		return func(ctx context.Context) error { _, err := mirror.get(ctx); return err }
	}
	// provision plays Cluster API's part up to a working control plane.
	provision := func(ctx context.Context) live {
		GinkgoHelper()
		cluster := w.createOnHub(ctx, capiCluster("one"))
		one.setKubeconfig(ctx, w.cluster.Kubeconfig(sandbox.HubUser))
		cluster.reportAsProvider(ctx, `{initialization: {controlPlaneInitialized: true}}`)
		Eventually(ctx, one.get).Should(beConnected())
		return cluster
	}
	// awaitMirroring returns once the hub has dealt with every earlier change of a Cluster.
	awaitMirroring := func(ctx context.Context, name string) {
		GinkgoHelper()
		w.createOnHub(ctx, annotated(with(capiCluster(name), "none", "metadata", "labels", "world"), "example.com/onboard", ""))
		Eventually(ctx, exist(w.registered(name))).Should(Succeed())
	}

	BeforeEach(func(ctx context.Context) {
		Expect(box.InstallClusterAPI(ctx)).To(Succeed())
		w = newWorld(ctx)
		one = w.registered("one")
		// Every mirror has the same agent namespace, so it must be gone before the next spec.
		DeferCleanup(func(ctx context.Context) {
			all := decode(w.expand(capiCluster("any")))
			Expect(client.IgnoreNotFound(box.Management.Client.DeleteAllOf(ctx, all, client.InNamespace(w.name)))).To(Succeed())
			Expect(client.IgnoreNotFound(box.Management.Client.Delete(ctx, one.stub()))).To(Succeed())
			one.awaitGone(ctx)
		})
	})

	It("gets its add-ons once its control plane is initialized, and not before", func(ctx context.Context) {
		one.setKubeconfig(ctx, w.cluster.Kubeconfig(sandbox.HubUser))
		cluster := w.createOnHub(ctx, capiCluster("one"))
		p := w.deliver(ctx, "app", []string{settings})
		Eventually(ctx, one.get).Should(beWaiting(v1alpha1.ReasonWaitingForControlPlane))
		Eventually(ctx, p.summary).Should(beWaiting("control plane"))
		Expect(w.live(settings).lookUp(ctx)).To(beNotFound())

		cluster.reportAsProvider(ctx, `{conditions: [{type: ControlPlaneInitialized, status: "True", reason: Initialized, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`)

		p.awaitReady(ctx)
		Expect(w.live(settings).lookUp(ctx)).To(Succeed())
	})

	It("passes on its labels and its pause, and leaves a user's edits of the mirror", func(ctx context.Context) {
		cluster := w.createOnHub(ctx, with(capiCluster("one"), "a", "metadata", "labels", "zone"))
		Eventually(ctx, exist(one)).Should(Succeed())
		one.patch(ctx, `{metadata: {labels: {mine: "yes", world: other}}, spec: {data: {size: large}, agent: {placement: Hub}}}`)

		cluster.patch(ctx, "capi", `{metadata: {labels: {zone: null, tier: gold}}, spec: {paused: true}}`)
		Eventually(ctx, one.get).Should(And(HaveField("Spec.Paused", true), beWaiting("Cluster API Cluster is paused"),
			HaveField("Labels", Equal(map[string]string{"world": w.name, "tier": "gold", "mine": "yes"}))))
		cluster.patch(ctx, "capi", `{spec: {paused: false}}`)
		Eventually(ctx, one.get).Should(HaveField("Spec.Paused", false))

		one.patch(ctx, `{spec: {paused: true}}`)
		cluster.patch(ctx, "capi", `{metadata: {annotations: {cluster.x-k8s.io/paused: ""}}}`)
		Eventually(ctx, one.get).Should(beWaiting("Cluster API Cluster is paused"))
		cluster.patch(ctx, "capi", `{metadata: {annotations: null}}`)
		Eventually(ctx, one.get).Should(And(beWaiting("unset spec.paused"),
			HaveField("Spec.Data", HaveKeyWithValue("size", "large")), HaveField("Spec.Agent.Placement", v1alpha1.PlacementHub)))
	})

	It("passes on its shard key and the loss of it, and leaves one that a user gave the mirror", func(ctx context.Context) {
		haveKey := func(value string) OmegaMatcher {
			return HaveField("Annotations", HaveKeyWithValue(shard.SveltosKey, value))
		}
		cluster := w.createOnHub(ctx, annotated(capiCluster("one"), shard.SveltosKey, "east"))
		Eventually(ctx, one.get).Should(haveKey("east"))

		cluster.patch(ctx, "user", `{metadata: {annotations: null}}`)
		Eventually(ctx, one.get).Should(HaveField("Annotations", Not(HaveKey(shard.SveltosKey))))

		one.patch(ctx, `{metadata: {annotations: {`+shard.SveltosKey+`: mine}}}`)
		cluster.patch(ctx, "capi", `{metadata: {labels: {tier: gold}}}`)
		Eventually(ctx, one.get).Should(And(HaveField("Labels", HaveKey("tier")), haveKey("mine")))
	})

	It("neither takes over nor deletes a WorkloadCluster of its name", func(ctx context.Context) {
		own := w.register(ctx, w.cluster, "one")
		Eventually(ctx, one.get).Should(beConnected())
		cluster := w.createOnHub(ctx, with(capiCluster("one"), true, "spec", "paused"))
		Eventually(ctx, func() ([]corev1.Event, error) {
			var events corev1.EventList
			err := box.Management.Client.List(ctx, &events, client.InNamespace(w.name))
			return events.Items, err
		}).Should(ContainElement(HaveField("Reason", "NotMirrored")))

		cluster.delete(ctx)
		awaitMirroring(ctx, "later")

		Expect(one.get(ctx)).To(And(beConnected(), HaveField("UID", own.UID), HaveField("Generation", own.Generation), HaveField("OwnerReferences", BeEmpty())))
	})

	It("is never held up by its mirror, which goes as soon as deletion begins", func(ctx context.Context) {
		cluster := provision(ctx)
		Expect(one.get(ctx)).To(HaveField("OwnerReferences", ConsistOf(And(HaveField("UID", cluster.mustGet(ctx).GetUID()), HaveField("BlockOwnerDeletion", BeNil())))))

		Expect(box.Management.Client.Delete(ctx, cluster.mustGet(ctx), client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())

		one.awaitGone(ctx)
		awaitMirroring(ctx, "later")
		Expect(exist(one)(ctx)).To(beNotFound())
		Expect(cluster.mustGet(ctx).GetFinalizers()).To(ConsistOf(metav1.FinalizerDeleteDependents))
		cluster.patch(ctx, "garbage-collector", `{metadata: {finalizers: null}}`)
	})

	It("leaves its mirror when it is deleted with the order to orphan", func(ctx context.Context) {
		cluster := provision(ctx)

		Expect(box.Management.Client.Delete(ctx, cluster.mustGet(ctx), client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
		awaitMirroring(ctx, "later")
		one.patch(ctx, `{metadata: {ownerReferences: null}}`)
		cluster.patch(ctx, "garbage-collector", `{metadata: {finalizers: null}}`)
		awaitMirroring(ctx, "last")

		Expect(one.get(ctx)).To(And(beConnected(), HaveField("DeletionTimestamp", BeNil())))
	})

	It("keeps its add-ons and its agent through clusterctl move, and is adopted without a write", func(ctx context.Context) {
		cluster := provision(ctx)
		w.storeTemplate(ctx, "app", templateShowing("password", `print (randAlpha 20) .Cluster.spec.clusterNetwork`))
		p := w.profileFromYAML(ctx, `policyRefs: [{kind: ConfigMap, name: app}]`)
		p.awaitReady(ctx)
		Eventually(ctx, w.live(agent).lookUp).Should(Succeed())
		writes := w.addOnWritesFromNow()

		cluster.patch(ctx, "clusterctl", `{spec: {paused: true}}`)
		Eventually(ctx, one.get).Should(beWaiting(v1alpha1.ReasonPaused))
		cluster.delete(ctx)
		one.awaitGone(ctx)
		Eventually(ctx, p.get).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue, v1alpha1.ReasonNoClusters))
		Expect(w.live(agent).lookUp(ctx)).To(Succeed())

		provision(ctx)
		p.awaitReady(ctx)
		Expect(writes()).To(BeEmpty())
	})

	It("loses no add-on when Cluster API is removed, and is mirrored again when that returns", func(ctx context.Context) {
		provision(ctx)
		p := w.deliver(ctx, "app", []string{settings})
		p.awaitReady(ctx)
		writes := w.addOnWritesFromNow()

		definition := w.liveOn(box.Management, capiClusterCRD)
		definition.delete(ctx)
		Eventually(ctx, definition.lookUp).Should(beNotFound())
		Expect(client.IgnoreNotFound(box.Management.Client.Delete(ctx, one.stub()))).To(Succeed()) // As the garbage collector would.
		one.awaitGone(ctx)
		Eventually(ctx, p.get).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue, v1alpha1.ReasonNoClusters))

		Expect(box.InstallClusterAPI(ctx)).To(Succeed())
		provision(ctx)
		p.awaitReady(ctx)
		Expect(writes()).To(BeEmpty())
	})

	It("is mirrored only while it has the annotation that the hub asks for", func(ctx context.Context) {
		restartHub("--capi-onboard-annotation=example.com/onboard")
		cluster := w.createOnHub(ctx, capiCluster("one"))
		awaitMirroring(ctx, "later")
		Expect(exist(one)(ctx)).To(beNotFound())

		cluster.patch(ctx, "user", `{metadata: {annotations: {example.com/onboard: "false"}}}`)
		Eventually(ctx, exist(one)).Should(Succeed())
		cluster.patch(ctx, "user", `{metadata: {annotations: null}}`)
		one.awaitGone(ctx)
	})

	It("has its mirror deleted by a hub that was down when it went", func(ctx context.Context) {
		cluster := w.createOnHub(ctx, capiCluster("one"))
		Eventually(ctx, exist(one)).Should(Succeed())
		stopHub()
		cluster.delete(ctx)
		startHub()
		one.awaitGone(ctx)
	})

	Context("in templates", func() {
		var cluster, network, plane live
		BeforeEach(func(ctx context.Context) {
			w.createOnHub(ctx, widgetCRD)
			network, plane = w.createOnHub(ctx, widget("network", 3)), w.createOnHub(ctx, capiControlPlane)
			network.reportAsProvider(ctx, `{id: net-1}`)
			cluster = provision(ctx)
		})
		showing := func(ctx context.Context, templates ...string) *profile {
			w.storeTemplate(ctx, "app", strings.Join(templates, "---\n"))
			return w.profileFromYAML(ctx, `policyRefs: [{kind: ConfigMap, name: app}]`)
		}

		It("comes with its infrastructure, its control plane and its mirror's data", func(ctx context.Context) {
			one.patch(ctx, `{spec: {data: {size: large}}}`)
			showing(ctx, templateShowing("facts", `list .Cluster.spec.data.size .Cluster.kind (index .Cluster.spec.clusterNetwork.pods.cidrBlocks 0) `+
				`.InfrastructureProvider.status.id .KubeadmControlPlane.spec.version | join " "`))
			Eventually(ctx, w.keyOf("facts")).Should(Equal("large Cluster 192.168.0.0/16 net-1 v1.34.0"))

			cluster.patch(ctx, "user", `{spec: {clusterNetwork: {pods: {cidrBlocks: [10.0.0.0/8]}}}}`)
			network.reportAsProvider(ctx, `{id: net-2}`)
			plane.patch(ctx, "user", `{spec: {version: v1.35.0}}`)
			Eventually(ctx, w.keyOf("facts")).Should(Equal("large Cluster 10.0.0.0/8 net-2 v1.35.0"))
		})

		It("replaces no password for its status, for fields that are not read, or for how the hub serves it", func(ctx context.Context) {
			w.storeTemplate(ctx, "witness", templateShowing("witness", `.KubeadmControlPlane.spec.version`))
			w.storeTemplate(ctx, "app", templateShowing("password",
				`print (randAlpha 20) (toJson .Cluster | len) (toJson .InfrastructureProvider | len) .KubeadmControlPlane.spec.machineTemplate`))
			p := w.profileFromYAML(ctx, `policyRefs: [{kind: ConfigMap, name: app}, {kind: ConfigMap, name: witness}]`)
			p.awaitReady(ctx)
			password, err := w.keyOf("password")(ctx)
			Expect(err).NotTo(HaveOccurred())

			one.patch(ctx, `{metadata: {labels: {mooring.dev/shard: "0"}}, spec: {consecutiveFailureThreshold: 9, activeWindow: {from: "0 0 29 2 *", to: "1-59 * * * *"}}}`)
			cluster.reportAsProvider(ctx, `{phase: Provisioned, observedGeneration: 1, workers: {replicas: 7}}`)
			network.reportAsProvider(ctx, `{conditions: [{type: Ready, status: "False"}]}`)
			Eventually(ctx, one.get).Should(beConnected())
			plane.patch(ctx, "user", `{spec: {version: v1.35.0}}`)

			Eventually(ctx, w.keyOf("witness")).Should(Equal("v1.35.0"))
			p.awaitApplied(ctx)
			Expect(w.keyOf("password")(ctx)).To(Equal(password))
		})

		It("shows a tenant only the objects that its account may get", func(ctx context.Context) {
			Expect(w.cluster.EnsureNamespace(ctx, w.name)).To(Succeed())
			w.letTenantManage(ctx, "configmaps")
			w.storeTemplate(ctx, "app", templateShowing("facts", `.Cluster.metadata.name`))
			app := w.tenantFromYAML(ctx, "app", `policyRefs: [{kind: ConfigMap, name: app}]`)
			Eventually(ctx, w.keyOf("facts")).Should(Equal("one"))

			w.storeTemplate(ctx, "app", templateShowing("facts", `.KubeadmControlPlane.spec.version`))
			for _, resource := range []string{"clusters.cluster.x-k8s.io", "kubeadmcontrolplanes.controlplane.cluster.x-k8s.io"} {
				app.awaitRefusal(ctx, v1alpha1.ReasonForbidden, resource)
				w.grantTenant(ctx, box.Management, tenantRight{resource: resource, verbs: "get"})
			}
			Eventually(ctx, w.keyOf("facts")).Should(Equal("v1.34.0"))
		})

		It("stalls, and prunes nothing, when an object that it names goes missing", func(ctx context.Context) {
			p := showing(ctx, templateShowing("always", `1`), "{{ if .InfrastructureProvider }}\n"+templateShowing("provided", `1`)+"{{ end }}")
			p.awaitReady(ctx)

			network.delete(ctx)

			Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonSourceMissing, ".InfrastructureProvider"))
			Expect(w.keyOf("provided")(ctx)).To(Equal("1"))
		})
	})
})

var _ = It("A template finds no infrastructure or control plane behind a cluster that is no mirror", func(ctx context.Context) {
	w := oneCluster(ctx)
	w.storeTemplate(ctx, "app", templateShowing("facts", `list .Cluster.kind (empty .InfrastructureProvider) (empty .KubeadmControlPlane) | join " "`))
	w.profileFromYAML(ctx, `policyRefs: [{kind: ConfigMap, name: app}]`)
	Eventually(ctx, w.keyOf("facts")).Should(Equal("WorkloadCluster true true"))
})
