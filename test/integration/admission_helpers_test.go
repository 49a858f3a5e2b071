package integration

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// admitThrough sends the objects of one resource, in the probe's namespace, through a webhook on loopback. It waits until that is in force.
func admitThrough(ctx context.Context, w *world, resource, probe string, answer func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse) {
	GinkgoHelper()
	namespace := w.live(probe).declared.GetNamespace()
	called := make(chan struct{}, 1)
	server := httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		defer GinkgoRecover()
		var review admissionv1.AdmissionReview
		Expect(json.NewDecoder(in.Body).Decode(&review)).To(Succeed())
		review.Response = new(answer(review.Request))
		review.Response.UID = review.Request.UID
		Expect(json.NewEncoder(out).Encode(review)).To(Succeed())
		select {
		case called <- struct{}{}:
		default:
		}
	}))
	DeferCleanup(server.Close)
	bundle := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	hook := w.live(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: $NS}, webhooks: [{
  name: mock.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %q},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
  rules: [{apiGroups: ["*"], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [%s]}]}]}`, server.URL, bundle, namespace, resource))
	hook.create(ctx, byController)
	DeferCleanup(hook.delete)
	Expect(w.cluster.EnsureNamespace(ctx, namespace)).To(Succeed())
	Eventually(ctx, func() chan struct{} {
		_ = w.cluster.Client.Create(ctx, w.live(probe).declared, client.DryRunAll) // The webhook may refuse it.
		return called
	}).Should(Receive())
}
