package command

import (
	"errors"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/approve"
	"mooring.dev/mooring/cmd/mooring/find"
)

func newApprove(m management) *cobra.Command {
	return &cobra.Command{
		Use:   "approve PROFILE [REVISION]",
		Short: "Let a held stage, mass deletion or withdrawal go ahead",
		Long: `Let a rollout enter a stage that requires approval, or a held mass deletion or
withdrawal go ahead, on every cluster that waits for it.

Without a revision, approve all that the profile's status lists. To look
first, run "mooring status PROFILE". The approval is the annotation
mooring.dev/approve on the profile.`,
		Example: `  mooring approve ingress
  mooring approve team-a/shop 57631a303d9e25c5`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: byPosition(m.completeProfiles, m.completeApprovals),
		RunE: m.withHub(func(cmd *cobra.Command, hub find.Hub, args []string) error {
			var revision string
			if len(args) > 1 {
				// An unset shell variable must not approve everything.
				if revision = args[1]; revision == "" {
					return errors.New("the revision cannot be empty")
				}
			}
			return approve.Run(cmd.Context(), hub, args[0], revision, cmd.OutOrStdout())
		}),
	}
}
