package sveltos

import (
	"context"
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

func TestASummaryThatIsArmedAgainDuringAWaveIsDisarmedBeforeItsProfileGoes(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	plan, _ := planFor(t, Choice{}, withSpec(""), clusterProfile("b", "", ""), summaryOnEast("a", ""), summaryOnEast("b", ""), sveltosCluster("east", "", ""))
	server, summaries := fake.NewClientBuilder().WithScheme(runtime.NewScheme()).Build(), map[string]*unstructured.Unstructured{}
	for _, m := range plan.pending() {
		summaries[m.key.Name] = m.summaries[0].DeepCopy()
		g.Expect(server.Create(ctx, m.theirs)).To(Succeed())
		g.Expect(server.Create(ctx, summaries[m.key.Name])).To(Succeed())
	}
	sveltos := func(ctx context.Context, c client.WithWatch, profile client.Object, options ...client.DeleteOption) error {
		own := summaries[profile.GetName()]
		delete(summaries, profile.GetName())
		g.Expect(c.Get(ctx, keyOf(own), own)).To(Succeed())
		g.Expect(isArmed(own)).To(BeFalse(), own.GetName())
		g.Expect(c.Delete(ctx, own)).To(Succeed())
		for _, other := range summaries {
			g.Expect(c.Get(ctx, keyOf(other), other)).To(Succeed())
			unstructured.RemoveNestedField(other.Object, "spec", copiedSpec)
			g.Expect(c.Update(ctx, other)).To(Succeed())
		}
		return c.Delete(ctx, profile, options...)
	}

	h := &Handover{Client: interceptor.NewClient(server, interceptor.Funcs{Delete: sveltos}), Out: io.Discard, Timeout: time.Minute}
	g.Expect(h.release(ctx, plan.waves[0])).To(Succeed())
	g.Expect(summaries).To(BeEmpty())
}
