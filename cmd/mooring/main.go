// Command mooring installs a hub, and shows and steers its fleet.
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
	code := command.RunAs(ctx, os.Args[0], os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
