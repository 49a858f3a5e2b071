//go:build browser

package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"mooring.dev/mooring/test/sandbox"
)

const tenantRights = `
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: viewer, namespace: team},
 rules: [{apiGroups: [mooring.dev], resources: ["*"], verbs: [get, list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: viewer, namespace: team},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: viewer}, subjects: [{kind: User, name: tenant}]}
`

// editedKubeconfig returns the management cluster's kubeconfig, with changes to its one context.
func (s seeded) editedKubeconfig(t *testing.T, edit func(*clientcmdapi.Context, *clientcmdapi.AuthInfo)) []byte {
	g := NewWithT(t)
	config, err := clientcmd.Load(s.Management.Kubeconfig(sandbox.AdminUser))
	g.Expect(err).NotTo(HaveOccurred())
	edit(config.Contexts[s.Management.Name], config.AuthInfos[s.Management.Name])
	data, err := clientcmd.Write(*config)
	g.Expect(err).NotTo(HaveOccurred())
	return data
}

func saved(t *testing.T, kubeconfig []byte) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	NewWithT(t).Expect(os.WriteFile(path, kubeconfig, 0o600)).To(Succeed())
	return path
}

func (s seeded) testTenant(t *testing.T) {
	g, ctx := NewWithT(t), t.Context()
	s.ownNamespace(t, "team")
	g.Expect(s.Management.Apply(ctx, []byte(tenantRights))).Error().NotTo(HaveOccurred())
	g.Expect(s.create(ctx, newSummary("team", "east", "tenant.cilium"))).To(Succeed())
	kubeconfig := saved(t, s.editedKubeconfig(t, func(context *clientcmdapi.Context, user *clientcmdapi.AuthInfo) {
		context.Namespace, user.Impersonate = "team", "tenant"
	}))

	g.Expect(s.StartDashboard(ctx, kubeconfig, "-n", "fleet")).Error().To(MatchError(ContainSubstring("Name a namespace in which you have")))

	p := s.open(t, s.serve(t, kubeconfig).Address)
	p.sees("#session", "management / team", "Live")
	p.sees("#notice", "You may not list ClusterProfiles")
	p.seesAll(rowNames, ConsistOf("east"))
	p.seesAll(".header .profile small", HaveExactElements("1/1", "1/1 · tenant"))
	p.click(cell("team", "east", "tenant.cilium"))
	p.sees("#detail", "Conditions", "Only the hub's summary is shown", `User "tenant" cannot get resource "secrets"`)

	p.Expect(p.eval(`() => fetch("api/status?summary=fleet/dns--ap-south-4").then((response) => response.json())`)).To(
		And(HaveKey("error"), Not(HaveKey("value"))))
}

func (s seeded) testKubeconfig(t *testing.T) {
	s.ownNamespace(t, "exec")
	witness := filepath.Join(t.TempDir(), "ran")
	kubeconfig := s.editedKubeconfig(t, func(_ *clientcmdapi.Context, user *clientcmdapi.AuthInfo) {
		user.Token, user.Exec = "", &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1beta1", Command: "touch", Args: []string{witness}}
	})
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "exec", Name: "east-kubeconfig"}, Data: map[string][]byte{"value": kubeconfig}}
	NewWithT(t).Expect(s.Management.Client.Create(t.Context(), secret)).To(Succeed())

	p := s.open(t, s.serve(t, s.admin()).Address+"?cluster=exec%2Feast&profile=cilium")
	p.sees("#detail", `it would exec "touch"`)
	p.Expect(witness).NotTo(BeAnExistingFile())
}

func (s seeded) testLostHub(t *testing.T) {
	summary := s.ownNamespace(t, "lost")
	link, err := s.Management.NewProxy()
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	dashboard := s.serve(t, saved(t, s.Management.KubeconfigVia(sandbox.AdminUser, link.Address())), "-n", "lost")
	p := s.open(t, dashboard.Address)
	p.sees(".pulse", "Live")

	link.Freeze()
	p.sees("#notice", "Lost the hub")
	link.Restore()
	p.sees(".pulse", "Live")

	link.Cut()
	p.sees("#notice", "Lost the hub", "may be out of date")
	p.sees(".pulse", "Not live")
	p.screenshot("lost")
	p.Expect(s.Management.Client.Delete(t.Context(), summary)).To(Succeed())
	p.sees(cell("lost", "east", "cilium"), "Ready")
	link.Restore()
	p.seesAll(columnNames, BeEmpty())
	p.sees(".pulse", "Live")

	dashboard.Stop()
	p.Expect(dashboard.Err()).To(MatchError(ContainSubstring("exit status 0")))
	p.sees("#notice", "Lost mooring ui")
}

func (s seeded) testOutsiders(t *testing.T) {
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="%sapi/select">Clusters</a>`, s.address)
	}))
	defer neighbour.Close()

	p := s.open(t, s.address+"api/select")
	p.sees("body", "fleet/ap-south-4")
	p.visit(neighbour.URL)
	p.click("a")
	p.sees("body", "The dashboard answers no other site")

	origin := strings.Join(strings.Split(s.address, "/")[:3], "/")
	p.visit(origin + "/api/select")
	p.sees("body", "Open the whole address")
}
