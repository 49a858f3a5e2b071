package controller

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"mooring.dev/mooring/api/v1alpha1"
)

// profileCache lists its ClusterProfiles, and does nothing else.
type profileCache struct {
	client.Client
	profiles []v1alpha1.ClusterProfile
}

func (c profileCache) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if profiles, ok := list.(*v1alpha1.ClusterProfileList); ok {
		profiles.Items = c.profiles
	}
	return nil
}

func TestAVerdictWakesADependantThatWasMadeDuringThePass(t *testing.T) {
	g := NewWithT(t)
	app := v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: "app"}, Spec: v1alpha1.ProfileSpec{DependsOn: []string{"base"}}}
	r := &summaryReconciler{client: profileCache{profiles: []v1alpha1.ClusterProfile{app}}}
	woken := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer woken.ShutDown()
	g.Expect(r.waker.Start(t.Context(), woken)).To(Succeed())

	r.pronounce(t.Context(), &pairing{
		memory: &memory{}, profile: &v1alpha1.ClusterProfile{ObjectMeta: metav1.ObjectMeta{Name: "base"}},
		summary: &v1alpha1.ClusterSummary{Spec: v1alpha1.ClusterSummarySpec{Cluster: "one"}},
	}, &verdict{ready: true})
	g.Expect(woken.Len()).To(Equal(1))
	request, _ := woken.Get()
	g.Expect(request.Name).To(Equal("app--one"))
}
