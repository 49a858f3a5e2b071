package command

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/sveltos"
)

const (
	// exitIncomplete follows an import in which something was lost, refused or left with Sveltos.
	exitIncomplete   = 1
	exitImportFailed = 2
)

type importOptions struct {
	files    []string
	apply    bool
	options  sveltos.Options
	choice   sveltos.Choice
	handover sveltos.Handover
}

func newImport(hub management) *cobra.Command {
	cmd := &cobra.Command{
		Use: "import", Short: "Move in from another tool",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newImportSveltos(hub))
	return cmd
}

func newImportSveltos(hub management) *cobra.Command {
	var o importOptions
	cmd := &cobra.Command{
		Use:   "sveltos [PROFILE...]",
		Short: "Convert Sveltos' clusters and profiles, and take the fleet over in place",
		Long: `Convert Sveltos' clusters and profiles, and take the fleet over in place.

SveltosClusters, ClusterProfiles and Profiles are read from the management
cluster, or from files. The converted objects go to standard output, and
whatever cannot be carried to standard error. To choose profiles, give a
ClusterProfile as NAME and a Profile as NAMESPACE/NAME.

With --apply the plan is shown and carried out: the hub previews each profile,
Sveltos is told to leave the add-ons and lets go, and Mooring adopts them. It
stops before Sveltos is touched if an object would change or a release gain a
revision. After an interruption, run it again.

The exit code is 0 if everything was carried, 1 if something was lost, refused
or left with Sveltos, and 2 after an error.`,
		Example: `  mooring import sveltos -f profiles/ > mooring.yaml
  mooring import sveltos
  mooring import sveltos cert-manager team-a/ingress --apply`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.choice.Profiles = args
			if len(o.files) > 0 {
				return o.convertFiles(cmd)
			}
			return o.importLive(cmd, hub)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.files, "filename", "f", nil, "A file or folder to convert, or - for standard input; may be repeated")
	flags.BoolVar(&o.apply, "apply", false, "Hand over from the Sveltos that runs in the management cluster")
	flags.BoolVar(&o.choice.AcceptLosses, "accept-losses", false, "Hand over objects with findings marked lost; refused ones always stay")
	flags.BoolVar(&o.handover.AcceptChanges, "accept-changes", false, "Hand over although the preview shows that add-ons would change")
	addTimeoutFlag(cmd, &o.handover.Timeout, 5*time.Minute, "How long to wait at each step of the handover")
	flags.StringVar(&o.options.Placement, "placement", "", "Where the clusters' drift agents run: InCluster (the default) or Hub")
	flags.StringVar(&o.options.AgentNamespace, "agent-namespace", "", "The agents' namespace in the workload clusters (default: mooring-system)")
	return failingWith(exitImportFailed, cmd)
}

func (o *importOptions) convertFiles(cmd *cobra.Command) error {
	if o.apply {
		return errors.New("--apply hands over what Sveltos is running, so it reads the management cluster; leave out -f")
	}
	objects, err := sveltos.ReadFiles(o.files, cmd.InOrStdin())
	if err != nil {
		return err
	}
	conversions, err := o.convert(&sveltos.Live{Objects: objects})
	if err != nil {
		return err
	}
	if len(conversions) == 0 {
		return errors.New("the files hold no object of Sveltos")
	}
	sveltos.WriteFindings(cmd.ErrOrStderr(), conversions)
	if err := sveltos.WriteYAML(cmd.OutOrStdout(), conversions); err != nil {
		return err
	}
	return importOutcome(sveltos.Complete(conversions))
}

func (o *importOptions) convert(live *sveltos.Live) ([]*sveltos.Conversion, error) {
	conversions, err := sveltos.Convert(live, o.options)
	if err != nil {
		return nil, err
	}
	return o.choice.Select(conversions, live)
}

func (o *importOptions) importLive(cmd *cobra.Command, hub management) error {
	c, err := hub.client()
	if err != nil {
		return err
	}
	live, err := sveltos.ReadLive(cmd.Context(), c)
	if err != nil {
		return err
	}
	conversions, err := o.convert(live)
	if err != nil {
		return err
	}
	plan := sveltos.NewPlan(live, conversions, o.choice)
	sveltos.WriteFindings(cmd.ErrOrStderr(), conversions)
	plan.Write(cmd.ErrOrStderr())
	if o.apply {
		o.handover.Client, o.handover.Out = c, cmd.OutOrStdout()
		err = o.handover.Run(cmd.Context(), plan)
	} else {
		err = sveltos.WriteYAML(cmd.OutOrStdout(), conversions)
	}
	if err != nil {
		return err
	}
	return importOutcome(plan.Complete() && sveltos.Complete(conversions))
}

// importOutcome gives an import that is not complete its exit code.
func importOutcome(complete bool) error {
	if complete {
		return nil
	}
	return exitCode(exitIncomplete)
}
