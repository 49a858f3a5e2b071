package integration

import (
	"context"
	"encoding/base64"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("DryRun", func() {
	var w *world
	dryRun := func(spec *v1alpha1.ProfileSpec) { spec.SyncMode = v1alpha1.SyncDryRun }
	previewing := func(text string) types.GomegaMatcher {
		return haveCondition(v1alpha1.ReadyCondition, metav1.ConditionTrue, v1alpha1.ReasonPreviewed, text)
	}

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("counts and shows every operation, masks secrets and writes nothing", func(ctx context.Context) {
		sealed := func(value string) string {
			return annotated(with(configMap("sealed", value), true, "immutable"), v1alpha1.ApplyAnnotation, "Recreate")
		}
		p := w.deliver(ctx, "app", []string{
			configMap("same", "1"), configMap("changed", "before"), secret("token", "first-secret"), sealed("1"), configMap("dropped", "1"), namespace("$NS"),
		})
		p.awaitWatched(ctx)
		w.expectHubAtRest(ctx)
		mark := w.cluster.Audit.Mark()
		p.edit(ctx, dryRun)
		Eventually(ctx, p.summary).Should(previewing("6 unchanged"))

		elsewhere := with(configMap("far", "1"), "$NS-new", "metadata", "namespace")
		p.revise(ctx, configMap("same", "1"), configMap("changed", "after"), secret("token", "second-secret"), sealed("2"), widgetCRD, widget("gear", 1), elsewhere)

		Expect(p.summary(ctx)).To(previewing("3 to create, 2 to update, 1 to recreate, 1 to delete, 1 to release, 1 unchanged, 0 failing"))
		status := p.currentStatus(ctx)
		Expect(status.Preview.Changes).To(ContainElements(
			And(HaveField("Object.Name", "changed"), HaveField("Detail", MatchRegexp(`data.key.*before.*after`))),
			And(HaveField("Object.Name", "token"), HaveField("Detail", ContainSubstring("data.key"))),
		))
		for _, value := range []string{"first-secret", "second-secret"} {
			Expect(fmt.Sprint(status, *status.Preview)).NotTo(Or(ContainSubstring(value), ContainSubstring(base64.StdEncoding.EncodeToString([]byte(value)))))
		}

		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(w.hubRequestsSince(mark).Writes()).To(HaveEach(HaveField("URI", ContainSubstring("dryRun=All"))))
	})

	It("keeps a long preview in a ConfigMap until the profile goes live", func(ctx context.Context) {
		p := w.deliver(ctx, "app", numberedConfigMaps(12), dryRun)
		Eventually(ctx, p.summary).Should(previewing("12 to create"))
		preview := p.currentStatus(ctx).Preview
		Expect(preview.Changes).To(HaveLen(v1alpha1.MaxExamples))
		whole := w.liveOn(box.Management, configMap(preview.ConfigMap, ""))
		Expect(whole.get(ctx)).To(haveAt(ContainSubstring(w.expand("Create ConfigMap $NS/item-11")), "data", "preview.txt"))
		Expect(w.live(namespace("$NS")).lookUp(ctx)).To(beNotFound())

		p.edit(ctx, func(spec *v1alpha1.ProfileSpec) { spec.SyncMode = v1alpha1.SyncDriftDetection })
		p.awaitReady(ctx)
		Expect(p.currentStatus(ctx).Preview).To(BeNil())
		Expect(whole.lookUp(ctx)).To(beNotFound())
	})

	It("shows what would fail, and previews again when the cause ends", func(ctx context.Context) {
		taken := configMap("taken", "1")
		w.live(taken).create(ctx, "someone")
		p := w.deliver(ctx, "app", []string{taken, widget("gear", 1)}, dryRun)
		Eventually(ctx, p.summary).Should(And(beStalled(v1alpha1.ReasonConflict), HaveField("Status.Preview.Failed", BeEquivalentTo(2))))

		w.live(taken).delete(ctx)
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonUnknownKind))

		w.live(widgetCRD).create(ctx, "someone")
		Eventually(ctx, p.summary).Should(previewing("2 to create"))
		w.expectHubAtRest(ctx)
	})
})
