package command

import (
	"errors"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/steer"
)

func newPause(m management) *cobra.Command {
	return withPauseTargets(m, true, &cobra.Command{
		Use:   "pause",
		Short: "Stop every write for a profile or to a cluster",
		Long: `Stop every write for a profile or to a cluster: rollouts, repairs and withdrawals.

This sets spec.paused. To hold off the repair of one object, see "mooring suspend".`,
		Example: `  mooring pause profile ingress
  mooring pause cluster fleet/east fleet/west`,
	})
}

func newResume(m management) *cobra.Command {
	return withPauseTargets(m, false, &cobra.Command{
		Use:     "resume",
		Short:   "Let a paused profile or cluster catch up",
		Example: `  mooring resume profile ingress`,
	})
}

func withPauseTargets(m management, paused bool, parent *cobra.Command) *cobra.Command {
	verb := "Resume"
	if paused {
		verb = "Pause"
	}
	return withKinds(parent, &cobra.Command{
		Use: "profile PROFILE...", Short: verb + " profiles, on all their clusters",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: m.completeProfiles,
		RunE: m.withHub(func(cmd *cobra.Command, hub find.Hub, args []string) error {
			return steer.PauseProfiles(cmd.Context(), hub, args, paused, cmd.OutOrStdout())
		}),
	}, &cobra.Command{
		Use: "cluster CLUSTER...", Short: verb + " clusters, for all their profiles",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: m.completeClusters,
		RunE: m.withHub(func(cmd *cobra.Command, hub find.Hub, args []string) error {
			return steer.PauseClusters(cmd.Context(), hub, args, paused, cmd.OutOrStdout())
		}),
	})
}

// withKinds makes a missing kind an error. Cobra would print help and exit with 0, as if the order had been given.
func withKinds(parent, profile, cluster *cobra.Command) *cobra.Command {
	profile.Aliases, cluster.Aliases = []string{"profiles"}, []string{"clusters"}
	parent.AddCommand(profile, cluster)
	parent.RunE = func(cmd *cobra.Command, _ []string) error {
		return errors.New("say which kind: `" + cmd.CommandPath() + " profile NAME` or `" + cmd.CommandPath() + " cluster NAME`")
	}
	return parent
}
