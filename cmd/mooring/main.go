// Command mooring installs a hub, and shows and steers its fleet.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"mooring.dev/mooring/cmd/mooring/command"
)

const (
	// grace is how long an interrupted command has to end by itself. One that reads standard input never would.
	grace = 3 * time.Second
	// exitInterrupted is what a shell reports for a program that Ctrl-C has ended.
	exitInterrupted = 130
)

func main() {
	log.SetLogger(logr.Discard()) // Or controller-runtime prints a stack trace for having none.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // A second signal ends the program at once.
		time.AfterFunc(grace, func() { os.Exit(exitInterrupted) })
	})
	os.Exit(command.RunAs(ctx, os.Args[0], os.Args[1:], os.Stdout, os.Stderr))
}
