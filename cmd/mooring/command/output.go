package command

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mooring.dev/mooring/cmd/mooring/terminal"
)

// The values of --output.
const (
	outputJSON = "json"
	outputYAML = "yaml"
	outputWide = "wide"
)

// outputFlag is --output. Unset, it asks for text.
type outputFlag struct {
	format  string
	allowed []string
}

func addOutputFlag(cmd *cobra.Command, allowed ...string) *outputFlag {
	o := &outputFlag{allowed: allowed}
	cmd.Flags().VarP(o, "output", "o", "Output format: "+strings.Join(allowed, ", "))
	completeFlag(cmd, "output", cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return o
}

func (o *outputFlag) String() string { return o.format }

func (o *outputFlag) Type() string { return "format" }

func (o *outputFlag) Set(format string) error {
	if !slices.Contains(o.allowed, format) {
		return errors.New("it must be one of " + strings.Join(o.allowed, ", "))
	}
	o.format = format
	return nil
}

func (o *outputFlag) wide() bool { return o.format == outputWide }

func (o *outputFlag) structured() bool { return o.format == outputJSON || o.format == outputYAML }

// encode writes one document. Several in a row are a stream that jq or yq can read.
func (o *outputFlag) encode(out io.Writer, value any) error {
	marshal, separator := terminal.JSON, ""
	if o.format == outputYAML {
		marshal, separator = terminal.YAML, "---\n"
	}
	text, err := marshal(value)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, separator+text)
	return err
}
