package integration

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

// useOwnSandbox points box and hub at a new sandbox and its coordinator, until the container ends.
func useOwnSandbox(ctx context.Context) {
	GinkgoHelper()
	own, err := sandbox.Start(ctx, sandbox.Options{Clusters: 1, Audit: true, AutoAvailable: true})
	Expect(err).NotTo(HaveOccurred())
	sharedBox, sharedHub := box, hub
	DeferCleanup(func() error {
		box, hub = sharedBox, sharedHub
		return own.Close()
	})
	box = own
	Expect(box.Management.EnsureNamespace(ctx, v1alpha1.DefaultNamespace)).To(Succeed())
	hub = startElecting(ctx, "--shards=2")
}

func electing(flags ...string) []string {
	return append(append(usualFlags(), "--leader-elect"), flags...)
}

func startElecting(ctx context.Context, flags ...string) *sandbox.Hub {
	GinkgoHelper()
	started, err := box.StartHub(ctx, electing(flags...)...)
	Expect(err).NotTo(HaveOccurred())
	return started
}

func leaseOfShard(name string) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: shard.Name(name)}}
}

func awaitLeaderOf(ctx context.Context, name string) {
	GinkgoHelper()
	Eventually(ctx, func() (string, error) {
		lease := leaseOfShard(name)
		err := box.Management.Client.Get(ctx, client.ObjectKeyFromObject(lease), lease)
		return ptr.Deref(lease.Spec.HolderIdentity, ""), err
	}).ShouldNot(BeEmpty())
}

// registerOnShard registers a cluster whose agent runs in the hub. Without a pin, the hub places it.
func (w *world) registerOnShard(ctx context.Context, name, pin string, edits ...func(*sandbox.Registration)) registered {
	GinkgoHelper()
	w.register(ctx, w.cluster, name, append(edits, func(r *sandbox.Registration) {
		r.Agent.Placement = v1alpha1.PlacementHub
		shard.Set(&r.Labels, shard.Label, pin)
	})...)
	return w.registered(name)
}

func (r registered) pinTo(ctx context.Context, name string) {
	GinkgoHelper()
	r.patch(ctx, fmt.Sprintf(`metadata: {labels: {%s: %q}}`, shard.Label, name))
}

// connectionsOf returns a function that counts how often a hub process has connected to the cluster.
func (r registered) connectionsOf(process *sandbox.Hub) func() int {
	return func() (count int) {
		for line := range strings.Lines(process.Log.Text()) {
			if strings.Contains(line, "Connected") && strings.Contains(line, r.world.name+"/"+r.name) {
				count++
			}
		}
		return count
	}
}

func beServedBy(name string) types.GomegaMatcher {
	return And(WithTransform(shard.ServedBy, Equal(name)), WithTransform(shard.Moving, BeFalse()))
}

func beMisplaced(texts ...string) types.GomegaMatcher {
	return haveCondition(shard.Condition, metav1.ConditionFalse, texts...)
}

func haveNoPlacementProblem() types.GomegaMatcher {
	return HaveField("Status.Conditions", Not(ContainElement(HaveField("Type", shard.Condition))))
}

// deliverPerCluster gives each cluster a ConfigMap of its name. Its content is random, so a second render would show.
func (w *world) deliverPerCluster(ctx context.Context) *profile {
	GinkgoHelper()
	w.storeTemplate(ctx, "app", templateShowing(`"{{ .Cluster.metadata.name }}"`, "randAlpha 12"))
	p := w.profileFromYAML(ctx, `policyRefs: [{kind: ConfigMap, name: app}]`)
	p.awaitReady(ctx)
	return p
}

// proveServed deletes what deliverPerCluster gave a cluster, and waits for it to return as it was.
func (r registered) proveServed(ctx context.Context) {
	GinkgoHelper()
	before, err := r.world.keyOf(r.name)(ctx)
	Expect(err).NotTo(HaveOccurred())
	r.world.live(configMap(r.name, "")).delete(ctx)
	Eventually(ctx, r.world.keyOf(r.name)).Should(Equal(before))
}

// workloadWritesFromNow returns a function that lists the hub's writes to the world's add-ons, records and agents since.
func (w *world) workloadWritesFromNow() func() audit.Requests {
	requests := hubRequestsFromNow(w.cluster)
	return func() audit.Requests {
		return requests().Writes().Where(func(r audit.Request) bool { return strings.Contains(r.URI, w.name) })
	}
}
