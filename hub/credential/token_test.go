package credential

import (
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"mooring.dev/mooring/api/v1alpha1"
)

func tokenOf(uid string, issued, expires int64) string {
	payload := fmt.Appendf(nil, `{"sub": "system:serviceaccount:ns:hub", "iat": %d, "exp": %d, "kubernetes.io": {"serviceaccount": {"uid": %q}}}`, issued, expires, uid)
	return "header." + base64.RawURLEncoding.EncodeToString(payload) + ".signature"
}

func kubeconfigOf(t *testing.T, server, token string) string {
	text, err := ForToken(&clientcmdapi.Cluster{Server: server}, token)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return string(text)
}

func TestATokenIsDueAtTheIntervalOrAtHalfItsLife(t *testing.T) {
	g := NewWithT(t)
	hourly := &v1alpha1.TokenRenewal{RenewTokenRequestInterval: metav1.Duration{Duration: time.Hour}}
	g.Expect(claimsOf(tokenOf("a", 1000, 100000)).due(hourly)).To(Equal(time.Unix(4600, 0)))
	g.Expect(claimsOf(tokenOf("a", 1000, 1600)).due(hourly)).To(Equal(time.Unix(1300, 0)))
	g.Expect(claimsOf(tokenOf("a", 0, 0)).due(hourly)).To(BeZero())
	g.Expect(claimsOf("opaque").due(hourly)).To(BeZero())
	hourly.SAName = "other"
	g.Expect(claimsOf(tokenOf("a", 1000, 100000)).due(hourly)).To(BeZero())
}

func TestOnlyANewTokenOfTheSameAccountAndServerKeepsTheConnection(t *testing.T) {
	g := NewWithT(t)
	const east, west = "https://east.invalid", "https://west.invalid"
	first, second, third := tokenOf("a", 1, 2), tokenOf("a", 3, 4), tokenOf("a", 5, 6)
	keeper := NewKeeper(Config{})
	dialled := keeper.Follow(kubeconfigOf(t, east, first))

	g.Expect(keeper.Follow(kubeconfigOf(t, east, second))).To(Equal(dialled))
	g.Expect(keeper.Token(first)).To(Equal(second))
	g.Expect(keeper.Replaced()).To(Receive())

	for _, other := range []string{kubeconfigOf(t, west, third), kubeconfigOf(t, west, tokenOf("recreated", 7, 8))} {
		g.Expect(keeper.Follow(other)).To(Equal(other))
		g.Expect(keeper.Token(first)).To(Equal(first), "the old server gets no token of the new one")
	}
}

func TestTheOriginalCountsAgainOnceTheRenewedTokenHasExpired(t *testing.T) {
	g := NewWithT(t)
	renewed := kubeconfigOf(t, "https://east.invalid", tokenOf("a", 100, 200))
	secret := Secret{
		Ref: v1alpha1.KubeconfigRef{Key: "value"}, Renewal: &v1alpha1.TokenRenewal{KubeconfigKeyName: "next"},
		Data: map[string][]byte{"value": []byte("original"), "next": []byte(renewed)},
	}
	secret.Data["next.from"] = []byte(secret.origin())
	g.Expect(secret.Kubeconfig(time.Unix(199, 0))).To(Equal(renewed))
	g.Expect(secret.Kubeconfig(time.Unix(200, 0))).To(Equal("original"))
}
