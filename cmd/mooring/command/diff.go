package command

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"mooring.dev/mooring/cmd/mooring/preview"
	"mooring.dev/mooring/cmd/mooring/preview/report"
	"mooring.dev/mooring/fields"
)

// The exit codes of diff, which are kubectl's.
const (
	exitDiffers    = 1
	exitDiffFailed = 2
)

const outputMarkdown = "markdown"

func newDiff(hub management) *cobra.Command {
	var options preview.DiffOptions
	var output *outputFlag
	flags := proposalFlags{Options: &options.Options}
	cmd := &cobra.Command{
		Use:   "diff -f FILE...",
		Short: "Preview what a change would do to the fleet",
		Long: `Preview what a change would do to the fleet, and write nothing.

The files hold ClusterProfiles, Profiles, WorkloadClusters and the sources that
profiles read. Each profile that they concern is rendered as the hub would
render it, and tried on each of its clusters as a server-side dry run.

The exit status is 0 if no cluster would change, 1 if one would, and 2 if
something would fail, a cluster cannot be reached, or the input is wrong.`,
		Example: `  mooring diff -f profile.yaml
  mooring diff -R -f fleet/ -o markdown
  mooring diff --source https://git.example.com/platform/addons=.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Files.Paths = append(options.Files.Paths, args...)
			switch {
			case len(options.Files.Paths)+len(options.Folders) == 0:
				return errors.New("give the change with -f FILE or --source SOURCE=FOLDER")
			case options.Parallel < 1:
				return errors.New("--parallel must be at least 1")
			}
			if err := flags.complete(cmd, hub); err != nil {
				return err
			}
			found, err := preview.Diff(cmd.Context(), options)
			if err != nil {
				return err
			}
			switch err := writeDiff(cmd.OutOrStdout(), found, output); {
			case err != nil:
				return err
			case found.Failed():
				return exitCode(exitDiffFailed)
			case found.Differs():
				return exitCode(exitDiffers)
			}
			return nil
		},
	}
	flags.bind(cmd)
	output = addOutputFlag(cmd, outputWide, outputMarkdown, outputJSON, outputYAML)
	cmd.Flags().IntVar(&options.Parallel, "parallel", 16, "How many clusters to work on at once")
	cmd.Flags().BoolVar(&options.ShowValues, "show-values", false, "Show the values given to charts, unless a Secret went into the chart")
	cmd.Flags().StringVar(&options.Tools, "interactive-managers", fields.DefaultTools, "As the hub's flag of that name")
	return failingWith(exitDiffFailed, cmd)
}

func writeDiff(out io.Writer, found *report.Report, output *outputFlag) error {
	switch {
	case output.structured():
		return output.encode(out, found)
	case output.format == outputMarkdown:
		return found.WriteMarkdown(out)
	}
	return found.WriteText(out, output.wide())
}

// proposalFlags are those that diff and render share.
type proposalFlags struct {
	*preview.Options
	contexts map[string]string
}

func (f *proposalFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.Files.Paths, "filename", "f", nil, "A file or folder of objects that are not applied yet, or - for standard input")
	flags.BoolVarP(&f.Files.Recursive, "recursive", "R", false, "Read the subfolders of those folders too")
	flags.StringArrayVar(&f.Folders, "source", nil, "A folder that stands in for a source: KIND/NAMESPACE/NAME=FOLDER, URL[#REF]=FOLDER or Chart/NAME=FOLDER")
	flags.StringToStringVar(&f.contexts, "via", nil, "Reach a cluster through a context of your kubeconfig rather than with the hub's: CLUSTER=CONTEXT")
	flags.DurationVar(&f.Timeout, "timeout", 5*time.Minute, "How long one cluster may take, downloads included")
	flags.StringSliceVar(&f.AllowedCommands, "allowed-exec-commands", nil, "Commands that the hub's kubeconfigs may run on this machine")
	flags.AddGoFlag(&flag.Flag{Name: "tenant-allowed-urls", Value: &f.Tenancy.AllowedURLs, Usage: "As the hub's flag of that name: the URL `prefixes` that Profiles may fetch from"})
}

// complete adds what the kubeconfig says. Offline, none is read.
func (f *proposalFlags) complete(cmd *cobra.Command, hub management) (err error) {
	if f.Files.Stdin = cmd.InOrStdin(); f.Timeout <= 0 {
		return errors.New("--timeout must be above zero")
	}
	if f.Offline {
		f.Namespace = cmp.Or(*hub.flags.Namespace, metav1.NamespaceDefault)
		return nil
	}
	if f.Hub, err = hub.config(); err != nil {
		return err
	}
	if f.Namespace, err = hub.namespace(); err != nil {
		return err
	}
	f.Routes = map[string]*rest.Config{}
	for cluster, context := range f.contexts {
		kubeconfig, err := hub.flags.ToRawKubeConfigLoader().RawConfig()
		if err == nil {
			f.Routes[cluster], err = clientcmd.NewNonInteractiveClientConfig(kubeconfig, context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
		}
		if err != nil {
			return fmt.Errorf("--via %s: %w", cluster, err)
		}
	}
	return nil
}
