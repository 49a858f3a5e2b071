package command

import "github.com/spf13/cobra"

func newImport(_ management) *cobra.Command {
	return &cobra.Command{Use: "import", Short: "Move in from another tool"}
}
