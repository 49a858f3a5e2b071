package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"mooring.dev/mooring/api/v1alpha1"
)

// The users of every cluster, as audit logs name them.
const (
	// AdminUser is the test or the person. It is in system:masters.
	AdminUser = "admin"
	// HubUser is the hub. All its rights come from the ClusterRoleBinding HubBinding.
	HubUser = "hub"
	// StandInUser is the sandbox itself, acting for the kubelet and the controller-manager.
	StandInUser = "sandbox"
)

// HubBinding names the ClusterRoleBinding that makes HubUser a cluster-admin.
// A test of narrower rights can replace it.
const HubBinding = "sandbox-hub"

// AgentUser returns the user name of the agent that runs in a namespace.
func AgentUser(namespace string) string {
	return "system:serviceaccount:" + namespace + ":" + v1alpha1.AgentName
}

// servingCert is the certificate for 127.0.0.1 that all API servers share.
type servingCert struct {
	pem               []byte // The certificate and its authority.
	certFile, keyFile string
}

func newServingCert(dir string) (servingCert, error) {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	if err != nil {
		return servingCert{}, err
	}
	s := servingCert{pem: certPEM, certFile: filepath.Join(dir, "serving.crt"), keyFile: filepath.Join(dir, "serving.key")}
	return s, errors.Join(os.WriteFile(s.certFile, certPEM, 0o600), os.WriteFile(s.keyFile, keyPEM, 0o600))
}

// writeCredentials makes this cluster's own tokens and signing key, so that no other cluster accepts them.
func (c *Cluster) writeCredentials() error {
	c.tokens = map[string]string{}
	var table strings.Builder
	for user, group := range map[string]string{AdminUser: "system:masters", StandInUser: "system:masters", HubUser: "hubs"} {
		c.tokens[user] = rand.Text()
		fmt.Fprintf(&table, "%s,%s,%s,%s\n", c.tokens[user], user, user, group)
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(c.path(tokenFile), []byte(table.String()), 0o600),
		os.WriteFile(c.path(signingKeyFile), signingKey, 0o600),
		os.WriteFile(c.KubeconfigFile(AdminUser), c.Kubeconfig(AdminUser), 0o600),
		os.WriteFile(c.KubeconfigFile(HubUser), c.Kubeconfig(HubUser), 0o600),
	)
}

// Config returns a new client configuration for a user, with no rate limit.
func (c *Cluster) Config(user string) *rest.Config {
	return &rest.Config{
		Host:            "https://" + c.Address(),
		BearerToken:     c.tokens[user],
		TLSClientConfig: rest.TLSClientConfig{CAData: c.sandbox.serving.pem},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// Kubeconfig returns a self-contained kubeconfig for AdminUser or HubUser.
func (c *Cluster) Kubeconfig(user string) []byte {
	return c.KubeconfigVia(user, c.Address())
}

// KubeconfigVia is Kubeconfig for reaching the cluster at another address, such as a proxy's.
func (c *Cluster) KubeconfigVia(user, address string) []byte {
	return c.kubeconfig(address, c.tokens[user], "")
}

// KubeconfigFile returns the path of a file that holds Kubeconfig(user).
func (c *Cluster) KubeconfigFile(user string) string {
	return c.path(user + ".kubeconfig")
}

func (c *Cluster) kubeconfig(address, token, namespace string) []byte {
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			c.Name: {Server: "https://" + address, CertificateAuthorityData: c.sandbox.serving.pem},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{c.Name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{c.Name: {Cluster: c.Name, AuthInfo: c.Name, Namespace: namespace}},
		CurrentContext: c.Name,
	})
	if err != nil {
		panic(err) // Plain strings and bytes always encode.
	}
	return data
}
