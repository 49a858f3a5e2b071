package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/version"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print this command's version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "mooring", version.String())
			return err
		},
	}
}
