package integration

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

// world is one spec's share of the sandbox. Its name is that of its namespace
// on the hub and of its add-ons' namespace, and stands for $NS in manifests.
type world struct {
	name string
	// cluster is the API server that register uses unless told otherwise.
	cluster *sandbox.Cluster
}

// newWorld returns a world with no cluster registered.
func newWorld(ctx context.Context) *world {
	GinkgoHelper()
	w := &world{name: "t" + rand.String(6), cluster: box.Clusters[0]}
	Expect(box.Management.EnsureNamespace(ctx, w.name)).To(Succeed())
	DeferCleanup(w.tearDown)
	return w
}

// oneCluster returns a world with the cluster "one", whose agent runs as a process.
func oneCluster(ctx context.Context) *world {
	GinkgoHelper()
	w := newWorld(ctx)
	w.register(ctx, w.cluster, "one")
	return w
}

func (w *world) expand(text string) string { return strings.ReplaceAll(text, "$NS", w.name) }

func (w *world) agentNamespace(cluster string) string { return w.name + "-" + cluster }

// register adds a cluster that the world's profiles select.
func (w *world) register(ctx context.Context, server *sandbox.Cluster, name string, edits ...func(*sandbox.Registration)) *v1alpha1.WorkloadCluster {
	GinkgoHelper()
	registration := sandbox.Registration{
		Namespace: w.name, Name: name, Labels: map[string]string{"world": w.name},
		Agent: v1alpha1.AgentSpec{Namespace: w.agentNamespace(name)},
	}
	for _, edit := range edits {
		edit(&registration)
	}
	cluster, err := box.Register(ctx, server, registration)
	Expect(err).NotTo(HaveOccurred())
	return cluster
}

// setSource creates or replaces a ConfigMap on the hub that holds the documents.
func (w *world) setSource(ctx context.Context, name string, documents ...string) {
	GinkgoHelper()
	source := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: name},
		Data:       map[string]string{"manifests.yaml": w.expand(strings.Join(documents, "\n---\n"))},
	}
	if err := box.Management.Client.Update(ctx, source); err != nil {
		Expect(box.Management.Client.Create(ctx, source)).To(Succeed())
	}
}

// profile is a handle on one of a world's ClusterProfiles.
type profile struct {
	*world
	// source is the name of its first ConfigMap, and fullName its own.
	source, fullName string
}

type specEdit = func(*v1alpha1.ProfileSpec)

// deliver puts the documents in a source and creates a profile of it that selects the world's clusters.
func (w *world) deliver(ctx context.Context, name string, documents []string, edits ...specEdit) *profile {
	GinkgoHelper()
	w.setSource(ctx, name, documents...)
	return w.createProfile(ctx, name, append([]specEdit{func(spec *v1alpha1.ProfileSpec) {
		spec.PolicyRefs = []v1alpha1.PolicyRef{{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: name}}}
	}}, edits...)...)
}

// createProfile creates a profile that selects the world's clusters and has no content of its own.
func (w *world) createProfile(ctx context.Context, name string, edits ...specEdit) *profile {
	GinkgoHelper()
	p := &profile{world: w, source: name, fullName: w.name + "-" + name}
	object := &v1alpha1.ClusterProfile{
		ObjectMeta: metav1.ObjectMeta{Name: p.fullName, Labels: map[string]string{"world": w.name}},
		Spec:       v1alpha1.ProfileSpec{ClusterSelector: metav1.LabelSelector{MatchLabels: map[string]string{"world": w.name}}},
	}
	for _, edit := range edits {
		edit(&object.Spec)
	}
	Expect(box.Management.Client.Create(ctx, object)).To(Succeed())
	return p
}

func (p *profile) get(ctx context.Context) (*v1alpha1.ClusterProfile, error) {
	object := &v1alpha1.ClusterProfile{}
	return object, box.Management.Client.Get(ctx, client.ObjectKey{Name: p.fullName}, object)
}

func (p *profile) edit(ctx context.Context, edit specEdit) {
	GinkgoHelper()
	object := &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: p.fullName}}
	update(ctx, box.Management, object, func() { edit(&object.Spec) })
}

// redeclare replaces the content of the profile's first source.
func (p *profile) redeclare(ctx context.Context, documents ...string) {
	GinkgoHelper()
	p.setSource(ctx, p.source, documents...)
}

func (p *profile) delete(ctx context.Context) {
	GinkgoHelper()
	Expect(box.Management.Client.Delete(ctx, &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: p.fullName}})).To(Succeed())
}

func (p *profile) awaitGone(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func() error { _, err := p.get(ctx); return err }).Should(beNotFound())
}

// summary returns the profile's ClusterSummary for the cluster "one".
func (p *profile) summary(ctx context.Context) (*v1alpha1.ClusterSummary, error) {
	return p.summaryOn(ctx, "one")
}

func (p *profile) summaryOn(ctx context.Context, cluster string) (*v1alpha1.ClusterSummary, error) {
	summary := &v1alpha1.ClusterSummary{}
	return summary, box.Management.Client.Get(ctx, client.ObjectKey{Namespace: p.name, Name: p.fullName + "--" + cluster}, summary)
}

// awaitReady waits until the profile's current generation is Ready on at least one cluster and on all that match.
func (p *profile) awaitReady(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, p.get).Should(And(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue), HaveField("Status.Clusters.Ready", BeNumerically(">", 0))))
}

// awaitWatched also waits until the agent of the cluster "one" has caught up, so that it sees who edits what.
func (p *profile) awaitWatched(ctx context.Context) {
	GinkgoHelper()
	p.awaitReady(ctx)
	Expect(p.cluster.AwaitAgent(ctx, p.agentNamespace("one"))).To(Succeed())
}

// update reads an object, edits it and writes it back.
func update(ctx context.Context, cluster *sandbox.Cluster, object client.Object, edit func(), options ...client.UpdateOption) {
	GinkgoHelper()
	// The hub may be writing the object's status many times a second.
	Expect(retry.RetryOnConflict(wait.Backoff{Steps: 200, Duration: 10 * time.Millisecond, Jitter: 4}, func() error {
		if err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		edit()
		return cluster.Client.Update(ctx, object, options...)
	})).To(Succeed())
}

// listOnHub lists the world's objects that the hub works on. Clusters come first.
func (w *world) listOnHub(ctx context.Context) (objects []client.Object, err error) {
	here, labelled := client.InNamespace(w.name), client.MatchingLabels{"world": w.name}
	for _, kind := range []struct {
		list  client.ObjectList
		which client.ListOption
	}{
		{&v1alpha1.WorkloadClusterList{}, here}, {&v1alpha1.ClusterProfileList{}, labelled},
		{&v1alpha1.ProfileList{}, here}, {&v1alpha1.ClusterSummaryList{}, here},
	} {
		if err := box.Management.Client.List(ctx, kind.list, kind.which); err != nil {
			return nil, err
		}
		items, err := meta.ExtractList(kind.list)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			object, _ := item.(client.Object)
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// tearDown takes the world off the hub, and shows its state if the spec failed. It waits
// until the hub is done with that, so that the next spec meets none of its objects or requests.
func (w *world) tearDown(ctx context.Context) {
	objects, err := w.listOnHub(ctx)
	Expect(err).NotTo(HaveOccurred())
	if CurrentSpecReport().Failed() {
		for _, object := range objects {
			if summary, ok := object.(*v1alpha1.ClusterSummary); ok {
				status, _ := yaml.Marshal(summary.Status)
				fmt.Fprintf(GinkgoWriter, "--- ClusterSummary %s\n%s", summary.Name, status)
			}
		}
		fmt.Fprintf(GinkgoWriter, "--- The hub's log ends\n%s\n", hub.Log.Tail(10))
	}
	// Deregistering stops the agents and withdraws nothing. The summaries are the hub's to delete.
	for _, object := range objects {
		if _, summary := object.(*v1alpha1.ClusterSummary); !summary {
			Expect(client.IgnoreNotFound(box.Management.Client.Delete(ctx, object))).To(Succeed())
		}
	}
	// The hub gives up on a cluster that is out of reach after 30 seconds.
	Eventually(ctx, w.listOnHub).WithTimeout(time.Minute).Should(BeEmpty())
}
