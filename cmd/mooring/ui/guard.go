package ui

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// contentPolicy lets the page load its own files and nothing else. Trusted
// types make the browser refuse to parse any string as markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard passes on only reads by the page itself, under /TOKEN/.
//
// The token is in the path and not in a cookie, since a browser sends the
// cookies of 127.0.0.1 to every port there, whichever user listens on it.
func guard(token string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")

		given, _, inside := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case !isLoopbackName(r.Host):
			http.Error(w, "The dashboard answers only to 127.0.0.1 and localhost.", http.StatusForbidden)
		case !isOwnOrigin(r):
			http.Error(w, "The dashboard answers no other site. Paste its address into the address bar.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
			http.Error(w, "Open the whole address that `mooring ui` printed. It is new at every start.", http.StatusForbidden)
		case r.Method != http.MethodGet:
			header.Set("Allow", http.MethodGet)
			http.Error(w, "The dashboard is read-only.", http.StatusMethodNotAllowed)
		case !inside:
			http.Redirect(w, r, "/"+token+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isLoopbackName turns away a site whose name was pointed at loopback. The port may be a tunnel's.
func isLoopbackName(host string) bool {
	return slices.Contains([]string{"127.0.0.1", "localhost", "::1"}, (&url.URL{Host: host}).Hostname())
}

func isOwnOrigin(r *http.Request) bool {
	return slices.Contains([]string{"", "http://" + r.Host}, r.Header.Get("Origin")) &&
		slices.Contains([]string{"", "none", "same-origin"}, r.Header.Get("Sec-Fetch-Site"))
}
