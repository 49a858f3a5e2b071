// Command mooring installs a hub, registers clusters with it and shows how the fleet stands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"mooring.dev/mooring/cmd/mooring/command"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := command.Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
