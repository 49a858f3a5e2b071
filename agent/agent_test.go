package agent

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
)

func TestDriftIsNotReportedAgainstAnInventoryThatTheHubHasReplaced(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	box, err := sandbox.Start(ctx, sandbox.Options{})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { g.Expect(box.Close()).To(Succeed()) })
	cluster := box.Management
	a := New(Config{REST: discovery.NewDiscoveryClientForConfigOrDie(cluster.Config(sandbox.AdminUser)).RESTClient(), Namespace: metav1.NamespaceDefault})
	t.Cleanup(a.queue.ShutDown)

	live := &v1alpha1.ResourceSummary{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app-0"}}
	g.Expect(cluster.Client.Create(ctx, live)).To(Succeed())
	seen := &summary{name: live.Name, uid: live.UID, resourceVersion: live.ResourceVersion}
	live.Spec.Objects = []string{"/v1/configmaps/ConfigMap/default/settings?state=pending"}
	g.Expect(cluster.Client.Update(ctx, live)).To(Succeed())
	status := v1alpha1.ResourceSummaryStatus{Drifted: []v1alpha1.DriftNotice{{
		Object: v1alpha1.ObjectKey{Kind: "ConfigMap", Name: "settings"}, Change: v1alpha1.ChangeModified, DetectedAt: metav1.NowMicro(),
	}}}

	g.Expect(a.write(ctx, seen, status)).To(MatchError(errOvertaken))
	g.Expect(cluster.Client.Get(ctx, client.ObjectKeyFromObject(live), live)).To(Succeed())
	g.Expect(live.Status.Drifted).To(BeEmpty())

	seen.resourceVersion = live.ResourceVersion
	g.Expect(a.write(ctx, seen, status)).To(Succeed())
	g.Expect(cluster.Client.Get(ctx, client.ObjectKeyFromObject(live), live)).To(Succeed())
	g.Expect(live.Status.Drifted).To(HaveLen(1))
	g.Expect(live.Spec.Objects).To(HaveLen(1))
}
