package preview

import (
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

func TestOnlyReadsAndDryRunsAreSent(t *testing.T) {
	g := NewWithT(t)
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	client, err := rest.HTTPClientFor(readOnly(&rest.Config{Host: server.URL}))
	g.Expect(err).NotTo(HaveOccurred())
	for _, c := range []struct {
		method, path string
		sent         bool
	}{
		{http.MethodGet, "/api/v1/secrets", true},
		{http.MethodPatch, "/api/v1/namespaces/a?dryRun=All", true},
		{http.MethodPost, "/apis/authorization.k8s.io/v1/subjectaccessreviews", true},
		{http.MethodPatch, "/api/v1/namespaces/a", false},
		{http.MethodDelete, "/api/v1/namespaces/subjectaccessreviews", false},
		{http.MethodPost, "/api/v1/namespaces", false},
	} {
		request, err := http.NewRequestWithContext(t.Context(), c.method, server.URL+c.path, http.NoBody)
		g.Expect(err).NotTo(HaveOccurred())
		response, err := client.Do(request)
		if g.Expect(err == nil).To(Equal(c.sent), "%v", c); c.sent {
			g.Expect(response.Body.Close()).To(Succeed())
		}
	}
}
