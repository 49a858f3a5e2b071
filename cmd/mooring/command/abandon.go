package command

import (
	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/steer"
)

func newAbandon(m management) *cobra.Command {
	return withKinds(&cobra.Command{
		Use:   "abandon",
		Short: "Give up a withdrawal or deregistration that is stuck",
		Long: `Give up a withdrawal or deregistration that is stuck, and leave what remains in
the cluster. This sets the annotation mooring.dev/abandon, and refuses anything
that is not already going away.`,
		Example: `  mooring abandon profile shop fleet/north
  mooring abandon cluster fleet/north`,
	}, &cobra.Command{
		Use: "profile PROFILE [CLUSTER]", Short: "Give up a profile's withdrawal from one cluster, or from all that it is leaving",
		Args: cobra.RangeArgs(1, 2), ValidArgsFunction: byPosition(m.completeProfiles, m.completeClusters),
		RunE: m.withHub(func(cmd *cobra.Command, hub find.Hub, args []string) error {
			if len(args) == 1 {
				return steer.AbandonProfile(cmd.Context(), hub, args[0], cmd.OutOrStdout())
			}
			return steer.AbandonDelivery(cmd.Context(), hub, args[0], args[1], cmd.OutOrStdout())
		}),
	}, &cobra.Command{
		Use: "cluster CLUSTER", Short: "Give up the removal of a deregistered cluster's agent",
		Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(m.completeClusters),
		RunE: m.withHub(func(cmd *cobra.Command, hub find.Hub, args []string) error {
			return steer.AbandonCluster(cmd.Context(), hub, args[0], cmd.OutOrStdout())
		}),
	})
}
