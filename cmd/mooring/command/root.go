package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/find"
)

// defaultTimeout bounds each request unless --request-timeout is given.
const defaultTimeout = 30 * time.Second

// The names under which kubectl looks for a plugin, and for its completions.
const (
	pluginName    = "kubectl-mooring"
	completerName = "kubectl_complete-mooring"
)

// Run carries out a command line and returns the exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return RunAs(ctx, "mooring", args, stdout, stderr)
}

// RunAs is Run for a program that may have been started as kubectl's plugin.
func RunAs(ctx context.Context, program string, args []string, stdout, stderr io.Writer) int {
	root := NewRoot()
	switch strings.TrimSuffix(filepath.Base(program), ".exe") {
	case pluginName:
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl mooring"}
	case completerName:
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	return conclude(cmd, err, stderr)
}

// NewRoot returns the tree of commands.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "mooring",
		Short: "Keep add-ons on a fleet of Kubernetes clusters exactly as declared",
		Long: `Mooring keeps add-ons on a fleet of Kubernetes clusters exactly as declared.

This command talks to the management cluster, which it finds as kubectl does.

A CLUSTER is NAME or NAMESPACE/NAME. A PROFILE is a ClusterProfile's NAME, or a
tenant's Profile as NAMESPACE/NAME; in its own namespace, NAME will do. Where
both kinds have one name, clusterprofile/NAME picks the first.

Exit status is 0 for success and 1 for an error. "why" and "status --check"
exit with 3 if something is not ready. "diff" and "import sveltos" follow
"kubectl diff": 1 for differences or losses, and 2 for an error. A command that
has not ended three seconds after Ctrl-C or SIGTERM exits with 130.

A fleet of over 500 ClusterSummaries is read from the API server's cache, which
may be a moment behind.

Output has colour only on a terminal, and none if NO_COLOR is set.`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	hub := management{genericclioptions.NewConfigFlags(true)}
	hub.flags.CacheDir = nil // Nothing is cached on disk.
	hub.flags.AddFlags(root.PersistentFlags())
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("See", newStatus(hub), newWhy(hub), newDrift(hub), newDiff(hub), newRender(hub), newUI(hub))
	group("Steer", newPause(hub), newResume(hub), newApprove(hub), newRollback(hub), newSuspend(hub), newAbandon(hub))
	group("Set up", newInstall(hub), newRegister(hub), newDeregister(hub), newImport(hub))
	root.AddCommand(newVersion())
	completeFlag(root, "namespace", hub.completeNamespaces)
	completeFlag(root, "context", hub.completeContexts)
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
		return nil, fmt.Errorf("cannot load the kubeconfig: %w", err)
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
	hub, err := m.open()
	return hub.WithWatch, err
}

// open returns a client that also finds profiles and clusters by name.
func (m management) open() (find.Hub, error) { return m.openWith(func(*rest.Config) {}) }

// openToWatch is open for requests that have no end.
func (m management) openToWatch() (find.Hub, error) {
	return m.openWith(func(config *rest.Config) { config.Timeout = 0 })
}

func (m management) openWith(adjust func(*rest.Config)) (hub find.Hub, err error) {
	if hub.Config, err = m.config(); err != nil {
		return hub, err
	}
	adjust(hub.Config)
	if hub.Namespace, err = m.namespace(); err != nil {
		return hub, err
	}
	hub.Narrowed = *m.flags.Namespace != ""

	scheme := runtime.NewScheme()
	if err := errors.Join(appsv1.AddToScheme(scheme), corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return hub, err
	}
	hub.WithWatch, err = client.NewWithWatch(hub.Config, client.Options{Scheme: scheme, FieldOwner: find.FieldManager})
	return hub, err
}

// namespace is that of --namespace, else the context's, else "default".
func (m management) namespace() (string, error) {
	namespace, _, err := m.flags.ToRawKubeConfigLoader().Namespace()
	return namespace, err
}

// withHub returns a command's body that starts by opening the management cluster.
func (m management) withHub(run func(cmd *cobra.Command, hub find.Hub, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		hub, err := m.open()
		if err != nil {
			return err
		}
		return run(cmd, hub, args)
	}
}
