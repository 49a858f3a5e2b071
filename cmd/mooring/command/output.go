package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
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
	encoded, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	text := escapeInvisible(string(encoded)) + "\n"
	if o.format == outputYAML {
		if encoded, err = yaml.JSONToYAML([]byte(text)); err != nil {
			return err
		}
		text = "---\n" + string(encoded)
	}
	_, err = io.WriteString(out, text)
	return err
}

// escapeInvisible escapes the controls that JSON lets through, and that a terminal or a YAML parser would not.
func escapeInvisible(document string) string {
	var escaped strings.Builder
	escaped.Grow(len(document))
	for _, r := range document {
		if r == '\n' || unicode.IsGraphic(r) || utf16.RuneLen(r) > 1 {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		}
	}
	return escaped.String()
}
