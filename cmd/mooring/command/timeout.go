package command

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
)

// timeoutFlag is --timeout.
type timeoutFlag time.Duration

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration, preset time.Duration, usage string) {
	*timeout = preset
	cmd.Flags().Var((*timeoutFlag)(timeout), "timeout", usage)
}

func (t *timeoutFlag) String() string { return time.Duration(*t).String() }

func (t *timeoutFlag) Type() string { return "duration" }

func (t *timeoutFlag) Set(text string) error {
	timeout, err := time.ParseDuration(text)
	if timeout < 0 {
		return errors.New("it cannot be negative")
	}
	*t = timeoutFlag(timeout)
	return err
}
