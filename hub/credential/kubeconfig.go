package credential

import (
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"mooring.dev/mooring/hub/connect"
)

type kubeconfig struct {
	text, token string
	claims      claims
	// vetted is nil if the kubeconfig is refused, or runs a command.
	vetted *rest.Config
}

func parse(text string) kubeconfig {
	vetted, err := connect.Vet([]byte(text), nil)
	if err != nil {
		return kubeconfig{text: text}
	}
	return kubeconfig{text: text, token: vetted.BearerToken, claims: claimsOf(vetted.BearerToken), vetted: vetted}
}

// succeeds reports whether the two differ in nothing but their tokens for one account.
func (k kubeconfig) succeeds(earlier kubeconfig) bool {
	return k.claims.sameAccount(earlier.claims) && strings.ReplaceAll(earlier.text, earlier.token, k.token) == k.text
}

// with returns a kubeconfig for the same server that has the token in place of the present credentials.
func (k kubeconfig) with(token string) (kubeconfig, error) {
	if k.claims.Subject == claimsOf(token).Subject && k.token != "" && strings.Contains(k.text, k.token) {
		return parse(strings.ReplaceAll(k.text, k.token, token)), nil
	}
	config, err := connect.CurrentContext([]byte(k.text))
	if err != nil {
		return kubeconfig{}, err
	}
	text, err := ForToken(config.Clusters[config.Contexts[config.CurrentContext].Cluster], token)
	return parse(string(text)), err
}

// ForToken returns a kubeconfig that holds a server and a token, and nothing else.
func ForToken(server *clientcmdapi.Cluster, token string) ([]byte, error) {
	const name = "mooring"
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: server},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}
