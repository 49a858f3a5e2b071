package connect

import (
	"errors"
	"fmt"
	"net/url"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// CurrentContext returns a kubeconfig's current or only context, without the others. It opens no file.
func CurrentContext(kubeconfig []byte) (*clientcmdapi.Config, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		// The parser's error may quote the credentials.
		return nil, errors.New("it does not parse as a kubeconfig")
	}
	if config.CurrentContext == "" && len(config.Contexts) == 1 {
		for name := range config.Contexts {
			config.CurrentContext = name
		}
	}
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return nil, fmt.Errorf("it has no usable current context: %w", err)
	}
	return config, nil
}

// Vet turns a kubeconfig's current context into a client configuration,
// unless it would make the hub run a command or read a file.
func Vet(kubeconfig []byte, allowedCommands []string) (*rest.Config, error) {
	// Before anything else, as building a client opens the files that any entry names.
	config, err := CurrentContext(kubeconfig)
	if err != nil {
		return nil, err
	}
	for _, cluster := range config.Clusters {
		if err := vetCluster(cluster); err != nil {
			return nil, err
		}
	}
	for _, user := range config.AuthInfos {
		if err := vetUser(user, allowedCommands); err != nil {
			return nil, err
		}
	}
	client, err := clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("it is incomplete: %w", err)
	}
	return client, nil
}

// vetCluster checks the addresses itself, since client-go's errors quote them, passwords included.
func vetCluster(cluster *clientcmdapi.Cluster) error {
	if cluster.CertificateAuthority != "" {
		return fileError("certificate-authority")
	}
	if server, ok := parseAddress(cluster.Server, "https", "http"); !ok || server.User != nil {
		return errors.New("its server is not of the form https://host:port")
	}
	if _, ok := parseAddress(cluster.ProxyURL, "https", "http", "socks5"); !ok && cluster.ProxyURL != "" {
		return errors.New("its proxy-url is not an http, https or socks5 URL")
	}
	return nil
}

func parseAddress(address string, schemes ...string) (*url.URL, bool) {
	parsed, err := url.Parse(address)
	return parsed, err == nil && parsed.Host != "" && slices.Contains(schemes, parsed.Scheme)
}

func vetUser(user *clientcmdapi.AuthInfo, allowedCommands []string) error {
	switch {
	case user.ClientCertificate != "":
		return fileError("client-certificate")
	case user.ClientKey != "":
		return fileError("client-key")
	case user.TokenFile != "":
		return fileError("tokenFile")
	case user.AuthProvider != nil:
		return errors.New("it uses an auth-provider; use a token or a client certificate")
	case user.Exec == nil:
		return nil
	case !slices.Contains(allowedCommands, user.Exec.Command):
		return fmt.Errorf("it would exec %q; use a token or a client certificate, or list the command in the hub's --allowed-exec-commands",
			user.Exec.Command)
	}
	for _, variable := range user.Exec.Env {
		// Others, such as PATH or LD_PRELOAD, could turn a listed command into any command.
		harmless := []string{"AWS_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_STS_REGIONAL_ENDPOINTS"}
		if !slices.Contains(harmless, variable.Name) {
			return fmt.Errorf("it sets %s for its exec command; set that in the hub's own environment", variable.Name)
		}
	}
	user.Exec.InteractiveMode = clientcmdapi.NeverExecInteractiveMode
	return nil
}

func fileError(field string) error {
	return fmt.Errorf("its %s names a file; embed the content, as `kubectl config view --flatten --minify` does", field)
}
