package command

import (
	"errors"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/approve"
)

func newApprove(hub management) *cobra.Command {
	return &cobra.Command{
		Use:   "approve PROFILE [REVISION]",
		Short: "Let a held mass deletion or withdrawal go ahead",
		Long: `Let a held mass deletion or withdrawal go ahead, on every cluster that waits for it.

Without a revision, approve those that the profile's status lists. To look
first, run "mooring status PROFILE". The approval is the annotation
mooring.dev/approve on the profile.`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			var revision string
			if len(args) > 1 {
				revision = args[1]
			}
			switch {
			// An unset shell variable must not approve everything.
			case args[0] == "" || len(args) > 1 && revision == "":
				return errors.New("the profile and the revision cannot be empty")
			case *hub.flags.Namespace != "":
				return errors.New("an approval counts in every namespace, so --namespace cannot narrow it")
			}
			c, err := hub.client()
			if err != nil {
				return err
			}
			return approve.Run(cmd.Context(), c, args[0], revision, cmd.OutOrStdout())
		},
	}
}
