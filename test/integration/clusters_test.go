package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

// registered is a handle on one of a world's WorkloadClusters.
type registered struct {
	world *world
	name  string
}

func (w *world) registered(name string) registered { return registered{w, name} }

func (r registered) stub() *v1alpha1.WorkloadCluster {
	return &v1alpha1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: r.world.name, Name: r.name}}
}

func (r registered) get(ctx context.Context) (*v1alpha1.WorkloadCluster, error) {
	cluster := r.stub()
	return cluster, box.Management.Client.Get(ctx, client.ObjectKeyFromObject(cluster), cluster)
}

// patch sends a merge patch, written as YAML.
func (r registered) patch(ctx context.Context, patch string) {
	GinkgoHelper()
	r.world.liveOn(box.Management, `{apiVersion: mooring.dev/v1alpha1, kind: WorkloadCluster, metadata: {namespace: $NS, name: `+r.name+`}}`).
		patch(ctx, sandbox.AdminUser, r.world.expand(patch))
}

func (r registered) delete(ctx context.Context) {
	GinkgoHelper()
	Expect(box.Management.Client.Delete(ctx, r.stub())).To(Succeed())
}

func (r registered) awaitGone(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func() error { _, err := r.get(ctx); return err }).Should(beNotFound())
}

func (r registered) setKubeconfig(ctx context.Context, kubeconfig []byte) {
	GinkgoHelper()
	stored := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: r.world.name, Name: r.name + "-kubeconfig"}}
	_, err := controllerutil.CreateOrUpdate(ctx, box.Management.Client, stored, func() error {
		stored.Data = map[string][]byte{"value": kubeconfig}
		return nil
	})
	Expect(err).NotTo(HaveOccurred())
}

// create registers the cluster with whatever kubeconfig has been set.
func (r registered) create(ctx context.Context) {
	GinkgoHelper()
	cluster := r.stub()
	cluster.Labels = map[string]string{"world": r.world.name}
	cluster.Spec.KubeconfigRef.Name, cluster.Spec.Agent.Namespace = r.name+"-kubeconfig", r.world.agentNamespace(r.name)
	Expect(box.Management.Client.Create(ctx, cluster)).To(Succeed())
}

func beConnected() types.GomegaMatcher {
	return haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue, v1alpha1.ReasonConnected)
}

func haveAgentReporting(status metav1.ConditionStatus, texts ...string) types.GomegaMatcher {
	return haveCondition(v1alpha1.AgentReportingCondition, status, texts...)
}

// editedKubeconfig returns the hub's kubeconfig for the world's API server, after an edit.
func (w *world) editedKubeconfig(edit func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) []byte {
	GinkgoHelper()
	config, err := clientcmd.Load(w.cluster.Kubeconfig(sandbox.HubUser))
	Expect(err).NotTo(HaveOccurred())
	edit(config.Clusters[w.cluster.Name], config.AuthInfos[w.cluster.Name])
	edited, err := clientcmd.Write(*config)
	Expect(err).NotTo(HaveOccurred())
	return edited
}

// hubRequestsFromNow returns a function that lists what the hub has since asked of an API server.
func hubRequestsFromNow(cluster *sandbox.Cluster) func() audit.Requests {
	mark := cluster.Audit.Mark()
	return func() audit.Requests {
		GinkgoHelper()
		requests, err := cluster.Audit.Since(mark)
		Expect(err).NotTo(HaveOccurred())
		return requests.By(sandbox.HubUser)
	}
}

// addOnWritesFromNow returns a function that lists the hub's writes to the add-ons' namespace since.
func (w *world) addOnWritesFromNow() func() audit.Requests {
	requests := hubRequestsFromNow(w.cluster)
	return func() audit.Requests {
		return requests().Writes().Where(func(r audit.Request) bool { return r.Namespace == w.name })
	}
}

// listInventories lists the ResourceSummaries of the cluster "one".
func (w *world) listInventories(ctx context.Context) ([]v1alpha1.ResourceSummary, error) {
	var list v1alpha1.ResourceSummaryList
	err := w.cluster.Client.List(ctx, &list, client.InNamespace(w.agentNamespace("one")))
	return list.Items, err
}

// listRenderSecrets lists the Secrets that hold the stored renders of the cluster "one".
func (w *world) listRenderSecrets(ctx context.Context) ([]corev1.Secret, error) {
	var list corev1.SecretList
	err := w.cluster.Client.List(ctx, &list, client.InNamespace(w.agentNamespace("one")))
	return list.Items, err
}

// proveEnforced edits a ConfigMap that configMap made, and waits for the repair.
func (w *world) proveEnforced(ctx context.Context, document string) {
	GinkgoHelper()
	object := w.live(document)
	object.patch(ctx, "intruder", `{data: {key: tampered}}`)
	Eventually(ctx, object.get).Should(haveAt(Equal(object.declared.Object["data"]), "data"))
}
