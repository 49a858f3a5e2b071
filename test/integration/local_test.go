package integration

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

var _ = Describe("Content with deploymentType Local", func() {
	const (
		remoteRef = `{kind: ConfigMap, name: remote}`
		both      = `policyRefs: [` + remoteRef + `, {kind: ConfigMap, name: local, deploymentType: Local}]`
	)
	var w *world
	onHub := func(name string) live { return w.liveOn(box.Management, configMap(name, "")) }
	hubKey := func(name string) func(context.Context) (string, error) { return w.keyOn(box.Management, name) }
	records := func(ctx context.Context) (names []string, err error) {
		var list v1alpha1.ResourceSummaryList
		err = box.Management.Client.List(ctx, &list, client.InNamespace(fleet.LocalNamespace))
		for _, item := range list.Items {
			if strings.HasPrefix(item.Name, w.name) {
				names = append(names, item.Name)
			}
		}
		return names, err
	}

	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		w.setSource(ctx, "remote", configMap("there", "1"))
		w.setSource(ctx, "local", configMap("here", "1"))
	})

	It("is repaired while its cluster is unreachable", func(ctx context.Context) {
		var down atomic.Bool
		w.registerBehind(ctx, func(answer http.ResponseWriter, _ *http.Request) bool {
			if down.Load() {
				http.Error(answer, "down", http.StatusBadGateway)
				return true
			}
			return false
		})
		DeferCleanup(func() { down.Store(false) })
		p := w.profileFromYAML(ctx, both)
		p.awaitReady(ctx)

		down.Store(true)
		restartHub()
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonClusterNotReady))
		onHub("here").delete(ctx)

		Eventually(ctx, hubKey("here")).Should(Equal("1"))
	})

	Context("for one cluster", func() {
		BeforeEach(func(ctx context.Context) { w.register(ctx, w.cluster, "one") })

		It("goes to the management cluster, ahead of the remote content", func(ctx context.Context) {
			onHub("here").create(ctx, "someone")
			p := w.profileFromYAML(ctx, both)
			Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonConflict, "on the management cluster"))
			Expect(w.live(configMap("there", "")).lookUp(ctx)).To(beNotFound())

			onHub("here").delete(ctx)

			p.awaitReady(ctx)
			Expect(hubKey("here")(ctx)).To(Equal("1"))
			Expect(w.keyOf("there")(ctx)).To(Equal("1"))
			Expect(onHub("there").lookUp(ctx)).To(beNotFound())
			Expect(w.live(configMap("here", "")).lookUp(ctx)).To(beNotFound())
			Expect(p.currentStatus(ctx).Objects).To(Equal(v1alpha1.ObjectCounts{Desired: 2, Applied: 2, Healthy: 2}))
		})

		It("is repaired, here a kustomization, and costs no write after a restart of the hub", func(ctx context.Context) {
			w.storeKustomization(ctx, "built", kustomizationOf(configMap("here", "1")))
			p := w.profileFromYAML(ctx, `kustomizationRefs: [{kind: ConfigMap, name: built, deploymentType: Local}]`)
			p.awaitReady(ctx)
			Expect(box.Management.AwaitAgent(ctx, fleet.LocalNamespace)).To(Succeed())

			onHub("here").patch(ctx, "intruder", `{data: {key: tampered}}`)
			Eventually(ctx, p.summary).Should(And(haveLastDrift(v1alpha1.DriftRepaired, causedBy("intruder")), haveNoStandingDrift()))
			Expect(hubKey("here")(ctx)).To(Equal("1"))
			Expect(box.Management.AwaitAgent(ctx, fleet.LocalNamespace)).To(Succeed())

			stopHub()
			requests := hubRequestsFromNow(box.Management)
			startHub()
			p.provokePass(ctx)
			Expect(requests().Writes().Where(func(r audit.Request) bool {
				return strings.Contains(r.URI, w.name) && r.Resource != "clustersummaries" && r.Resource != "clusterprofiles"
			})).To(BeEmpty())
			onHub("here").delete(ctx)
			Eventually(ctx, hubKey("here")).Should(Equal("1"))
		})

		It("is withdrawn after the remote content", func(ctx context.Context) {
			w.setSource(ctx, "remote", withFinalizer(configMap("there", "1")))
			p := w.profileFromYAML(ctx, both)
			p.awaitReady(ctx)
			Expect(records(ctx)).To(HaveLen(1))

			p.delete(ctx)
			Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonWaitingForDeletion))
			Expect(onHub("here").lookUp(ctx)).To(Succeed())

			w.live(configMap("there", "")).patch(ctx, "someone", dropFinalizers)
			p.awaitGone(ctx)
			Expect(onHub("here").lookUp(ctx)).To(beNotFound())
			Expect(records(ctx)).To(BeEmpty())
		})

		It("stays under LeavePolicies", func(ctx context.Context) {
			p := w.profileFromYAML(ctx, `{stopMatchingBehavior: LeavePolicies, %s}`, both)
			p.awaitReady(ctx)

			p.delete(ctx)

			p.awaitGone(ctx)
			Expect(onHub("here").lookUp(ctx)).To(Succeed())
			Expect(records(ctx)).To(BeEmpty())
		})

		It("goes with its last entry, also if that is dropped while the hub is down", func(ctx context.Context) {
			p := w.profileFromYAML(ctx, both)
			p.awaitReady(ctx)

			stopHub()
			p.amendSpec(ctx, `{policyRefs: [%s]}`, remoteRef)
			startHub()

			p.awaitReady(ctx)
			Expect(onHub("here").lookUp(ctx)).To(beNotFound())
			Expect(records(ctx)).To(BeEmpty())
			Expect(p.currentStatus(ctx).LocalRevision).To(BeEmpty())
			Expect(w.keyOf("there")(ctx)).To(Equal("1"))
		})

		It("outlasts its last entry under OneTime, until the withdrawal", func(ctx context.Context) {
			p := w.profileFromYAML(ctx, `{syncMode: OneTime, %s}`, both)
			p.awaitReady(ctx)

			p.amendSpec(ctx, `{policyRefs: [%s]}`, remoteRef)
			p.awaitReady(ctx)
			Expect(onHub("here").lookUp(ctx)).To(Succeed())

			p.delete(ctx)
			p.awaitGone(ctx)
			Expect(onHub("here").lookUp(ctx)).To(beNotFound())
		})

		It("is held when its source is emptied, until that is approved", func(ctx context.Context) {
			p := w.profileFromYAML(ctx, both)
			p.awaitReady(ctx)

			w.setSource(ctx, "local")
			p.awaitHold(ctx)
			Expect(onHub("here").lookUp(ctx)).To(Succeed())

			p.approveByCLI(ctx)
			Eventually(ctx, onHub("here").lookUp).Should(beNotFound())
		})

		It("is previewed by a dry run, and so is the loss of its last entry", func(ctx context.Context) {
			p := w.profileFromYAML(ctx, `{syncMode: DryRun, %s}`, both)
			p.awaitReady(ctx)
			Expect(p.currentStatus(ctx).Preview.Changes).To(ContainElements(HaveField("Object.Name", "here"), HaveField("Object.Name", "there")))
			Expect(onHub("here").lookUp(ctx)).To(beNotFound())
			Expect(records(ctx)).To(BeEmpty())

			p.amendSpec(ctx, `{syncMode: Continuous}`)
			p.awaitReady(ctx)
			p.amendSpec(ctx, `{syncMode: DryRun, policyRefs: [%s]}`, remoteRef)
			p.awaitReady(ctx)
			Expect(p.currentStatus(ctx).Preview).To(HaveField("Delete", BeEquivalentTo(1)))
			Expect(onHub("here").lookUp(ctx)).To(Succeed())

			p.amendSpec(ctx, `{syncMode: Continuous}`)
			Eventually(ctx, onHub("here").lookUp).Should(beNotFound())
		})

		It("needs the rights of the example, and no more", func(ctx context.Context) {
			narrowHubRights(ctx)
			grant := func(name string) {
				for _, object := range exampleObjects("local-rights.yaml") {
					if object.GetName() == name {
						grantToHub(ctx, object)
					}
				}
			}
			p := w.profileFromYAML(ctx, both)
			Eventually(ctx, p.summary).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionFalse, "on the management cluster", "forbidden"))
			p.delete(ctx)
			p.awaitGone(ctx)

			Expect(box.Management.EnsureNamespace(ctx, fleet.LocalNamespace)).To(Succeed())
			grant("mooring-local-records")
			p = w.profileFromYAML(ctx, both)
			Eventually(ctx, p.summary).Should(beStalled(v1alpha1.ReasonForbidden, "on the management cluster", "here"))
			Expect(w.live(configMap("there", "")).lookUp(ctx)).To(beNotFound())

			grant("mooring-local-content")
			p.awaitReady(ctx)
			onHub("here").delete(ctx)
			Eventually(ctx, hubKey("here")).Should(Equal("1"))
			p.delete(ctx)
			p.awaitGone(ctx)
			Expect(onHub("here").lookUp(ctx)).To(beNotFound())
		})
	})

	Context("for two clusters", func() {
		perCluster := configMap(`"for-{{ .Cluster.metadata.name }}"`, "1") + "\n---\n"
		awaitBoth := func(ctx context.Context, p *profile) {
			GinkgoHelper()
			Eventually(ctx, p.get).Should(HaveField("Status.Clusters.Ready", BeEquivalentTo(2)))
		}

		BeforeEach(func(ctx context.Context) {
			w.register(ctx, w.cluster, "one")
			w.register(ctx, box.Clusters[1], "two")
		})

		It("has objects for each, and shares identical ones until the last cluster leaves", func(ctx context.Context) {
			w.storeTemplate(ctx, "template", perCluster+configMap("common", "1"))
			p := w.profileFromYAML(ctx, `{withdrawalDelay: 1ms, policyRefs: [{kind: ConfigMap, name: template, deploymentType: Local}]}`)
			awaitBoth(ctx, p)
			common := onHub("common").mustGet(ctx)

			w.storeTemplate(ctx, "template", perCluster+configMap("common", "2"))
			Eventually(ctx, hubKey("common")).Should(Equal("2"))
			p.provokePass(ctx)
			p.awaitReady(ctx)
			onHub("common").patch(ctx, "intruder", `{data: {key: tampered}}`)
			Eventually(ctx, hubKey("common")).Should(Equal("2"))

			w.setClusterLabel(ctx, "two", "world", "other")
			Eventually(ctx, func() error { _, err := p.summaryOn(ctx, "two"); return err }).Should(beNotFound())
			Expect(onHub("for-two").lookUp(ctx)).To(beNotFound())
			Expect(onHub("for-one").lookUp(ctx)).To(Succeed())
			Expect(onHub("common").get(ctx)).To(haveUIDOf(common))
			onHub("common").patch(ctx, "intruder", `{data: {key: tampered}}`)
			Eventually(ctx, hubKey("common")).Should(Equal("2"))

			p.delete(ctx)
			p.awaitGone(ctx)
			Expect(onHub("common").lookUp(ctx)).To(beNotFound())
		})

		It("deletes a shared object when both leave at once", func(ctx context.Context) {
			p := w.profileFromYAML(ctx, both)
			awaitBoth(ctx, p)

			p.delete(ctx)

			p.awaitGone(ctx)
			Expect(onHub("here").lookUp(ctx)).To(beNotFound())
		})

		It("keeps a deregistered cluster's objects, and may take the shared ones over", func(ctx context.Context) {
			w.storeTemplate(ctx, "template", perCluster+configMap("common", "1"))
			p := w.profileFromYAML(ctx, `{policyRefs: [{kind: ConfigMap, name: template, deploymentType: Local}]}`)
			awaitBoth(ctx, p)
			// The cluster whose name the shared object bears is the one to go.
			leaving := "one"
			if owner := onHub("common").mustGet(ctx).GetAnnotations()[v1alpha1.OwnerAnnotation]; owner != onHub("for-one").mustGet(ctx).GetAnnotations()[v1alpha1.OwnerAnnotation] {
				leaving = "two"
			}
			w.registered(leaving).delete(ctx)
			Eventually(ctx, func() error { _, err := p.summaryOn(ctx, leaving); return err }).Should(beNotFound())

			w.storeTemplate(ctx, "template", perCluster+configMap("common", "2"))

			Eventually(ctx, hubKey("common")).Should(Equal("2"))
			Expect(onHub("for-" + leaving).lookUp(ctx)).To(Succeed())
		})

		It("is a conflict where they declare one object differently", func(ctx context.Context) {
			w.storeTemplate(ctx, "template", configMap("common", "{{ .Cluster.metadata.name }}"))
			p := w.profileFromYAML(ctx, `policyRefs: [{kind: ConfigMap, name: template, deploymentType: Local}]`)

			Eventually(ctx, p.get).Should(And(beStalled(v1alpha1.ReasonConflict), HaveField("Status.Clusters.Ready", BeEquivalentTo(1))))
			Consistently(ctx, onHub("common").get).Should(Equal(onHub("common").mustGet(ctx)))
		})
	})
})

// narrowHubRights leaves the hub, until the spec ends, what it needs when it has no local content.
func narrowHubRights(ctx context.Context) {
	GinkgoHelper()
	grantToHub(ctx, decode(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: narrow-hub}, rules: [
  {apiGroups: [mooring.dev], resources: [clusterprofiles, clusterprofiles/status, clusterprofiles/finalizers, clustersummaries, clustersummaries/status,
    profiles, profiles/status, workloadclusters, workloadclusters/status, workloadclusters/finalizers, debuggingconfigurations], verbs: ["*"]},
  {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list, watch]},
  {apiGroups: [""], resources: [events], verbs: [create]},
  {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}]}`))
	grantToHub(ctx, decode(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: narrow-hub},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: narrow-hub}}`))
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: sandbox.HubBinding}}
	var subjects []rbacv1.Subject
	update(ctx, box.Management, binding, func() { subjects, binding.Subjects = binding.Subjects, nil })
	DeferCleanup(func(ctx context.Context) {
		update(ctx, box.Management, binding, func() { binding.Subjects = subjects })
		restartHub()
	})
	restartHub()
}

// grantToHub creates a role, or a binding with the sandbox's hub as its subject, until the spec ends.
func grantToHub(ctx context.Context, object *unstructured.Unstructured) {
	GinkgoHelper()
	if strings.HasSuffix(object.GetKind(), "Binding") {
		object.Object["subjects"] = []any{map[string]any{"kind": rbacv1.UserKind, "name": sandbox.HubUser}}
	}
	Expect(box.Management.Client.Create(ctx, object)).To(Succeed())
	DeferCleanup(func(ctx context.Context) error { return box.Management.Client.Delete(ctx, object) })
}
