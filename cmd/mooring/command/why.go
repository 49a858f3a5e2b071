package command

import (
	"io"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/find"
	"mooring.dev/mooring/cmd/mooring/terminal"
	"mooring.dev/mooring/cmd/mooring/why"
)

func newWhy(m management) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why PROFILE CLUSTER",
		Short: "Explain why a profile is not on a cluster, and what to do",
		Long: `Explain how a profile stands on a cluster, and give the next step. The profile
may be not selected, paused, outside its window, behind a dependency or a
stage, rolled back, in conflict, held for approval, or failing.

Exit status is 0 if the present revision is applied and healthy, and 3 if not.`,
		Example:           `  mooring why ingress fleet/east`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: byPosition(m.completeProfiles, m.completeClusters),
	}
	output := addOutputFlag(cmd, outputJSON, outputYAML)
	cmd.RunE = m.withHub(func(cmd *cobra.Command, hub find.Hub, args []string) error {
		facts, err := why.Gather(cmd.Context(), hub, args[0], args[1])
		if err != nil {
			return err
		}
		out, answer := cmd.OutOrStdout(), why.Explain(facts)
		if output.structured() {
			err = output.encode(out, answer)
		} else {
			_, err = io.WriteString(out, answer.Text(terminal.PaletteFor(out)))
		}
		if err == nil && !answer.Ready {
			return exitNotReady
		}
		return err
	})
	return cmd
}
