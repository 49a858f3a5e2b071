package command

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/status"
)

type driftOptions struct {
	output  *outputFlag
	watch   bool
	cluster string
	since   time.Duration
}

func newDrift(hub management) *cobra.Command {
	var o driftOptions
	cmd := &cobra.Command{
		Use:   "drift [PROFILE]",
		Short: "List who changed what, and what came of it",
		Long: `List drift, oldest first: the object, its fields, the field manager that changed
them, the time and the outcome. Values are never shown.

The hub keeps the last ten drifts of each profile on each cluster. Kubernetes
records no manager for a deletion, or for an edit that only removes fields.

With -o json or yaml the output is one list or, with --watch, a document for each drift.`,
		Example: `  mooring drift --since 1h
  mooring drift ingress --on fleet/east -w`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: byPosition(hub.completeProfiles),
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd, hub, args) },
	}
	o.output = addOutputFlag(cmd, outputJSON, outputYAML, outputWide)
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "Go on listing drift as it happens, until interrupted")
	cmd.Flags().DurationVar(&o.since, "since", 0, "Only drift that is newer than this, such as 30m")
	// Not --cluster, which is kubectl's flag for an entry of the kubeconfig.
	cmd.Flags().StringVar(&o.cluster, "on", "", "Only drift on this cluster")
	completeFlag(cmd, "on", hub.completeClusters)
	return cmd
}

func (o *driftOptions) run(cmd *cobra.Command, hub management, args []string) error {
	var after time.Time
	switch {
	case o.since < 0:
		return errors.New("--since cannot be negative")
	case o.since > 0:
		after = time.Now().Add(-o.since)
	}
	fleet, err := hub.readFleet(cmd, args, o.cluster)
	if err != nil {
		return err
	}
	out, table := cmd.OutOrStdout(), status.NewDriftTable()
	list := func(drifts []status.Drift) error {
		if status.AddDrifts(table, drifts, o.output.wide()); table.Empty() {
			return nil
		}
		return table.Write(out)
	}
	if !o.watch {
		drifts := fleet.Drifts(after)
		if o.output.structured() {
			return o.output.encode(out, drifts)
		}
		if len(drifts) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "No drift found.")
		}
		return list(drifts)
	}
	var unseen status.Unseen
	return hub.watchFleet(cmd, fleet, func(fleet *status.Fleet, _ string) error {
		drifts := unseen.Of(fleet.Drifts(after))
		if !o.output.structured() {
			return list(drifts)
		}
		for _, drift := range drifts {
			if err := o.output.encode(out, drift); err != nil {
				return err
			}
		}
		return nil
	})
}
