package command

import "github.com/spf13/cobra"

func newDiff(_ management) *cobra.Command {
	return &cobra.Command{Use: "diff", Short: "Preview what a change would do to the fleet"}
}
