package command

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/register"
)

type registerOptions struct {
	kubeconfig      string
	context         string
	allowedCommands []string
	request         register.Request
}

func newRegister(hub management) *cobra.Command {
	var o registerOptions
	cmd := &cobra.Command{
		Use:   "register NAME",
		Short: "Register a workload cluster with the hub",
		Long: `Register a workload cluster with the hub.

One context of the cluster's kubeconfig, with the files that it names, is
stored in a Secret beside a new WorkloadCluster. Run the command again to
replace the credentials, add labels or move the agent: settings and labels that
you leave out stay as they are.`,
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
	flags.StringSliceVar(&o.allowedCommands, "allowed-exec-commands", nil, "Credential commands to accept: those listed in the hub's flag of the same name")
	return cmd
}

func (o *registerOptions) run(cmd *cobra.Command, hub management) (err error) {
	// With neither, the management cluster would register itself by accident.
	if o.kubeconfig == "" && o.context == "" {
		return errors.New("say which cluster to register, with --cluster-kubeconfig or --cluster-context")
	}
	o.request.Kubeconfig, err = register.Kubeconfig(cmp.Or(o.kubeconfig, *hub.flags.KubeConfig), o.context, o.allowedCommands)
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
	outcome, err := register.Cluster(cmd.Context(), c, o.request)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "Cluster %s/%s %s.\n", o.request.Namespace, o.request.Name, outcome)
	return err
}
