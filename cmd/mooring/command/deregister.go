package command

import (
	"time"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/steer"
)

func newDeregister(m management) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "deregister CLUSTER",
		Short: "Take a cluster off the hub, and leave its add-ons running",
		Long: `Delete a WorkloadCluster, and wait while the hub removes the cluster's agent.
Then delete the kubeconfig's Secret, if "mooring register" made it.

The add-ons and their records stay, so registering the cluster again adopts
them without a write. To remove the add-ons too, first make the profiles stop
selecting the cluster. The account that "mooring register" made there stays
too, and its token runs out.`,
		Example:           `  mooring deregister fleet/east`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: byPosition(m.completeClusters),
		RunE: m.withHub(func(cmd *cobra.Command, hub find.Hub, args []string) error {
			return steer.Deregister(cmd.Context(), hub, args[0], timeout, cmd.OutOrStdout())
		}),
	}
	addTimeoutFlag(cmd, &timeout, 2*time.Minute, "How long to wait for the hub; 0 for not at all")
	return cmd
}
