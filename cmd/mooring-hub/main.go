// Command mooring-hub delivers add-ons from a management cluster, and repairs their drift.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"mooring.dev/mooring/hub"
	"mooring.dev/mooring/verbosity"
	"mooring.dev/mooring/version"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "mooring-hub:", err)
		os.Exit(1)
	}
}

func run() error {
	var options hub.Options
	options.Bind(flag.CommandLine)
	flag.Parse()
	paceCollector()

	var dial verbosity.Dial
	log := dial.Logger(os.Stderr)
	klog.SetLogger(log)
	ctrllog.SetLogger(log)

	management, err := config.GetConfig()
	if err != nil {
		return err
	}
	log.Info("Starting", "version", version.String())
	return hub.Run(logr.NewContext(signals.SetupSignalHandler(), log), management, options, &dial)
}
