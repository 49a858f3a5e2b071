package sandbox

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// UntilInterrupted returns the context for a program that owns a sandbox. The
// usual ways of ending a program cancel it instead, so that Close still runs.
func UntilInterrupted() (context.Context, context.CancelFunc) {
	// Otherwise output piped into a reader that has left, such as head, ends the program on the spot.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}
