package command

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/install"
	"mooring.dev/mooring/cmd/mooring/terminal"
	"mooring.dev/mooring/version"
)

func newInstall(hub management) *cobra.Command {
	var request install.Request
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade the hub",
		Long: `Install or upgrade the hub, in the namespace mooring-system.

This applies what the Helm chart does with its default values, and waits for
the hub's pods. For any other setting, use the chart.

No image is published yet: build and push them with "make images".`,
		Example: `  mooring install --registry registry.example.com/platform`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if namespace := *hub.flags.Namespace; namespace != "" && namespace != v1alpha1.DefaultNamespace {
				return errors.New("this command installs into " + v1alpha1.DefaultNamespace + "; for another namespace, use the Helm chart")
			}
			c, err := hub.client()
			if err != nil {
				return err
			}
			request.Progress = func(line string) { fmt.Fprintln(cmd.OutOrStdout(), terminal.Safe(line)) }
			return install.Hub(cmd.Context(), c, request)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Registry, "registry", "", "Where the images mooring-hub and mooring-agent are (default: as installed, else localhost)")
	flags.StringVar(&request.Version, "tag", version.String(), "The tag of both images")
	addTimeoutFlag(cmd, &request.Timeout, 5*time.Minute, "How long to wait for the hub's pods; 0 for not at all")
	return cmd
}
