package ui

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// The requests go straight to the handler, so their Host is only a header.
func TestGuard(t *testing.T) {
	handler := guard("TOKEN", routes(newFleet(Options{})))
	for name, c := range map[string]struct {
		method, host, path, header string
		want                       int
	}{
		"the printed address":         {want: http.StatusOK},
		"without its last slash":      {path: "/TOKEN", want: http.StatusFound},
		"the page's own request":      {path: "/TOKEN/api/select", header: "Origin: http://127.0.0.1:8080", want: http.StatusOK},
		"a tunnel from another port":  {host: "localhost:9999", want: http.StatusOK},
		"no token":                    {path: "/", want: http.StatusForbidden},
		"the fleet without the token": {path: "/api/events", want: http.StatusForbidden},
		"a part of the token":         {path: "/TOKE/api/select", want: http.StatusForbidden},
		"more than the token":         {path: "/TOKENS/api/select", want: http.StatusForbidden},
		"another host name":           {host: "dashboard.example:8080", want: http.StatusForbidden},
		"a name that looks local":     {host: "localhost.example:8080", want: http.StatusForbidden},
		"another origin":              {header: "Origin: https://site.example", want: http.StatusForbidden},
		"another port's origin":       {header: "Origin: http://127.0.0.1:8081", want: http.StatusForbidden},
		"a request from another site": {header: "Sec-Fetch-Site: cross-site", want: http.StatusForbidden},
		"a request from another port": {header: "Sec-Fetch-Site: same-site", want: http.StatusForbidden},
		"a write":                     {method: http.MethodPost, want: http.StatusMethodNotAllowed},
		"a folder":                    {path: "/TOKEN/views/", want: http.StatusNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			request := httptest.NewRequest(cmp.Or(c.method, http.MethodGet), cmp.Or(c.path, "/TOKEN/"), nil)
			request.Host = cmp.Or(c.host, "127.0.0.1:8080")
			if key, value, given := strings.Cut(c.header, ": "); given {
				request.Header.Set(key, value)
			}
			response := httptest.NewRecorder()
			handler.ServeHTTP(response, request)

			g.Expect(response).To(HaveHTTPStatus(c.want))
			g.Expect(response).To(HaveHTTPHeaderWithValue("Content-Security-Policy", HavePrefix("default-src 'none'")))
			g.Expect(response).To(HaveHTTPHeaderWithValue("Referrer-Policy", "no-referrer"))
			if c.want == http.StatusForbidden {
				g.Expect(response.Body.String()).NotTo(ContainSubstring("TOKEN"))
			}
		})
	}
}
