package command

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/register"
)

type registerOptions struct {
	kubeconfig string
	context    string
	request    register.Request
}

func newRegister(hub management) *cobra.Command {
	var o registerOptions
	cmd := &cobra.Command{
		Use:   "register NAME",
		Short: "Register a workload cluster with the hub",
		Long: `Register a workload cluster with the hub.

Your credentials for the workload cluster are used once and never stored. They
create the ServiceAccount mooring-manager in the agent's namespace and bind it
to a ClusterRole. A token of that account goes into a Secret beside a new
WorkloadCluster, and the hub renews it. Deregistering leaves the account.

Run the command again to replace an expired token, add labels or move the
agent: settings and labels that you leave out stay as they are.`,
		Example: `  mooring register east --cluster-kubeconfig east.kubeconfig --label env=production
  mooring register edge --cluster-context edge-admin --placement Hub --namespace fleet`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.request.Name = args[0]
			return o.run(cmd, hub)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.kubeconfig, "cluster-kubeconfig", "", "The workload cluster's kubeconfig file (default: the same as for the management cluster)")
	flags.StringVar(&o.context, "cluster-context", "", "The workload cluster's context in that file (default: its current context)")
	flags.StringToStringVarP(&o.request.Labels, "label", "l", nil, "Labels for profiles to select, as key=value; may be repeated")
	flags.StringVar((*string)(&o.request.Agent.Placement), "placement", "", "Where the drift agent runs: InCluster (for a new cluster, the default) or Hub")
	flags.StringVar(&o.request.Agent.Namespace, "agent-namespace", "", "The agent's namespace in the workload cluster (for a new cluster, mooring-system)")
	flags.StringVar(&o.request.SecretName, "secret-name", "", "The Secret to store the kubeconfig in (default: NAME-kubeconfig)")
	flags.StringVar(&o.request.HubServer, "hub-server", "", "The URL at which the hub reaches the workload cluster (for a new cluster, that of the context)")
	flags.StringVar(&o.request.ClusterRole, "cluster-role", "", "The ClusterRole of the hub's account in the workload cluster (for a new account, cluster-admin)")
	flags.DurationVar(&o.request.TokenLife, "token-duration", 0, "How long each token is valid (for a new cluster, 720h)")
	return cmd
}

func (o *registerOptions) run(cmd *cobra.Command, hub management) error {
	// With neither, the management cluster would register itself by accident.
	if o.kubeconfig == "" && o.context == "" {
		return errors.New("say which cluster to register, with --cluster-kubeconfig or --cluster-context")
	}
	target, err := register.Load(cmp.Or(o.kubeconfig, *hub.flags.KubeConfig), o.context)
	if err != nil {
		return err
	}
	c, err := hub.client()
	if err != nil {
		return err
	}
	if o.request.Namespace, err = hub.namespace(); err != nil {
		return err
	}
	outcome, err := register.Cluster(cmd.Context(), c, target, o.request)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Cluster %s/%s %s.\n", o.request.Namespace, o.request.Name, outcome)
	return err
}
