package integration

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

// revise redeclares the profile's first source, and waits for the pass that takes the new revision up.
func (p *profile) revise(ctx context.Context, documents ...string) {
	GinkgoHelper()
	before := p.currentStatus(ctx).Revision
	p.redeclare(ctx, documents...)
	Eventually(ctx, p.summary).Should(HaveField("Status.Revision", Not(BeElementOf(before, ""))))
}

func (p *profile) currentStatus(ctx context.Context) v1alpha1.ClusterSummaryStatus {
	GinkgoHelper()
	summary, err := p.summary(ctx)
	Expect(err).NotTo(HaveOccurred())
	return summary.Status
}

// awaitApplied waits on the summary, which follows a source sooner than the profile does.
func (p *profile) awaitApplied(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, p.summary).Should(haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue))
}

// provokePass returns once the hub has made a further pass, through an edit that changes nothing in the cluster.
func (p *profile) provokePass(ctx context.Context) {
	GinkgoHelper()
	p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.WithdrawalDelay.Duration += time.Millisecond })
	edited, err := p.get(ctx)
	Expect(err).NotTo(HaveOccurred())
	Eventually(ctx, p.summary).Should(And(
		HaveField("Status.ProfileGeneration", edited.Generation), Not(beWaiting(v1alpha1.ReasonClusterNotReady))))
}

func (p *profile) setAnnotation(ctx context.Context, key, value string) {
	GinkgoHelper()
	object := &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: p.fullName}}
	update(ctx, box.Management, object, func() { metav1.SetMetaDataAnnotation(&object.ObjectMeta, key, value) })
}

// approveByCLI runs `mooring approve` and returns its output.
func (p *profile) approveByCLI(ctx context.Context) string {
	GinkgoHelper()
	return mooringOutput(ctx, "approve", p.fullName)
}

func mooringOutput(ctx context.Context, args ...string) string {
	GinkgoHelper()
	outcome := cliOn(ctx, box.Management, args...)
	Expect(outcome.Code).To(BeZero(), "%s", outcome.Output)
	return outcome.Output
}

// awaitHold returns the one revision that the profile waits to have approved, once that is none of the earlier ones.
func (p *profile) awaitHold(ctx context.Context, earlier ...string) (revision string) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		object, err := p.get(ctx)
		g.Expect(object, err).To(beStalled(v1alpha1.ReasonApprovalRequired))
		g.Expect(object.Status.AwaitingApproval).To(HaveLen(1))
		revision = object.Status.AwaitingApproval[0]
		g.Expect(earlier).NotTo(ContainElement(revision))
	}).Should(Succeed())
	return revision
}

func (w *world) setClusterLabel(ctx context.Context, name, key, value string) {
	GinkgoHelper()
	cluster := &v1alpha1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: w.name, Name: name}}
	update(ctx, box.Management, cluster, func() { cluster.Labels[key] = value })
}

// hubRequestsSince returns what the hub has asked of the world's cluster about the world's namespaces and objects.
func (w *world) hubRequestsSince(mark audit.Mark) audit.Requests {
	GinkgoHelper()
	requests, err := w.cluster.Audit.Since(mark)
	Expect(err).NotTo(HaveOccurred())
	return requests.By(sandbox.HubUser).Where(func(r audit.Request) bool { return strings.Contains(r.URI, w.name) })
}

// objectsWrittenSince names the add-ons that a verb has succeeded on, in order.
func (w *world) objectsWrittenSince(mark audit.Mark, verb string) (names []string) {
	GinkgoHelper()
	for _, r := range w.hubRequestsSince(mark) {
		if r.Verb == verb && r.Namespace == w.name && r.Code < 300 {
			names = append(names, r.Name)
		}
	}
	return names
}

// expectHubAtRest waits for a stretch of time in which the hub asks nothing of the world's cluster.
func (w *world) expectHubAtRest(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		mark := w.cluster.Audit.Mark()
		g.Consistently(func() audit.Requests { return w.hubRequestsSince(mark) }).Should(BeEmpty())
	}).Should(Succeed())
}

// dependingOn annotates a document to depend on the objects that others declare.
func dependingOn(document string, dependencies ...string) string {
	GinkgoHelper()
	var references []string
	for _, dependency := range dependencies {
		object := decode(dependency)
		scope := ""
		if object.GetNamespace() != "" {
			scope = "/namespaces/" + object.GetNamespace()
		}
		references = append(references, object.GroupVersionKind().Group+scope+"/"+object.GetKind()+"/"+object.GetName())
	}
	return annotated(document, v1alpha1.DependsOnAnnotation, strings.Join(references, ","))
}

func withFinalizer(document string) string {
	return with(document, []any{"example.com/hold"}, "metadata", "finalizers")
}

func atTier(tier int32) specEdit { return func(spec *v1alpha1.ProfileSpec) { spec.Tier = tier } }

func leavingAfter(delay time.Duration) specEdit {
	return func(spec *v1alpha1.ProfileSpec) { spec.WithdrawalDelay = &metav1.Duration{Duration: delay} }
}

func alsoSelecting(key, value string) specEdit {
	return func(spec *v1alpha1.ProfileSpec) { spec.ClusterSelector.MatchLabels[key] = value }
}

func alsoFrom(source string, options v1alpha1.RefOptions) specEdit {
	return func(spec *v1alpha1.ProfileSpec) {
		spec.PolicyRefs = append(spec.PolicyRefs, v1alpha1.PolicyRef{SourceRef: v1alpha1.SourceRef{Kind: v1alpha1.KindConfigMap, Name: source}, RefOptions: options})
	}
}

func haveUIDOf(original *unstructured.Unstructured) types.GomegaMatcher {
	return haveAt(string(original.GetUID()), "metadata", "uid")
}

func beDeliveredBy(p *profile) types.GomegaMatcher {
	return haveAt(p.fullName, "metadata", "annotations", v1alpha1.OwnerAnnotation)
}

func beUndeleted() types.GomegaMatcher { return haveAt(BeNil(), "metadata", "deletionTimestamp") }

func havePendingMessage(text string) types.GomegaMatcher {
	return HaveField("Status.Pending", ContainElement(HaveField("Message", ContainSubstring(text))))
}

const (
	smallClaim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: $NS},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	dropFinalizers = `{metadata: {finalizers: null}}`
)
