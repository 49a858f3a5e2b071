package command

import (
	"time"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/steer"
)

func newRollback(m management) *cobra.Command {
	var rollback steer.Rollback
	cmd := &cobra.Command{
		Use:   "rollback PROFILE",
		Short: "Return a profile's clusters to their last healthy render",
		Long: `Take back a profile's latest change. Each cluster concerned returns to its last
healthy render, Helm releases included, and holds the bad revision back until
the input changes.

The order is the annotation mooring.dev/rollback, and names one change: if the
input changes before the hub takes it, nothing is rolled back. The command waits
until the hub has taken the order, not until the clusters are healthy.`,
		Example: `  mooring rollback ingress
  mooring rollback ingress --undo`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: byPosition(m.completeProfiles),
		RunE: m.withHub(func(cmd *cobra.Command, hub find.Hub, args []string) error {
			rollback.Profile = args[0]
			return rollback.Run(cmd.Context(), hub, cmd.OutOrStdout())
		}),
	}
	cmd.Flags().BoolVar(&rollback.Undo, "undo", false, "Release the revision that was rolled back, so that it rolls out again")
	addTimeoutFlag(cmd, &rollback.Timeout, time.Minute, "How long to wait for the hub; 0 for not at all")
	return cmd
}
