package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

const (
	// mockClusters outnumber the hub's 256 workers.
	mockClusters = 260
	// refusingClusters of them each refuse refusedObjects.
	refusingClusters, refusedObjects = 200, 300

	fleetPatience = 2 * time.Minute
)

// mockFleet is many registrations of an API server of its own, behind a front that can fail them all.
type mockFleet struct {
	*world
	fault atomic.Pointer[requestFault]
}

func (m *mockFleet) fail(fault requestFault) { m.fault.Store(&fault) }

func newMockFleet(ctx context.Context) *mockFleet {
	GinkgoHelper()
	m := &mockFleet{world: newWorld(ctx)}
	var err error
	m.cluster, err = box.AddCluster(ctx, m.name)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(m.cluster.Close)
	front := m.newFront(func(answer http.ResponseWriter, request *http.Request) bool {
		fault := m.fault.Load()
		return fault != nil && (*fault)(answer, request)
	})
	DeferCleanup(func(ctx context.Context) {
		// Without the hub, which would first try to reach each cluster.
		hub.Kill()
		defer startHub()
		m.eachMock(mockClusters, func(cluster *v1alpha1.WorkloadCluster) error {
			return client.IgnoreNotFound(box.Management.Client.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
		})
		for _, kind := range []client.Object{&v1alpha1.WorkloadCluster{}, &v1alpha1.ClusterSummary{}} {
			Expect(box.Management.Client.DeleteAllOf(ctx, kind, client.InNamespace(m.name))).To(Succeed())
		}
	})

	m.registered("mock").setKubeconfig(ctx, m.cluster.KubeconfigVia(sandbox.HubUser, front.Address()))
	m.eachMock(mockClusters, func(cluster *v1alpha1.WorkloadCluster) error {
		cluster.Labels, cluster.Spec.KubeconfigRef.Name = map[string]string{"world": m.name}, "mock-kubeconfig"
		cluster.Spec.Agent = v1alpha1.AgentSpec{Namespace: m.agentNamespace(cluster.Name), Placement: v1alpha1.PlacementHub}
		if err := box.Management.Client.Create(ctx, cluster); err != nil {
			return err
		}
		return awaitMock(ctx, m.registered(cluster.Name).get, beConnected())
	})
	return m
}

// eachMock takes a few clusters at a time. All at once, they would be too much for their one API server.
func (m *mockFleet) eachMock(count int, do func(*v1alpha1.WorkloadCluster) error) {
	GinkgoHelper()
	all, failed := errgroup.WithContext(context.Background())
	all.SetLimit(16)
	for i := 0; i < count && failed.Err() == nil; i++ {
		all.Go(func() error { return do(m.registered(fmt.Sprintf("mock-%03d", i)).stub()) })
	}
	Expect(all.Wait()).To(Succeed())
}

// awaitMock is Eventually for a goroutine other than the spec's.
func awaitMock[T any](ctx context.Context, get func(context.Context) (T, error), expected OmegaMatcher) (err error) {
	NewGomega(func(message string, _ ...int) { err = errors.New(message) }).
		Eventually(ctx, get).WithTimeout(fleetPatience).WithPolling(time.Second / 5).Should(expected)
	return err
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
		var refusals atomic.Int32
		m.fail(func(answer http.ResponseWriter, request *http.Request) bool {
			if request.Method != http.MethodPatch || !strings.Contains(request.URL.Path, "/configmaps/refused-") {
				return false
			}
			refusals.Add(1)
			answer.Header().Set("Content-Type", "application/json")
			answer.WriteHeader(http.StatusBadRequest)
			_ = json.NewEncoder(answer).Encode(metav1.Status{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: http.StatusBadRequest,
				Reason: metav1.StatusReasonBadRequest, Message: "admission webhook denied the request: " + strings.Repeat("not here ", 200),
			})
			return true
		})
		m.storeTemplate(ctx, "refused", fmt.Sprintf(`{{ range until %d }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: refused-{{ . }}, namespace: $NS-{{ $.Cluster.metadata.name }} }}
{{ end }}`, refusedObjects))
		// Each object is tried once, as retries would multiply the 60,000 requests.
		p := m.profileFromYAML(ctx, `{maxConsecutiveFailures: 1, clusterSelector: {matchLabels: {refuses: all}}, policyRefs: [{kind: ConfigMap, name: refused}]}`)
		m.eachMock(refusingClusters, func(cluster *v1alpha1.WorkloadCluster) error {
			if err := box.Management.Client.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"refuses":"all"}}}`))); err != nil {
				return err
			}
			return awaitMock(ctx, func(ctx context.Context) (*v1alpha1.ClusterSummary, error) { return p.summaryOn(ctx, cluster.Name) }, beStalled("not here"))
		})
		Eventually(ctx, p.get).WithTimeout(fleetPatience).WithPolling(time.Second / 4).Should(HaveField("Status.Clusters.Stalled", BeEquivalentTo(refusingClusters)))

		Expect(p.get(ctx)).To(And(beStalled("not here"), HaveField("Status.NotReady", HaveLen(v1alpha1.MaxExamples)),
			HaveField("Status", WithTransform(encodedSize, BeNumerically("<", 24<<10)))))
		Expect(p.listSummaries(ctx)).To(And(HaveLen(refusingClusters), HaveEach(And(
			HaveField("Status.Objects", And(HaveField("Desired", BeEquivalentTo(refusedObjects)), HaveField("Applied", BeZero()))),
			HaveField("Status.Pending", HaveLen(v1alpha1.MaxExamples)), HaveField("Status", WithTransform(encodedSize, BeNumerically("<", 24<<10)))))))
		Expect(refusals.Load()).To(BeNumerically(">=", refusingClusters*refusedObjects))
	})

	It("serves a good cluster while more clusters hang than there are workers, and shows the dead as unknown", func(ctx context.Context) {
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
		Eventually(ctx, hanging.Load).Should(BeNumerically(">=", mockClusters))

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
