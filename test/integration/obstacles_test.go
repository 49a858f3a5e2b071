package integration

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

var _ = Describe("A profile", func() {
	var w *world

	BeforeEach(func(ctx context.Context) { w = oneCluster(ctx) })

	It("is deleted although it declares a kind that has no objects", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{`{apiVersion: authentication.k8s.io/v1, kind: TokenReview, metadata: {name: review}}`})
		Eventually(ctx, p.summary).Should(beWaiting(v1alpha1.ReasonUnknownKind))

		p.delete(ctx)
		p.awaitGone(ctx)
	})

	It("says how to get past a policy that refuses its records, and does not echo them", func(ctx context.Context) {
		p := w.deliver(ctx, "app", []string{secret("login", "first")})
		p.awaitReady(ctx)
		policy := w.live(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NS}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS-one}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [secrets], operations: [CREATE, UPDATE]}]
  validations: [{expression: "false", messageExpression: "'not ' + object.data['render.json.gz']"}]`)
		binding := w.live(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding,
metadata: {name: $NS}, spec: {policyName: $NS, validationActions: [Deny]}}`)
		policy.create(ctx, "someone")
		DeferCleanup(policy.delete)
		binding.create(ctx, "someone")
		Eventually(ctx, func() error {
			probe := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.agentNamespace("one"), Name: "probe"}}
			return w.cluster.Client.Create(ctx, probe, client.DryRunAll)
		}).WithPolling(100 * time.Millisecond).Should(MatchError(ContainSubstring("denied request")))

		p.redeclare(ctx, secret("login", "second"))
		Eventually(ctx, p.summary).Should(beWaiting("cannot store the render", "not "+render.Masked, "exempt the namespace "+w.agentNamespace("one")))

		binding.delete(ctx)
		Eventually(ctx, w.live(secret("login", "second")).get).Should(haveAt("c2Vjb25k", "data", "key"))
	})
})
