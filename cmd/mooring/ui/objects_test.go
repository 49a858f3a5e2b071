package ui

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta/testrestmapper"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/credential"
	"mooring.dev/mooring/hub/render"
)

func TestTheInventoryIsReadWithTheRenewedToken(t *testing.T) {
	g, now := NewWithT(t), time.Now().Unix()
	claims := fmt.Appendf(nil, `{"sub":"system:serviceaccount:a:b","iat":%d,"exp":%d}`, now, now+3600)
	token := "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".c2ln"
	workload := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"apiVersion":"mooring.dev/v1alpha1","kind":"ResourceSummaryList"}`)
	}))
	defer workload.Close()
	kubeconfig := func(token string) []byte {
		text, err := credential.ForToken(&clientcmdapi.Cluster{Server: workload.URL, InsecureSkipTLSVerify: true}, token)
		g.Expect(err).NotTo(HaveOccurred())
		return text
	}
	scheme, original := runtime.NewScheme(), kubeconfig("expired")
	g.Expect(corev1.AddToScheme(scheme)).To(Succeed())
	g.Expect(v1alpha1.AddToScheme(scheme)).To(Succeed())
	hub := fake.NewClientBuilder().WithScheme(scheme).WithRESTMapper(testrestmapper.TestOnlyStaticRESTMapper(scheme)).WithObjects(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "east"},
		Data:       map[string][]byte{"value": original, "renewed": kubeconfig(token), "renewed.from": []byte("value " + render.Hash(original))},
	}).Build()
	cluster := &v1alpha1.WorkloadCluster{Spec: v1alpha1.WorkloadClusterSpec{
		KubeconfigRef: v1alpha1.KubeconfigRef{Name: "east", Key: "value"}, TokenRequestRenewalOption: &v1alpha1.TokenRenewal{KubeconfigKeyName: "renewed"},
	}}

	g.Expect(readObjects(t.Context(), hub, cluster, &v1alpha1.ClusterSummary{})).To(BeEmpty())
}
