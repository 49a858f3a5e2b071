package command

import "github.com/spf13/cobra"

func newUI(_ management) *cobra.Command {
	return &cobra.Command{Use: "ui", Short: "Serve a read-only dashboard on loopback"}
}
