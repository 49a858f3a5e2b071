package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
)

// namespaceMark is {namespace} as it stands in an escaped path.
const namespaceMark = "%7Bnamespace%7D"

// Prefixes lists the URLs at and below which tenants may fetch. It is a flag.Value.
type Prefixes []*url.URL

// Set adds prefixes that are separated by commas.
func (p *Prefixes) Set(list string) error {
	for _, text := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		prefix, err := ParseURL(text)
		switch {
		case err != nil || defaultPort(prefix.Scheme) == "":
			return errors.New("each prefix must be https://, http://, oci:// or ssh:// and a host")
		case prefix.User != nil || prefix.RawQuery != "" || prefix.Fragment != "":
			return errors.New("a prefix has no user, query or fragment")
		case strings.Contains(strings.TrimPrefix(prefix.Host, "*.")+prefix.Path, "*"):
			return fmt.Errorf("%s: * stands only at the start of a host, as in *.example.com", text)
		}
		*p = append(*p, prefix)
	}
	return nil
}

func (p *Prefixes) String() string {
	texts := make([]string, len(*p))
	for i, prefix := range *p {
		texts[i] = prefix.String()
	}
	return strings.Join(texts, ",")
}

// For returns the fence of the tenants of one namespace.
func (p *Prefixes) For(namespace string) *Fence { return &Fence{*p, namespace} }

// Fence keeps a download, with all that it leads to, within some prefixes. A nil Fence allows everything.
type Fence struct {
	prefixes  Prefixes
	namespace string
}

// check names only the server, as the path of a redirect may be a credential.
func (f *Fence) check(address *url.URL) error {
	if f == nil || slices.ContainsFunc(f.prefixes, func(prefix *url.URL) bool { return f.covers(prefix, address) }) {
		return nil
	}
	return problem.Stall(v1alpha1.ReasonForbidden,
		"a Profile may not fetch from this address at %s://%s; an administrator can list it in the hub's --tenant-allowed-urls", address.Scheme, address.Host)
}

func (f *Fence) covers(prefix, address *url.URL) bool {
	port := defaultPort(prefix.Scheme)
	if prefix.Scheme != address.Scheme || cmp.Or(prefix.Port(), port) != cmp.Or(address.Port(), port) || !coversHost(hostName(prefix), hostName(address)) {
		return false
	}
	folder := strings.Trim(strings.ReplaceAll(prefix.EscapedPath(), namespaceMark, f.namespace), "/")
	if folder == "" {
		return true
	}
	// Servers differ in what they take for a step up, and some decode a path twice.
	mayClimb := strings.Contains("/"+address.Path, "/..") || strings.ContainsAny(address.Path, `\%`)
	return !mayClimb && strings.HasPrefix(strings.TrimPrefix(address.EscapedPath(), "/")+"/", folder+"/")
}

func coversHost(pattern, host string) bool {
	if domain, wild := strings.CutPrefix(pattern, "*"); wild {
		return strings.HasSuffix(host, domain)
	}
	return pattern == host
}

func hostName(address *url.URL) string {
	return strings.ToLower(strings.TrimSuffix(address.Hostname(), "."))
}

func defaultPort(scheme string) string {
	return map[string]string{"http": "80", "https": "443", "oci": "443", "ssh": "22"}[scheme]
}

// fenced checks each request, so that no redirect, index or challenge leads past the fence.
type fenced struct {
	next  http.RoundTripper
	fence *Fence
	// registry, if set, is the host of a repository that has passed. Its API and its token service have paths of their own.
	registry string
}

func (t fenced) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.fence.check(request.URL); err != nil && (t.registry == "" || request.URL.Host != t.registry) {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(request)
}
