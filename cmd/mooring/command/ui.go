package command

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/terminal"
	"mooring.dev/mooring/cmd/mooring/ui"
)

func newUI(hub management) *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a live, read-only dashboard on loopback",
		Long: `Serve a live, read-only dashboard on loopback, until interrupted.

It shows clusters by profiles, rollouts and drift, as far as your own rights
reach: every namespace if you may read them all, and otherwise your context's.
--namespace picks one.

The address goes to standard output. It holds a token that is new at every
start, and whoever has it on this machine sees what you see.`,
		Example: `  mooring ui
  mooring ui --namespace team-a --port 8080`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := dashboardOptions(cmd.Context(), hub)
			if err != nil {
				return err
			}
			options.Port = port
			return ui.Serve(cmd.Context(), options, func(address string) {
				scope := "every namespace"
				if options.Namespace != "" {
					scope = "the namespace " + options.Namespace
				}
				fmt.Fprintln(cmd.ErrOrStderr(), terminal.Safe(fmt.Sprintf("Showing %s of %s until you press Ctrl-C. Open:", scope, options.Title)))
				fmt.Fprintln(cmd.OutOrStdout(), address)
			})
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "The port on 127.0.0.1; without it, a free one")
	return cmd
}

func dashboardOptions(ctx context.Context, m management) (options ui.Options, err error) {
	hub, err := m.open()
	if err != nil {
		return options, err
	}
	if options.Namespace, err = ui.Scope(ctx, hub, *m.flags.Namespace, hub.Namespace); err != nil {
		return options, err
	}
	kubeconfig, err := m.flags.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return options, err
	}
	options.Title = cmp.Or(*m.flags.APIServer, *m.flags.ClusterName, *m.flags.Context, kubeconfig.CurrentContext, hub.Config.Host)
	options.Hub, err = m.openToWatch()
	return options, err
}
