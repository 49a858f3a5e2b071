// Command mooring-agent reports drift and health from inside a workload cluster.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"mooring.dev/mooring/agent"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/verbosity"
	"mooring.dev/mooring/version"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "mooring-agent:", err)
		os.Exit(1)
	}
}

func run() error {
	loading := clientcmd.NewDefaultClientConfigLoadingRules()
	flag.StringVar(&loading.ExplicitPath, "kubeconfig", "", "Path to a kubeconfig. Needed only outside a pod.")
	namespace := flag.String("namespace", v1alpha1.DefaultNamespace, "The namespace of the ResourceSummaries to report on.")
	tools := flag.String("interactive-managers", fields.DefaultTools, "Field managers whose additions count as drift.")
	metricsAddress := flag.String("metrics-bind-address", off, "Where to serve metrics; 0 for nowhere.")
	probeAddress := flag.String("health-probe-bind-address", ":8081", "Where to serve /healthz and /readyz; 0 for nowhere.")
	flag.Parse()

	// The live heap is a few megabytes, so collecting early costs little and keeps the pod small.
	debug.SetGCPercent(50)

	var dial verbosity.Dial
	log := dial.Logger(os.Stderr)
	klog.SetLogger(log)
	ctx, stop := signal.NotifyContext(logr.NewContext(context.Background(), log), os.Interrupt, syscall.SIGTERM)
	defer stop()

	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(loading, nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	config.UserAgent = v1alpha1.AgentName + "/" + version.String()
	settings := agent.Config{Namespace: *namespace, Tools: fields.Tools(*tools)}
	if settings.REST, err = rest.UnversionedRESTClientFor(dynamic.ConfigFor(config)); err != nil {
		return err
	}
	if settings.Dynamic, err = dynamic.NewForConfig(config); err != nil {
		return err
	}
	if settings.Metadata, err = metadata.NewForConfig(config); err != nil {
		return err
	}
	var counts reportCounts
	settings.Reported = counts.add
	if err := serve(ctx, *probeAddress, probes()); err != nil {
		return err
	}
	if err := serve(ctx, *metricsAddress, &counts); err != nil {
		return err
	}

	log.Info("Starting", "version", version.String(), "namespace", *namespace)
	go dial.Follow(ctx, settings.Dynamic, verbosity.Agent)
	agent.New(settings).Run(ctx)
	return nil
}
