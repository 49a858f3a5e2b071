package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// defaultTimeout bounds each request unless --request-timeout is given.
const defaultTimeout = 30 * time.Second

// Run carries out a command line and returns the exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	return conclude(cmd, err, stderr)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "mooring",
		Short: "Keep add-ons on a fleet of Kubernetes clusters exactly as declared",
		Long: `Mooring keeps add-ons on a fleet of Kubernetes clusters exactly as declared.

This command talks to the management cluster, which it finds as kubectl does.`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	hub := management{genericclioptions.NewConfigFlags(true)}
	hub.flags.CacheDir = nil // Nothing is cached on disk.
	hub.flags.AddFlags(root.PersistentFlags())
	root.AddCommand(newApprove(hub), newInstall(hub), newRegister(hub), newStatus(hub), newVersion(),
		newDiff(hub), newRender(hub), newUI(hub), newImport(hub))
	return root
}

// management is the management cluster, as kubectl's flags describe it.
type management struct {
	flags *genericclioptions.ConfigFlags
}

// config returns a configuration of the caller's own. Its Timeout would also end a watch: set it to zero for those.
func (m management) config() (*rest.Config, error) {
	config, err := m.flags.ToRESTConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot load the management cluster's kubeconfig: %w", err)
	}
	config = rest.CopyConfig(config)
	if config.Timeout == 0 {
		config.Timeout = defaultTimeout
	}
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	return config, nil
}

func (m management) client() (client.Client, error) {
	config, err := m.config()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(appsv1.AddToScheme(scheme), corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme, FieldOwner: "mooring-cli"})
}

// namespace is that of --namespace, else the context's, else "default".
func (m management) namespace() (string, error) {
	namespace, _, err := m.flags.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}
