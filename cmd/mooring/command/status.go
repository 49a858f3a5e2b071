package command

import (
	"time"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/status"
)

func newStatus(hub management) *cobra.Command {
	return &cobra.Command{
		Use:   "status [PROFILE]",
		Short: "Show clusters, profiles, failures and recent drift",
		Long: `Show clusters, profiles, failures and recent drift.

With a profile's name, show that profile on each of its clusters. Clusters of
every namespace are shown, unless --namespace picks one.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			scope := status.Scope{Namespace: *hub.flags.Namespace}
			if len(args) > 0 {
				scope.Profile = args[0]
			}
			c, err := hub.client()
			if err != nil {
				return err
			}
			fleet, err := status.Read(cmd.Context(), c, scope)
			if err != nil {
				return err
			}
			return fleet.Print(cmd.OutOrStdout(), time.Now())
		},
	}
}
