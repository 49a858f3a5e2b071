package summaries

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

func TestClient(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	box, err := sandbox.Start(ctx, sandbox.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(box.Close()).To(Succeed()) })
	c := Client{REST: discovery.NewDiscoveryClientForConfigOrDie(box.Management.Config(sandbox.AdminUser)).RESTClient(), Namespace: metav1.NamespaceDefault}
	holding := func(lines ...string) v1alpha1.ResourceSummary {
		return v1alpha1.ResourceSummary{ObjectMeta: metav1.ObjectMeta{Name: "app-0"}, Spec: v1alpha1.ResourceSummarySpec{Profile: "app", Objects: lines}}
	}

	first, err := c.Rewrite(ctx, holding("a", "b"))
	g.Expect(err).NotTo(HaveOccurred(), "a summary that was deleted meanwhile is made again")
	events, err := c.Watch(ctx, metav1.ListOptions{ResourceVersion: first.ResourceVersion})
	g.Expect(err).NotTo(HaveOccurred())
	defer events.Stop()
	next := func() watch.Event { return <-events.ResultChan() }

	second, err := c.Rewrite(ctx, holding("c"))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(next().Object).To(HaveField("Spec.Objects", ConsistOf("c")))

	status := v1alpha1.ResourceSummaryStatus{ObservedGeneration: 2}
	g.Expect(c.Report(ctx, first.ObjectMeta, status)).Error().To(Satisfy(apierrors.IsConflict))
	version, err := c.Report(ctx, second.ObjectMeta, status)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(next().Object).To(And(HaveField("ResourceVersion", version), HaveField("Status", status),
		HaveField("Spec.Objects", ConsistOf("c")), HaveField("ManagedFields", BeEmpty())))

	// The schema takes this time, and MicroTime does not.
	unreadable := `{"status": {"drifted": [{"object": {"kind": "K", "name": "n"}, "change": "Modified", "detectedAt": "2030-01-01T00:00:00Z"}]}}`
	patch := client.RawPatch(types.MergePatchType, []byte(unreadable))
	g.Expect(box.Management.Client.Status().Patch(ctx, metadataOf(second), patch)).To(Succeed())
	withoutStatus := And(HaveField("Status", BeZero()), HaveField("Spec.Objects", ConsistOf("c")))
	g.Expect(next().Object).To(withoutStatus)
	g.Expect(c.List(ctx, metav1.ListOptions{})).To(HaveField("Items", ConsistOf(withoutStatus)))

	g.Expect(c.Delete(ctx, "app-0")).To(Succeed())
	g.Expect(next().Type).To(Equal(watch.Deleted))
	g.Expect(c.Delete(ctx, "app-0")).To(Satisfy(apierrors.IsNotFound))
}

func metadataOf(summary *v1alpha1.ResourceSummary) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: summary.TypeMeta, ObjectMeta: summary.ObjectMeta}
}

func TestAWatchThatHasExpiredSaysSo(t *testing.T) {
	g := NewWithT(t)
	body := io.NopCloser(strings.NewReader(`{"type": "ERROR", "object": {"kind": "Status", "metadata": {}, "status": "Failure", "reason": "Expired", "code": 410}}`))

	sort, object, err := events{body, json.NewDecoder(body)}.Decode()

	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(sort).To(Equal(watch.Error))
	g.Expect(apierrors.FromObject(object)).To(Satisfy(apierrors.IsResourceExpired))
}
