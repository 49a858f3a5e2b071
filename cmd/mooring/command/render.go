package command

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"helm.sh/helm/v4/pkg/chart/common"

	"mooring.dev/mooring/cmd/mooring/preview"
	"mooring.dev/mooring/cmd/mooring/preview/blank"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

func newRender(hub management) *cobra.Command {
	var options preview.RenderOptions
	var kubeVersion string
	var apiVersions []string
	flags := proposalFlags{Options: &options.Options}
	cmd := &cobra.Command{
		Use:   "render [CLUSTER [PROFILE...]]",
		Short: "Print one cluster's final objects",
		Long: `Print one cluster's final objects as YAML, in the order of applying.

They are rendered from the hub's profiles and sources, with those in the files
taking their place. With --offline the files are all there is, and no API server
is asked. CLUSTER may be left out if there is only one.

The values of Secrets are masked, and objects that a Secret went into are left
out, unless --show-secrets is given.`,
		Example: `  mooring render fleet/paris
  mooring render paris ingress -f ingress.yaml
  mooring render --offline -R -f fleet/ --kube-version 1.34 paris | kubeconform`,
		ValidArgsFunction: byPosition(hub.completeClusters, hub.completeProfiles),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				options.Cluster, options.Profiles = args[0], args[1:]
			}
			switch {
			case options.Offline && (len(options.Files.Paths) == 0 || len(flags.contexts) > 0):
				err = errors.New("--offline needs files (-f), and takes no --via")
			case options.Offline:
				options.Hub, err = blank.Config(cmp.Or(kubeVersion, common.DefaultCapabilities.KubeVersion.Version), apiVersions)
			case kubeVersion != "" || len(apiVersions) > 0:
				err = errors.New("--kube-version and --api-versions need --offline; otherwise the cluster is asked")
			}
			if err = cmp.Or(err, flags.complete(cmd, hub)); err != nil {
				return err
			}
			stream, notes, err := preview.Render(cmd.Context(), options)
			if err != nil {
				return err
			}
			for _, note := range notes {
				fmt.Fprintln(cmd.ErrOrStderr(), "note: "+terminal.Safe(note))
			}
			_, err = cmd.OutOrStdout().Write(stream)
			return err
		},
	}
	flags.bind(cmd)
	cmd.Flags().BoolVar(&options.Offline, "offline", false, "Render from the files alone, for a cluster that holds nothing")
	cmd.Flags().StringVar(&kubeVersion, "kube-version", "", "The Kubernetes version of that cluster; by default the one that this program was built for")
	cmd.Flags().StringSliceVar(&apiVersions, "api-versions", nil, "What it serves beyond the built-in APIs, as group/version or group/version/Kind")
	cmd.Flags().BoolVar(&options.Local, "local", false, "Print what goes to the management cluster on the cluster's behalf instead")
	cmd.Flags().BoolVar(&options.ShowSecrets, "show-secrets", false, "Print secret values, and the objects that hold them")
	return cmd
}
