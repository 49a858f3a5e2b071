package command

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/steer"
)

func newSuspend(cluster management) *cobra.Command {
	var length time.Duration
	var end bool
	cmd := &cobra.Command{
		Use:   "suspend TYPE/NAME (--for DURATION | --end)",
		Short: "Hold off the repair of one object for a while",
		Long: `Hold off the repair of one delivered object, so that you can edit it by hand.
When the time is up, the hub puts it back as declared.

Unlike the other commands, this one talks to the workload cluster: give it the
--context and --namespace that you will give kubectl for the edit. It sets the
annotation mooring.dev/suspend-until with your own rights, and needs no hub.
A new revision that changes the object is still applied.`,
		Example: `  mooring suspend deployment/frontend --for 30m --context east -n web
  mooring suspend deployment/frontend --end --context east -n web`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			var s steer.Suspension
			s.Type, s.Name, _ = strings.Cut(strings.Join(args, "/"), "/")
			switch {
			case s.Type == "" || s.Name == "" || strings.Contains(s.Name, "/"):
				return errors.New("name one object as TYPE/NAME, such as deployment/frontend")
			case end == cmd.Flags().Changed("for"):
				return errors.New("give either --for with a duration, such as 30m, or --end")
			case !end && length < time.Second:
				return errors.New("--for must be at least 1s")
			case !end:
				s.Until = time.Now().Add(length).Round(time.Second)
			}
			config, err := cluster.config()
			if err != nil {
				return err
			}
			if s.Namespace, err = cluster.namespace(); err != nil {
				return err
			}
			return s.Run(cmd.Context(), config, cmd.OutOrStdout())
		},
	}
	cmd.Flags().DurationVar(&length, "for", 0, "How long to hold off repair, such as 30m")
	cmd.Flags().BoolVar(&end, "end", false, "End the suspension now")
	return cmd
}
