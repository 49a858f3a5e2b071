package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

const (
	// With two profiles, mockClusters make more passes than the hub has workers.
	mockClusters  = 200
	fleetPatience = 2 * time.Minute
)

// mockFleet is many registrations of one API server, behind a front that can fail them all.
type mockFleet struct {
	*world
	// fault, if set, sees each request first, and returns true if it has dealt with it.
	fault atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func (m *mockFleet) fail(fault func(http.ResponseWriter, *http.Request) bool) { m.fault.Store(&fault) }

func newMockFleet(ctx context.Context) *mockFleet {
	GinkgoHelper()
	m := &mockFleet{world: newWorld(ctx)}
	front, err := m.cluster.NewFront(func(answer http.ResponseWriter, request *http.Request, apiServer http.Handler) {
		if fault := m.fault.Load(); fault == nil || !(*fault)(answer, request) {
			apiServer.ServeHTTP(answer, request)
		}
	})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func(ctx context.Context) {
		// Without the hub, which would first try to reach each cluster.
		hub.Kill()
		defer startHub()
		front.Close()
		m.eachMock(func(cluster *v1alpha1.WorkloadCluster) error {
			return box.Management.Client.Patch(ctx, cluster, client.RawPatch("application/merge-patch+json", []byte(`{"metadata":{"finalizers":null}}`)))
		})
		for _, kind := range []client.Object{&v1alpha1.WorkloadCluster{}, &v1alpha1.ClusterSummary{}} {
			Expect(box.Management.Client.DeleteAllOf(ctx, kind, client.InNamespace(m.name))).To(Succeed())
		}
	})

	m.registered("mock").setKubeconfig(ctx, m.cluster.KubeconfigVia(sandbox.HubUser, front.Address()))
	m.eachMock(func(cluster *v1alpha1.WorkloadCluster) error {
		cluster.Labels, cluster.Spec.KubeconfigRef.Name = map[string]string{"world": m.name}, "mock-kubeconfig"
		cluster.Spec.Agent = v1alpha1.AgentSpec{Namespace: m.agentNamespace(cluster.Name), Placement: v1alpha1.PlacementHub}
		if err := box.Management.Client.Create(ctx, cluster); err != nil {
			return err
		}
		// All at once, they would be too much for their one API server.
		return wait.PollUntilContextTimeout(ctx, time.Second/5, fleetPatience, false, func(ctx context.Context) (bool, error) {
			err := box.Management.Client.Get(ctx, client.ObjectKeyFromObject(cluster), cluster)
			return meta.IsStatusConditionTrue(cluster.Status.Conditions, v1alpha1.ReadyCondition), err
		})
	})
	return m
}

func (m *mockFleet) eachMock(do func(*v1alpha1.WorkloadCluster) error) {
	GinkgoHelper()
	var all errgroup.Group
	all.SetLimit(16)
	for i := range mockClusters {
		all.Go(func() error { return do(m.registered(fmt.Sprintf("mock-%03d", i)).stub()) })
	}
	Expect(all.Wait()).To(Succeed())
}

func (p *profile) listSummaries(ctx context.Context) ([]v1alpha1.ClusterSummary, error) {
	var list v1alpha1.ClusterSummaryList
	err := box.Management.Client.List(ctx, &list, client.InNamespace(p.name), client.MatchingLabels{v1alpha1.ProfileLabel: p.fullName})
	return list.Items, err
}

func encodedSize(status any) int {
	GinkgoHelper()
	encoded, err := json.Marshal(status)
	Expect(err).NotTo(HaveOccurred())
	return len(encoded)
}

var _ = Describe("A large fleet", Ordered, Serial, func() {
	var m *mockFleet
	BeforeAll(func(ctx context.Context) { m = newMockFleet(ctx) })

	It("keeps every status small when all clusters refuse all objects at length", func(ctx context.Context) {
		m.fail(func(answer http.ResponseWriter, request *http.Request) bool {
			if request.Method != http.MethodPatch || !strings.Contains(request.URL.Path, "/configmaps/refused-") {
				return false
			}
			answer.Header().Set("Content-Type", "application/json")
			answer.WriteHeader(http.StatusBadRequest)
			_ = json.NewEncoder(answer).Encode(metav1.Status{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: http.StatusBadRequest,
				Reason: metav1.StatusReasonBadRequest, Message: "admission webhook denied the request: " + strings.Repeat("not here ", 500),
			})
			return true
		})
		// Eleven objects fill a sample of ten. One cluster has 300, to show that more add nothing.
		m.setSource(ctx, "refused", `{{ range until (ternary 300 11 (eq .Cluster.metadata.name "mock-000")) }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: refused-{{ . }}, namespace: $NS-{{ $.Cluster.metadata.name }} }}
{{ end }}`)
		m.liveOn(box.Management, configMap("refused", "")).patch(ctx, sandbox.AdminUser, `{metadata: {annotations: {mooring.dev/template: "true"}}}`)
		p := m.createProfile(ctx, "refused", func(spec *v1alpha1.ProfileSpec) {
			spec.PolicyRefs = []v1alpha1.PolicyRef{{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: "refused"}}}
		})
		Eventually(ctx, p.get).WithTimeout(fleetPatience).WithPolling(time.Second / 4).Should(HaveField("Status.Clusters.Stalled", BeEquivalentTo(mockClusters)))

		Expect(p.get(ctx)).To(And(beStalled("not here"), HaveField("Status.NotReady", HaveLen(v1alpha1.MaxExamples)),
			HaveField("Status", WithTransform(encodedSize, BeNumerically("<", 24<<10)))))
		Expect(p.listSummaries(ctx)).To(And(HaveLen(mockClusters), HaveEach(And(
			HaveField("Status.Pending", HaveLen(v1alpha1.MaxExamples)), HaveField("Status", WithTransform(encodedSize, BeNumerically("<", 24<<10)))))))
		Expect(p.summaryOn(ctx, "mock-000")).To(HaveField("Status.Objects.Desired", BeEquivalentTo(300)))
		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.Paused = true })
	})

	It("serves a good cluster while more passes hang than there are workers, and shows the dead as unknown", func(ctx context.Context) {
		good := oneCluster(ctx)
		kept := configMap("kept", "declared")
		good.deliver(ctx, "kept", []string{kept}).awaitWatched(ctx)

		// Probes are still answered, so nothing but its deadline of 40 seconds ends such a request.
		var hanging, ended atomic.Int32
		dead := make(chan struct{})
		m.fail(func(_ http.ResponseWriter, request *http.Request) bool {
			select {
			case <-dead:
				<-request.Context().Done()
				return true
			default:
			}
			if !strings.Contains(request.URL.Path, "/secrets/mooring-render-"+m.name+"-stuck") {
				return false
			}
			hanging.Add(1)
			defer ended.Add(1)
			select {
			case <-request.Context().Done():
			case <-dead:
			}
			panic(http.ErrAbortHandler)
		})
		stuck := m.deliver(ctx, "stuck", []string{configMap("stuck", "declared")})
		m.deliver(ctx, "stuck-too", []string{configMap("stuck-too", "declared")})
		Eventually(ctx, hanging.Load).Should(BeEquivalentTo(2 * mockClusters))

		good.deliver(ctx, "new", []string{configMap("new", "declared")}).awaitReady(ctx)
		good.proveEnforced(ctx, kept)
		Expect(ended.Load()).To(BeZero(), "the good cluster had to wait for a pass that hung")

		close(dead)
		Eventually(ctx, stuck.listSummaries).WithTimeout(fleetPatience).WithPolling(time.Second).Should(And(HaveLen(mockClusters), HaveEach(
			WithTransform(func(summary v1alpha1.ClusterSummary) client.Object { return &summary }, And(
				haveCondition(v1alpha1.DriftedCondition, metav1.ConditionUnknown, v1alpha1.ReasonClusterNotReady),
				haveCondition(v1alpha1.ReadyCondition, metav1.ConditionFalse, v1alpha1.ReasonClusterNotReady))))))
		Eventually(ctx, stuck.get).Should(haveCondition(v1alpha1.DriftedCondition, metav1.ConditionUnknown))
		Eventually(ctx, m.registered("mock-000").get).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionFalse, v1alpha1.ReasonUnreachable))
		good.proveEnforced(ctx, kept)
	})
})
