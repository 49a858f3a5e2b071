package register

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/credential"
)

const requestTimeout = 30 * time.Second

// Target is a workload cluster.
type Target struct {
	// client acts as the user.
	client kubernetes.Interface
	// server is how the user reaches the cluster.
	server *clientcmdapi.Cluster
}

// Load reads one context of a kubeconfig. An empty path means kubectl's usual
// files, and an empty context the current or only one.
func Load(path, context string) (Target, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	config, err := rules.Load()
	if err != nil {
		return Target{}, fmt.Errorf("cannot load the workload cluster's kubeconfig: %w", err)
	}
	config.CurrentContext = cmp.Or(context, config.CurrentContext)
	if config.CurrentContext == "" && len(config.Contexts) == 1 {
		for only := range config.Contexts {
			config.CurrentContext = only
		}
	}
	if config.CurrentContext == "" {
		return Target{}, errors.New("the workload cluster's kubeconfig has no current context; name one with --cluster-context")
	}
	client, err := clientOf(config)
	if err != nil {
		return Target{}, fmt.Errorf("cannot use the workload cluster's kubeconfig: %w", err)
	}
	return Target{client, config.Clusters[config.Contexts[config.CurrentContext].Cluster]}, nil
}

// clientOf leaves the kubeconfig with only its current context, and the files of that inlined.
func clientOf(config *clientcmdapi.Config) (kubernetes.Interface, error) {
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return nil, err
	}
	if err := clientcmdapi.FlattenConfig(config); err != nil {
		return nil, err
	}
	user, err := clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	user.Timeout, user.QPS, user.WarningHandler = requestTimeout, -1, rest.NoWarnings{}
	return kubernetes.NewForConfig(user)
}

// serverFor keeps of the user's way to a cluster what the hub needs, provided that the hub would accept it.
func serverFor(own *clientcmdapi.Cluster, hubServer string) (*clientcmdapi.Cluster, error) {
	server := &clientcmdapi.Cluster{
		Server: cmp.Or(hubServer, own.Server), TLSServerName: own.TLSServerName,
		CertificateAuthorityData: own.CertificateAuthorityData, InsecureSkipTLSVerify: own.InsecureSkipTLSVerify,
	}
	if hubServer == "" {
		if proxy, err := url.Parse(own.ProxyURL); err != nil || proxy.User != nil {
			return nil, errors.New("the kubeconfig's proxy-url holds your credentials; give the hub an address that needs no proxy, with --hub-server")
		}
		server.ProxyURL = own.ProxyURL
	}
	trial, err := credential.ForToken(server, "token")
	if err != nil {
		return nil, err
	}
	if _, err := connect.Vet(trial, nil); err != nil {
		return nil, fmt.Errorf("the hub would refuse the kubeconfig: %w", err)
	}
	return server, nil
}
