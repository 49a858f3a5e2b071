package integration

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

const (
	byHand       = "kubectl-edit"
	byController = "some-operator"
	byAutoscaler = "kube-controller-manager"

	mainContainer = "/spec/template/spec/containers/0"
)

// guarded is a delivered profile that also holds a canary, with which a spec
// can tell that agent and hub have dealt with what came before.
type guarded struct {
	*profile
	canary string
	pokes  int
}

func guard(ctx context.Context, documents []string, edits ...specEdit) *guarded {
	GinkgoHelper()
	return guardIn(ctx, oneCluster(ctx), documents, edits...)
}

func guardIn(ctx context.Context, w *world, documents []string, edits ...specEdit) *guarded {
	GinkgoHelper()
	g := &guarded{canary: configMap("canary", "declared")}
	g.profile = w.deliver(ctx, "app", append([]string{g.canary}, documents...), edits...)
	g.awaitWatched(ctx)
	return g
}

// settle waits for two rounds of agent and hub, the second of which covers what the first set off.
func (g *guarded) settle(ctx context.Context) {
	GinkgoHelper()
	for range 2 {
		g.pokes++
		// A suspension that is over makes the hub look and record in every mode, and is no drift.
		g.live(g.canary).patch(ctx, byHand, fmt.Sprintf(`{metadata: {annotations: {%s: "%d-01-01T00:00:00Z"}}}`, v1alpha1.SuspendAnnotation, 1900+g.pokes))
		canary := g.live(g.canary).mustGet(ctx)
		Eventually(ctx, func(ctx context.Context) ([]string, error) {
			var inventories v1alpha1.ResourceSummaryList
			err := g.cluster.Client.List(ctx, &inventories, client.InNamespace(g.agentNamespace("one")))
			var lines []string
			for _, inventory := range inventories.Items {
				lines = append(lines, inventory.Spec.Objects...)
			}
			return lines, err
		}).Should(ContainElement(WithTransform(v1alpha1.ParseEntry, And(HaveField("Name", "canary"), HaveField("ResourceVersion", canary.GetResourceVersion())))))
		Expect(g.cluster.AwaitAgent(ctx, g.agentNamespace("one"))).To(Succeed())
	}
}

// revise makes a change to the profile or its source, and waits until the new revision is watched.
func (g *guarded) revise(ctx context.Context, change func()) {
	GinkgoHelper()
	before, err := g.summary(ctx)
	Expect(err).NotTo(HaveOccurred())
	change()
	Eventually(ctx, g.summary).Should(And(
		HaveField("Status.Revision", Not(Equal(before.Status.Revision))), haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue)))
	g.awaitWatched(ctx)
}

func (g *guarded) declare(ctx context.Context, documents ...string) {
	GinkgoHelper()
	g.redeclare(ctx, append([]string{g.canary}, documents...)...)
}

func (g *guarded) upgrade(ctx context.Context, documents ...string) {
	GinkgoHelper()
	g.revise(ctx, func() { g.declare(ctx, documents...) })
}

// expectSilence fails if the hub still sends requests about the object once all has settled.
func (g *guarded) expectSilence(ctx context.Context, document string) {
	GinkgoHelper()
	g.settle(ctx)
	mark := g.cluster.Audit.Mark()
	g.settle(ctx)
	Expect(g.hubRequestsSince(mark, g.canary)).NotTo(BeEmpty())
	Expect(g.hubRequestsSince(mark, document)).To(BeEmpty())
}

func (g *guarded) hubRequestsSince(mark audit.Mark, document string) audit.Requests {
	GinkgoHelper()
	requests, err := g.cluster.Audit.Since(mark)
	Expect(err).NotTo(HaveOccurred())
	object := g.live(document).declared
	return requests.By(sandbox.HubUser).Where(func(r audit.Request) bool {
		return r.Name == object.GetName() && r.Namespace == object.GetNamespace()
	})
}

// unseen makes changes while the hub is held off, so that it finds them all at once.
func (g *guarded) unseen(change func()) {
	agent := g.cluster.Agent(g.agentNamespace("one"))
	agent.Hold()
	defer agent.Release()
	change()
}

func (l live) scaleAs(ctx context.Context, manager string, replicas int) {
	GinkgoHelper()
	patch := client.RawPatch(k8stypes.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	Expect(l.cluster.Client.SubResource("scale").Patch(ctx, l.declared.DeepCopy(), patch, client.FieldOwner(manager))).To(Succeed())
}

func (l live) applyAs(ctx context.Context, manager string) {
	GinkgoHelper()
	Expect(l.cluster.EnsureNamespace(ctx, l.declared.GetNamespace())).To(Succeed())
	Expect(l.cluster.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(l.declared.DeepCopy()),
		client.FieldOwner(manager), client.ForceOwnership)).To(Succeed())
}

func (l live) writeStatusAs(ctx context.Context, manager, status string) {
	GinkgoHelper()
	object := l.mustGet(ctx)
	object.Object["status"] = decode(`{apiVersion: v1, kind: Any, status: ` + status + `}`).Object["status"]
	Expect(l.cluster.Client.Status().Update(ctx, object, client.FieldOwner(manager))).To(Succeed())
}

func haveLastDrift(outcome v1alpha1.DriftOutcome, details ...types.GomegaMatcher) types.GomegaMatcher {
	return HaveField("Status.RecentDrift", WithTransform(func(all []v1alpha1.Drift) []v1alpha1.Drift { return all[:min(len(all), 1)] },
		ConsistOf(And(append(details, HaveField("Outcome", outcome))...))))
}

func causedBy(manager string) types.GomegaMatcher { return HaveField("Manager", manager) }

func inFields(names ...string) types.GomegaMatcher { return HaveField("Fields", ConsistOf(names)) }

func haveSeenNoDrift() types.GomegaMatcher { return HaveField("Status.RecentDrift", BeEmpty()) }

func haveStandingDrift(texts ...string) types.GomegaMatcher {
	return haveCondition(v1alpha1.DriftedCondition, metav1.ConditionTrue, texts...)
}

func haveNoStandingDrift() types.GomegaMatcher {
	return haveCondition(v1alpha1.DriftedCondition, metav1.ConditionFalse)
}

func haveInContainer(expected any, path ...string) types.GomegaMatcher {
	return haveAt(expected, append([]string{"spec", "template", "spec", "containers", "0"}, path...)...)
}

func haveSpecOf(object *unstructured.Unstructured) types.GomegaMatcher {
	return haveAt(Equal(object.Object["spec"]), "spec")
}

func excludingPaths(paths ...string) specEdit {
	return func(spec *v1alpha1.ProfileSpec) {
		if spec.DriftExclusions = nil; len(paths) > 0 {
			spec.DriftExclusions = []v1alpha1.DriftExclusion{{Paths: paths}}
		}
	}
}

func syncingBy(mode v1alpha1.SyncMode) specEdit {
	return func(spec *v1alpha1.ProfileSpec) { spec.SyncMode = mode }
}

func setOp(pointer, value string) string {
	return fmt.Sprintf(`[{op: add, path: %q, value: %s}]`, pointer, value)
}

func withoutReplicas(document string) string {
	return strings.Replace(document, "  replicas: 1\n", "", 1)
}
