package command

import "github.com/spf13/cobra"

func newRender(_ management) *cobra.Command {
	return &cobra.Command{Use: "render", Short: "Print one cluster's final objects"}
}
