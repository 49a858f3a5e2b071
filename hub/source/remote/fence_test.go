package remote

import (
	"net/url"
	"testing"

	. "github.com/onsi/gomega"
)

func TestWhatAPrefixCovers(t *testing.T) {
	g := NewWithT(t)
	var prefixes Prefixes
	g.Expect(prefixes.Set("https://a.example/team/,https://*.cdn.example, ssh://git.example/{namespace},http://flux.example./x")).To(Succeed())
	for address, allowed := range map[string]bool{
		"https://a.example/team":                true,
		"https://me@A.example:443/team/a?b=c":   true,
		"https://eu.cdn.example/any/%2F":        true,
		"ssh://git.example:22/blue/app.git":     true,
		"http://flux.example/x/y":               true,
		"https://a.example/teams":               false,
		"https://a.example/":                    false,
		"http://a.example/team":                 false,
		"oci://a.example/team":                  false,
		"https://a.example:8443/team":           false,
		"https://a.example.other.example/team":  false,
		"https://a.example@other.example/team":  false,
		"https://a.example/team/../other":       false,
		"https://a.example/team/%2e%2e/other":   false,
		"https://a.example/team/%252e%252e/x":   false,
		"https://a.example/team/..;/other":      false,
		"https://a.example/team/x%5C..%5Cother": false,
		"https://a.example/team%2Fother":        false,
		"https://cdn.example/":                  false,
		"https://othercdn.example/":             false,
		"ssh://git.example/green/app.git":       false,
		"ssh://git.example/{namespace}/app.git": false,
	} {
		parsed, err := url.Parse(address)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(prefixes.For("blue").check(parsed) == nil).To(Equal(allowed), address)
	}
}

func TestPrefixesThatAreRefused(t *testing.T) {
	for _, prefix := range []string{"*", "a.example", "ftp://a.example", "https://*", "https://a*.example", "https://a.example/*", "https://me@a.example", "https://a.example?b"} {
		NewWithT(t).Expect(new(Prefixes).Set(prefix)).NotTo(Succeed(), prefix)
	}
}
