package connect

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	password   = "hunter2"
	goodServer = `server: "https://127.0.0.1:6443"`
	goodUser   = `token: ` + password
	execUser   = `exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Always, `
)

// kubeconfig also has a context that would be refused, and is not the current one.
func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}, {name: b, context: {cluster: b, user: b}}]
clusters: [{name: a, cluster: {%s}}, {name: b, cluster: {server: "https://127.0.0.1:1", certificate-authority: missing.crt}}]
users: [{name: a, user: {%s}}, {name: b, user: {tokenFile: missing.token}}]`, cluster, user)
}

func TestVetRefuses(t *testing.T) {
	for name, c := range map[string]struct{ kubeconfig, complaint string }{
		"a CA file":                   {kubeconfig(goodServer+`, certificate-authority: ca.crt`, goodUser), "certificate-authority names a file"},
		"a certificate file":          {kubeconfig(goodServer, `client-certificate: a.crt, client-key-data: YQ==`), "client-certificate names a file"},
		"a key file":                  {kubeconfig(goodServer, `client-certificate-data: YQ==, client-key: a.key`), "client-key names a file"},
		"a token file":                {kubeconfig(goodServer, `tokenFile: token`), "tokenFile names a file"},
		"an auth provider":            {kubeconfig(goodServer, `auth-provider: {name: oidc, config: {id-token: `+password+`}}`), "auth-provider"},
		"an unlisted command":         {kubeconfig(goodServer, execUser+`command: other, args: [`+password+`]}`), "--allowed-exec-commands"},
		"a listed name at a path":     {kubeconfig(goodServer, execUser+`command: ./listed}`), "--allowed-exec-commands"},
		"a listed command's PATH":     {kubeconfig(goodServer, execUser+`command: listed, env: [{name: PATH, value: `+password+`}]}`), "it sets PATH"},
		"no server":                   {kubeconfig(``, goodUser), "its server"},
		"a password in the server":    {kubeconfig(`server: "https://me:`+password+`@127.0.0.1"`, goodUser), "its server"},
		"a malformed proxy":           {kubeconfig(goodServer+`, proxy-url: "ftp://me:`+password+`@127.0.0.1"`, goodUser), "its proxy-url"},
		"two ways to authenticate":    {kubeconfig(goodServer, goodUser+`, username: me, password: `+password), "incomplete"},
		"text that is no kubeconfig":  {`users: ` + password, "does not parse"},
		"nothing":                     {``, "no usable current context"},
		"a context that leads astray": {`{current-context: a, contexts: [{name: a, context: {cluster: missing}}]}`, "no usable current context"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Vet([]byte(c.kubeconfig), []string{"listed"})
			NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(c.complaint), Not(ContainSubstring(password)))))
		})
	}
}

func TestVetUsesOnlyTheCurrentContext(t *testing.T) {
	g := NewWithT(t)
	config, err := Vet([]byte(kubeconfig(goodServer+`, proxy-url: "socks5://me:pw@127.0.0.1:1080"`, goodUser)), nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(config).To(And(HaveField("Host", "https://127.0.0.1:6443"), HaveField("BearerToken", password), HaveField("Proxy", Not(BeNil()))))
}

func TestVetTakesASoleContextAsCurrent(t *testing.T) {
	NewWithT(t).Expect(Vet([]byte(`{contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {`+goodServer+`}}]}`), nil)).
		To(HaveField("Host", "https://127.0.0.1:6443"))
}

func TestVetNeverLetsAListedCommandPrompt(t *testing.T) {
	user := execUser + `command: listed, env: [{name: AWS_PROFILE, value: a}]}`
	NewWithT(t).Expect(Vet([]byte(kubeconfig(goodServer, user)), []string{"listed"})).
		To(HaveField("ExecProvider.InteractiveMode", clientcmdapi.NeverExecInteractiveMode))
}
