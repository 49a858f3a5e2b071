package register

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"mooring.dev/mooring/hub/connect"
)

// Kubeconfig returns one context of a kubeconfig, with the files that it names
// inlined, provided that the hub would accept it. An empty path means kubectl's
// usual files, and an empty context the current or only one.
func Kubeconfig(path, context string, allowedCommands []string) ([]byte, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	config, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("cannot load the workload cluster's kubeconfig: %w", err)
	}
	config.CurrentContext = cmp.Or(context, config.CurrentContext)
	if config.CurrentContext == "" && len(config.Contexts) == 1 {
		for only := range config.Contexts {
			config.CurrentContext = only
		}
	}
	if config.CurrentContext == "" {
		return nil, errors.New("the workload cluster's kubeconfig has no current context; name one with --cluster-context")
	}
	if err := selfContain(config); err != nil {
		return nil, fmt.Errorf("cannot use the workload cluster's kubeconfig: %w", err)
	}
	data, err := clientcmd.Write(*config)
	if err != nil {
		return nil, err
	}
	if _, err := connect.Vet(data, allowedCommands); err != nil {
		return nil, fmt.Errorf("the hub would refuse context %q: %w", config.CurrentContext, err)
	}
	return data, nil
}

// selfContain drops the other contexts first, so that their credentials are neither read nor stored.
func selfContain(config *clientcmdapi.Config) error {
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return err
	}
	if err := clientcmdapi.FlattenConfig(config); err != nil {
		return err
	}
	for _, user := range config.AuthInfos {
		if user.TokenFile == "" {
			continue
		}
		token, err := os.ReadFile(user.TokenFile)
		if err != nil {
			return err
		}
		user.Token, user.TokenFile = strings.TrimSpace(string(token)), ""
	}
	return nil
}
