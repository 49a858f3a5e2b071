package integration

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

var _ = Describe("A Secret's values", func() {
	const declared, edited = "declared-marker-4711", "edited-marker-0815"
	var g *guarded
	login := secret("login", declared)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

	BeforeEach(func(ctx context.Context) { g = guard(ctx, []string{login}) })

	JustAfterEach(func(ctx context.Context) {
		var summaries v1alpha1.ClusterSummaryList
		var events corev1.EventList
		var previews corev1.ConfigMapList
		var inventories v1alpha1.ResourceSummaryList
		Expect(box.Management.Client.List(ctx, &summaries, client.InNamespace(g.name))).To(Succeed())
		Expect(box.Management.Client.List(ctx, &events)).To(Succeed())
		Expect(box.Management.Client.List(ctx, &previews, client.InNamespace(g.name))).To(Succeed())
		Expect(g.cluster.Client.List(ctx, &inventories, client.InNamespace(g.agentNamespace("one")))).To(Succeed())
		profile, err := g.get(ctx)
		Expect(err).NotTo(HaveOccurred())
		everything := []any{summaries, events, inventories, profile}
		for _, preview := range previews.Items {
			if preview.Name != g.source {
				everything = append(everything, preview)
			}
		}
		shown, err := json.Marshal(everything)
		Expect(err).NotTo(HaveOccurred())
		for _, log := range []string{string(hub.Log), string(g.cluster.Agent(g.agentNamespace("one")).Log)} {
			text, err := os.ReadFile(log)
			Expect(err).NotTo(HaveOccurred())
			shown = append(shown, text...)
		}
		for _, marker := range []string{declared, edited, encode(declared), encode(edited)} {
			Expect(string(shown)).NotTo(ContainSubstring(marker))
		}
	})

	It("stay out of a drift report", func(ctx context.Context) {
		g.live(login).patch(ctx, byHand, `{stringData: {key: `+edited+`, extra: `+edited+`}}`)

		Eventually(ctx, g.summary).Should(And(haveLastDrift(v1alpha1.DriftRepaired, inFields("data.key")), haveStandingDrift("/data/extra")))
	})

	It("stay out of a preview, which names the keys", func(ctx context.Context) {
		g.edit(ctx, syncingBy(v1alpha1.SyncDryRun))
		Eventually(ctx, g.summary).Should(HaveField("Status.Preview", Not(BeNil())))

		g.declare(ctx, annotated(with(secret("login", edited), declared, "stringData", "extra"), "copy", edited))

		Eventually(ctx, g.summary).Should(HaveField("Status.Preview.Changes", ConsistOf(HaveField("Detail", And(ContainSubstring("~ data.key"), ContainSubstring("+ data.extra"))))))
	})

	DescribeTable("stay out of an error, which stays useful", func(ctx context.Context, document, text string) {
		g.declare(ctx, document)

		Eventually(ctx, g.summary).Should(beStalled("login", text))
	},
		Entry("about a wrongly typed key", with(login, []any{edited}, "stringData", "list"), "stringData.list must be a string"),
		Entry("about bad base64", with(login, edited, "data", "raw"), "data.raw is not base64"),
		Entry("about a misspelt field", with(login, edited, "stringdata", "key"), "stringdata"),
		Entry("about a wrongly typed field", with(login, map[string]any{"key": edited}, "type"), ".type: expected string"),
		Entry("about a misplaced number", with(login, int64(4711), "immutable"), ".immutable: expected boolean, got ***"),
		Entry("about a bad key", with(login, edited, "stringData", "no spaces"), "no spaces"),
		Entry("about an immutable field", with(login, "example.com/other", "type"), "immutable"),
	)

	It("stay out of a webhook's refusal that echoes the old and the new", func(ctx context.Context) {
		admitThrough(ctx, g.world, "secrets", secret("probe", "x"), func(request *admissionv1.AdmissionRequest) admissionv1.AdmissionResponse {
			var before, after corev1.Secret
			_, _ = json.Unmarshal(request.OldObject.Raw, &before), json.Unmarshal(request.Object.Raw, &after) // A creation has no old object.
			return admissionv1.AdmissionResponse{Result: &metav1.Status{Code: 400, Message: "no change from " + string(before.Data["key"]) + " to " + string(after.Data["key"])}}
		})

		g.declare(ctx, secret("login", edited))

		Eventually(ctx, g.summary).Should(beStalled("mock.example.com", "no change from *** to ***"))
	})
})
