package command

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/status"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

type statusOptions struct {
	output       *outputFlag
	watch, check bool
}

func newStatus(hub management) *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status [PROFILE]",
		Short: "Show the fleet at a glance",
		Long: `Show clusters, profiles, running rollouts, failures grouped by cause, what waits
for approval, and recent drift. With a profile's name, show that profile on
each of its clusters.

Every namespace is shown, unless --namespace picks one or your rights end at
your own. A list of over 20 rows is cut down to those that need attention;
-o wide, json and yaml leave out nothing.

A stage's bar shows its clusters as updated (#), moving (>), failed (!),
skipped (~) and waiting (.).`,
		Example: `  mooring status
  mooring status ingress -w
  mooring status -o json | jq '.causes[].clusters'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: byPosition(hub.completeProfiles),
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd, hub, args) },
	}
	o.output = addOutputFlag(cmd, outputJSON, outputYAML, outputWide)
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "Show it again after each change, until interrupted")
	cmd.Flags().BoolVar(&o.check, "check", false, "Exit with 3 unless everything shown is ready")
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command, hub management, args []string) error {
	if o.watch && o.check {
		return errors.New("--check cannot be combined with --watch; to wait for a profile, use `kubectl wait --for=condition=Ready`")
	}
	fleet, err := hub.readFleet(cmd, args, "")
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if o.watch {
		return o.follow(cmd, hub, fleet)
	}
	report := fleet.Report()
	text, err := o.frame(fleet, report, out)
	if err == nil {
		_, err = io.WriteString(out, text)
	}
	if err == nil && o.check && !report.Ready {
		return exitNotReady
	}
	return err
}

func (o *statusOptions) frame(fleet *status.Fleet, report status.Report, out io.Writer) (string, error) {
	if !o.output.structured() {
		return fleet.Text(report, status.Style{Palette: terminal.PaletteFor(out), Wide: o.output.wide(), Now: time.Now()}), nil
	}
	var document strings.Builder
	err := o.output.encode(&document, report)
	return document.String(), err
}

func (o *statusOptions) follow(cmd *cobra.Command, hub management, first *status.Fleet) error {
	out := cmd.OutOrStdout()
	screen := terminal.Screen{Out: out, Stream: o.output.structured()}
	return hub.watchFleet(cmd, first, func(fleet *status.Fleet, warning string) error {
		text, err := o.frame(fleet, fleet.Report(), out)
		if err != nil {
			return err
		}
		if warning != "" && screen.Redraws() {
			text = warning + "\n\n" + text // A redraw wipes standard error.
		}
		return screen.Show(text)
	})
}

// readFleet reads what a command line asks about: a profile if args has one, and a cluster unless that is empty.
func (m management) readFleet(cmd *cobra.Command, args []string, clusterName string) (*status.Fleet, error) {
	hub, err := m.open()
	if err != nil {
		return nil, err
	}
	ctx, scope := cmd.Context(), status.Scope{Namespace: *m.flags.Namespace}
	if clusterName != "" {
		cluster, err := hub.Cluster(ctx, hub.Locate(ctx, clusterName))
		if err != nil {
			return nil, err
		}
		scope.Namespace, scope.Cluster, hub.Namespace = cluster.Namespace, cluster.Name, cluster.Namespace
	}
	if len(args) > 0 {
		profile, err := hub.Profile(ctx, args[0])
		if err != nil {
			return nil, err
		}
		if scope.Profile = profile.Key; scope.Namespace == "" {
			scope.Namespace = profile.Key.Namespace
		}
	}
	fleet, err := status.Read(ctx, hub, scope)
	if err == nil && fleet.Scope != scope {
		fmt.Fprintf(cmd.ErrOrStderr(), "Showing only the namespace %s, as you may not list the others.\n", fleet.Scope.Namespace)
	}
	return fleet, err
}

// watchFleet says on standard error when the watch breaks and mends. While it is broken, show gets the warning too.
func (m management) watchFleet(cmd *cobra.Command, first *status.Fleet, show func(fleet *status.Fleet, warning string) error) error {
	hub, err := m.openToWatch()
	if err != nil {
		return err
	}
	var warning string
	return status.Watch(cmd.Context(), hub, first, func(fleet *status.Fleet, trouble error) error {
		switch {
		case trouble != nil && warning == "":
			warning = "warning: this may be out of date; trying again: " + terminal.Safe(trouble.Error())
			fmt.Fprintln(cmd.ErrOrStderr(), warning)
		case trouble == nil && warning != "":
			warning = ""
			fmt.Fprintln(cmd.ErrOrStderr(), "Watching again.")
		}
		return show(fleet, warning)
	})
}
