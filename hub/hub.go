// Package hub wires the hub together. The work is done in the packages below it.
package hub

import (
	"context"
	"flag"
	"strings"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/capi"
	"mooring.dev/mooring/hub/controller"
	"mooring.dev/mooring/hub/fleet"
	"mooring.dev/mooring/hub/metrics"
	"mooring.dev/mooring/hub/provision"
	"mooring.dev/mooring/hub/shard"
	"mooring.dev/mooring/hub/source"
	"mooring.dev/mooring/verbosity"
	"mooring.dev/mooring/version"
)

// Options are the hub's settings.
type Options struct {
	MetricsAddress  string
	MetricsSecure   bool
	ProbeAddress    string
	LeaderElect     bool
	Namespace       string
	Role            shard.Role
	AgentPod        v1alpha1.AgentPod
	Tools           string
	AllowedCommands string
	HandoverGrace   time.Duration
	Tenancy         source.Tenancy
	ClusterAPI      capi.Options
}

// Bind defines a flag for each option.
func (o *Options) Bind(flags *flag.FlagSet) {
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", "0", "Where to serve metrics; 0 for nowhere.")
	flags.BoolVar(&o.MetricsSecure, "metrics-secure", true, "Serve metrics over HTTPS, and only to those whom RBAC lets get /metrics.")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "Where to serve /healthz and /readyz; 0 for nowhere.")
	flags.BoolVar(&o.LeaderElect, "leader-elect", false, "Work only while holding the Lease mooring-hub, or a shard's own.")
	flags.StringVar(&o.Namespace, "namespace", v1alpha1.DefaultNamespace, "The namespace of that Lease.")
	o.Role.Bind(flags)
	o.Tenancy.Bind(flags)
	o.ClusterAPI.Bind(flags)
	provision.BindPodFlags(flags, &o.AgentPod)
	flags.StringVar(&o.Tools, "interactive-managers", fields.DefaultTools,
		"Field managers whose additions count as drift, separated by commas. A name may end in *.")
	flags.StringVar(&o.AllowedCommands, "allowed-exec-commands", "", "Commands that a kubeconfig may exec, separated by commas.")
	flags.DurationVar(&o.HandoverGrace, "handover-grace", 5*time.Second,
		"How long an object that a profile has dropped stays, in case another profile takes it.")
}

// Run serves the management cluster until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options, dial *verbosity.Dial) error {
	if err := options.Role.Validate(options.LeaderElect); err != nil {
		return err
	}
	config = rest.CopyConfig(config)
	config.QPS, config.UserAgent = -1, "mooring-hub/"+version.String()
	mgr, err := newManager(ctx, config, options)
	if err != nil {
		return err
	}
	meters, err := metrics.Install(mgr, options.Role)
	if err != nil {
		return err
	}
	definitions, err := provision.LoadDefinitions()
	if err != nil {
		return err
	}
	live, err := dynamic.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	err = controller.Setup(ctx, mgr, controller.Config{
		Role: options.Role, Namespace: options.Namespace, Live: live, Tenancy: options.Tenancy, Meters: meters,
		Fleet: fleet.Config{
			Management: config, AgentPod: options.AgentPod, Tools: fields.Tools(options.Tools), HandoverGrace: options.HandoverGrace,
			AllowedCommands: strings.FieldsFunc(options.AllowedCommands, func(r rune) bool { return r == ',' }),
			Definitions:     definitions,
		},
	})
	if err == nil && options.Role.Coordinates() {
		err = capi.Setup(ctx, mgr, live, options.ClusterAPI)
	}
	if err != nil {
		return err
	}
	go dial.Follow(ctx, live, verbosity.Hub)
	return mgr.Start(ctx)
}
