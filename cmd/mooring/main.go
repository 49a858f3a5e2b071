// Command mooring installs a hub, and shows and steers its fleet.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"mooring.dev/mooring/cmd/mooring/command"
)

func main() {
	log.SetLogger(logr.Discard()) // Or controller-runtime prints a stack trace for having none.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := command.RunAs(ctx, os.Args[0], os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
