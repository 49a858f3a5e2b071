package remote

import (
	"crypto/ed25519"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"
)

func FuzzKnownHosts(f *testing.F) {
	key, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	tail := " " + string(ssh.MarshalAuthorizedKey(key))
	f.Add("[git.example.com]:2222,*.example.???,!other")
	f.Add(`g\it.example.com`)
	f.Add("@cert-authority |1|c2FsdA==|aGFzaA==")
	f.Fuzz(func(t *testing.T, hosts string) {
		const server = "git.example.com:22"
		trusted := knownKeys([]byte(hosts+tail), server).holds(key)
		if trusted && !strings.ContainsAny(hosts, "*?|") && !strings.Contains(strings.ToLower(hosts), "git.example.com") {
			t.Fatal("a line for another host is trusted")
		}
		if knownKeys([]byte(hosts+tail+"@revoked *"+tail), server).holds(key) {
			t.Fatal("a revoked key is trusted")
		}
	})
}

// FuzzAllowedURLs wants an address that passes to stay below the prefix, however often a server decodes it.
func FuzzAllowedURLs(f *testing.F) {
	var prefixes Prefixes
	NewWithT(f).Expect(prefixes.Set("https://*.example.com/teams/{namespace}")).To(Succeed())
	f.Add("https://u@Git.example.com.:443/teams/web/a%20b?c#d")
	f.Add("https://git.example.com/teams/web/%2e%2e/%252e%252e/..;/other")
	f.Fuzz(func(t *testing.T, text string) {
		_ = new(Prefixes).Set(text)
		address, err := ParseURL(text)
		if err != nil || prefixes.For("web").check(address) != nil {
			return
		}
		g := NewWithT(t)
		sent, err := url.Parse(address.String())
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(sent.Scheme + "://" + sent.Host).To(MatchRegexp(`(?i)^https://[^/]*\.example\.com\.?(:|:443)?$`))
		for decoded := sent.EscapedPath(); ; {
			g.Expect(path.Clean(strings.ReplaceAll(decoded, `\`, "/")) + "/").To(HavePrefix("/teams/web/"))
			next, err := url.PathUnescape(decoded)
			if err != nil || next == decoded {
				break
			}
			decoded = next
		}
	})
}

func FuzzGitPack(f *testing.F) {
	f.Add(packOf(plumbing.BlobObject, 1, []byte("x")))
	f.Add(packOf(plumbing.REFDeltaObject, 4, []byte{1, 1, 1, 'x'}))
	f.Fuzz(func(t *testing.T, pack []byte) {
		if files, err := checkout(pack, plumbing.ZeroHash); err == nil {
			t.Fatalf("a commit that no pack can hold has the files %v", files)
		}
	})
}
