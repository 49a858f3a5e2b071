package integration

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/command"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/servers"
)

// The field managers that Sveltos writes as.
const (
	sveltosApplier = "application/apply-patch"
	sveltosBinary  = "manager"
)

// installSveltosCRDs serves Sveltos' kinds, without schemas, until the container ends.
func installSveltosCRDs(ctx context.Context) {
	GinkgoHelper()
	for _, kind := range [][4]string{
		{"lib", "SveltosCluster", "sveltosclusters", "Namespaced"}, {"config", "ClusterProfile", "clusterprofiles", "Cluster"},
		{"config", "Profile", "profiles", "Namespaced"}, {"config", "ClusterSummary", "clustersummaries", "Namespaced"},
	} {
		crd := live{box.Management, decode(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s.projectsveltos.io}
spec:
  group: %[1]s.projectsveltos.io
  scope: %[4]s
  names: {kind: %[2]s, plural: %[3]s}
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`,
			kind[0], kind[1], kind[2], kind[3]))}
		crd.create(ctx, byHand)
		DeferCleanup(func(ctx context.Context) {
			crd.delete(ctx)
			Eventually(ctx, crd.lookUp).Should(beNotFound())
		})
		Eventually(ctx, func() error {
			return box.Management.Client.List(ctx, &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": kind[0] + ".projectsveltos.io/v1beta1", "kind": kind[1] + "List"}})
		}).Should(Succeed())
	}
}

// sveltosWorld is a world whose cluster "one" Sveltos looks after. A stand-in does what Sveltos' controller does when a profile is deleted.
type sveltosWorld struct {
	*helmWorld
	// account, if set, makes each profile a Profile of that tenant.
	account string

	mu       sync.Mutex
	profiles []*sveltosProfile
	// harm lists what Sveltos did that a handover must not let it do.
	harm []string
}

type sveltosProfile struct {
	// profile is the handle on what it becomes in Mooring.
	*profile
	theirs, record live
	documents      []string
	// rival has lost the objects to this profile, and takes them as soon as they are free.
	rival *sveltosProfile
}

func newSveltosWorld(ctx context.Context) *sveltosWorld {
	GinkgoHelper()
	s := &sveltosWorld{helmWorld: &helmWorld{world: newWorld(ctx), repository: servers.NewChartRepository(servers.Options{}), home: GinkgoT().TempDir()}}
	DeferCleanup(s.repository.Close)
	Expect(box.Management.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "one-sveltos-kubeconfig"},
		Data:       map[string][]byte{"any-key": s.cluster.Kubeconfig(sandbox.HubUser)},
	})).To(Succeed())
	cluster := s.liveOn(box.Management, `{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {name: one, namespace: $NS, labels: {world: $NS}}}`)
	cluster.create(ctx, byHand)
	Expect(s.cluster.EnsureNamespace(ctx, s.name)).To(Succeed())

	running, stop := context.WithCancel(context.Background())
	var controller sync.WaitGroup
	controller.Go(func() {
		for running.Err() == nil {
			s.reconcile(running)
			time.Sleep(20 * time.Millisecond)
		}
	})
	DeferCleanup(func(ctx context.Context) {
		stop()
		controller.Wait()
		cluster.delete(ctx)
		for _, p := range s.profiles {
			Expect(errors.Join(p.theirs.deleteAtOnce(ctx), p.record.deleteAtOnce(ctx))).To(Succeed())
		}
		Expect(s.harm).To(BeEmpty())
	})
	return s
}

func (l live) deleteAtOnce(ctx context.Context) error {
	err := l.cluster.Client.Patch(ctx, l.declared.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
	if err == nil {
		err = l.cluster.Client.Delete(ctx, l.declared.DeepCopy())
	}
	return client.IgnoreNotFound(err)
}

const selectingTheWorld = "clusterSelector: {matchLabels: {world: $NS}}, "

// declare makes a profile of Sveltos and its ClusterSummary. The documents are its one source.
func (s *sveltosWorld) declare(ctx context.Context, name, spec string, documents ...string) *sveltosProfile {
	GinkgoHelper()
	if len(documents) > 0 {
		s.setSource(ctx, name, documents...)
		spec = fmt.Sprintf("policyRefs: [{kind: ConfigMap, name: %s}], %s", name, spec)
	}
	p := &sveltosProfile{profile: &profile{world: s.world, source: name, fullName: s.name + "-" + name}, documents: documents}
	p.theirs = s.liveOn(box.Management, fmt.Sprintf(`{apiVersion: config.projectsveltos.io/v1beta1, kind: ClusterProfile, spec: {%s},
  metadata: {name: %s, labels: {world: $NS}, finalizers: [projectsveltos.io/profile]}}`, spec, p.fullName))
	p.record = s.liveOn(box.Management, fmt.Sprintf(`{apiVersion: config.projectsveltos.io/v1beta1, kind: ClusterSummary,
  spec: {clusterNamespace: $NS, clusterName: one, clusterType: Sveltos, clusterProfileSpec: {%s}},
  metadata: {name: %s-sveltos-one, namespace: $NS, labels: {projectsveltos.io/cluster-profile-name: %[2]s}, finalizers: [projectsveltos.io/summary]}}`, spec, p.fullName))
	if s.account != "" {
		p.theirs.declared.SetKind("Profile")
		p.theirs.declared.SetNamespace(s.name)
		p.theirs.declared.SetLabels(map[string]string{"projectsveltos.io/serviceaccount-name": s.account, "projectsveltos.io/serviceaccount-namespace": s.name})
		p.record.declared.SetLabels(map[string]string{"projectsveltos.io/profile-name": p.fullName})
	}
	p.theirs.create(ctx, byHand)
	p.record.create(ctx, sveltosBinary)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.profiles = append(s.profiles, p)
	return p
}

// deploy also writes the objects, with Sveltos' markers and as its managers.
func (s *sveltosWorld) deploy(ctx context.Context, name, spec string, documents ...string) *sveltosProfile {
	GinkgoHelper()
	p := s.declare(ctx, name, spec, documents...)
	for _, document := range documents {
		document = with(document, "Resources", "metadata", "labels", "projectsveltos.io/reason")
		for key, value := range map[string]string{
			"owner-kind": "ClusterProfile", "owner-name": p.fullName, "owner-tier": "100", "hash": "sha256:00", "deploymenttype": "Remote",
			"reference-kind": "ConfigMap", "reference-name": name, "reference-namespace": s.name, "clustersummary": "sveltos-" + s.name + "-one",
		} {
			document = annotated(document, "projectsveltos.io/"+key, value)
		}
		if object := s.live(document); object.declared.GetKind() == "CustomResourceDefinition" {
			object.create(ctx, sveltosBinary)
		} else {
			Eventually(ctx, func() error { return object.applyAsSveltos(ctx, sveltosApplier) }).Should(Succeed()) // Its CRD may be new.
		}
	}
	return p
}

func (l live) applyAsSveltos(ctx context.Context, manager string) error {
	return l.cluster.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(l.declared.DeepCopy()), client.FieldOwner(manager), client.ForceOwnership)
}

// converted is a handle on the object that the profile becomes.
func (p *sveltosProfile) converted() live {
	object := p.theirs.declared.DeepCopy()
	object.SetAPIVersion(v1alpha1.GroupVersion().String())
	return live{box.Management, object}
}

// installChart installs the release "app" as Sveltos' Helm library would: under the name of its
// binary, with what the patches do in the record, and with the extra labels outside it.
func (s *sveltosWorld) installChart(ctx context.Context, patch *strings.Replacer, extraLabels map[string]string) {
	GinkgoHelper()
	s.byHand(ctx, "1.0.0", "--set=colour=red", "--server-side=true")
	records := storage.Init(driver.NewSecrets(kubernetes.NewForConfigOrDie(s.cluster.Config(sandbox.AdminUser)).CoreV1().Secrets(s.name)))
	found, err := records.Last("app")
	Expect(err).NotTo(HaveOccurred())
	record, _ := found.(*release.Release)
	record.Manifest = patch.Replace(record.Manifest)
	Expect(records.Update(record)).To(Succeed())

	for _, document := range strings.Split(record.Manifest, "---\n")[1:] {
		declared := s.live(document)
		declared.declared.SetNamespace(s.name)
		object := declared.declared.DeepCopy()
		update(ctx, s.cluster, object, func() {
			entries := object.GetManagedFields()
			for i := range entries {
				entries[i].Manager = strings.Replace(entries[i].Manager, "helm", sveltosBinary, 1)
			}
			object.SetManagedFields(entries)
		})
		declared.declared.SetLabels(object.GetLabels())
		declared.declared.SetAnnotations(object.GetAnnotations())
		Expect(declared.applyAsSveltos(ctx, sveltosBinary)).To(Succeed())
		if len(extraLabels) > 0 {
			declared.declared.SetLabels(extraLabels)
			Expect(declared.applyAsSveltos(ctx, sveltosApplier)).To(Succeed())
		}
	}
}

// reconcile passes no edit on to the ClusterSummaries, which is the worst that Sveltos does. What fails is tried in the next round.
func (s *sveltosWorld) reconcile(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.profiles {
		theirs, err := p.theirs.get(ctx)
		if err != nil || theirs.GetDeletionTimestamp() == nil {
			continue
		}
		if slices.ContainsFunc(s.profiles, func(other *sveltosProfile) bool { return other.needs(p) && other.record.lookUp(ctx) == nil }) {
			continue
		}
		if s.leave(ctx, p) == nil {
			_ = p.theirs.deleteAtOnce(ctx)
		}
	}
}

func (p *sveltosProfile) needs(other *sveltosProfile) bool {
	names, _, _ := unstructured.NestedStringSlice(p.theirs.declared.Object, "spec", "dependsOn")
	return slices.Contains(names, other.fullName)
}

// leave takes a profile off the cluster, and with it the dependencies that do not select the cluster themselves.
func (s *sveltosWorld) leave(ctx context.Context, p *sveltosProfile) error {
	record, err := p.record.get(ctx)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	for _, list := range []string{"preDeleteChecks", "postDeleteChecks"} {
		if _, found, _ := unstructured.NestedSlice(record.Object, "spec", "clusterProfileSpec", list); found {
			return errors.New("a delete check fails, as the objects are still there")
		}
	}
	if behaviour, _, _ := unstructured.NestedString(record.Object, "spec", "clusterProfileSpec", "stopMatchingBehavior"); behaviour != "LeavePolicies" {
		s.harm = append(s.harm, "withdrew "+p.fullName)
	}
	if ours, err := p.converted().get(ctx); err == nil && ours.Object["spec"].(map[string]any)["syncMode"] != string(v1alpha1.SyncDryRun) {
		s.harm = append(s.harm, "shared "+p.fullName+" with Mooring")
	}
	if p.rival != nil && p.rival.record.lookUp(ctx) == nil {
		s.harm = append(s.harm, "gave the objects of "+p.fullName+" to its rival")
	}
	for _, document := range p.documents {
		object, err := s.live(document).get(ctx)
		if err != nil {
			return err
		}
		annotations := object.GetAnnotations()
		maps.DeleteFunc(annotations, func(key, _ string) bool {
			return strings.HasPrefix(key, "projectsveltos.io/owner-") || strings.HasPrefix(key, "projectsveltos.io/reference-")
		})
		object.SetAnnotations(annotations)
		if err := s.cluster.Client.Update(ctx, object, client.FieldOwner(sveltosBinary)); err != nil {
			return err
		}
	}
	for _, other := range s.profiles {
		if _, selects, _ := unstructured.NestedMap(other.theirs.declared.Object, "spec", "clusterSelector"); p.needs(other) && !selects {
			if err := s.leave(ctx, other); err != nil {
				return err
			}
		}
	}
	return p.record.deleteAtOnce(ctx)
}

// importOutcome is what a run of `mooring import sveltos` left behind.
type importOutcome struct {
	Code           int
	Stdout, Stderr string
}

func importSveltos(ctx context.Context, args ...string) importOutcome {
	var stdout, stderr strings.Builder
	code := command.Run(ctx, append([]string{"import", "sveltos", "--kubeconfig", box.Management.KubeconfigFile(sandbox.AdminUser)}, args...), &stdout, &stderr)
	fmt.Fprint(GinkgoWriter, stderr.String(), stdout.String())
	return importOutcome{code, stdout.String(), stderr.String()}
}

func (s *sveltosWorld) handOver(ctx context.Context, flags ...string) importOutcome {
	return importSveltos(ctx, append([]string{"--apply", "--timeout=20s", "--placement=Hub", "--agent-namespace=" + s.agentNamespace("one")}, flags...)...)
}
