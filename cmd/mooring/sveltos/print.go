package sveltos

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"mooring.dev/mooring/cmd/mooring/terminal"
)

// WriteYAML prints the converted objects.
func WriteYAML(out io.Writer, conversions []*Conversion) error {
	for _, c := range conversions {
		if c.Object == nil {
			continue
		}
		text, err := terminal.YAML(c.Object.Object)
		if err != nil {
			return fmt.Errorf("%s: %w", describe(c.Source), err)
		}
		if _, err := fmt.Fprintf(out, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// WriteFindings prints each finding once, the gravest first, with all the objects that it concerns.
func WriteFindings(out io.Writer, conversions []*Conversion) {
	var findings []Finding
	objects, converted := map[Finding][]string{}, 0
	for _, c := range conversions {
		for _, finding := range c.Findings {
			if objects[finding] == nil {
				findings = append(findings, finding)
			}
			objects[finding] = append(objects[finding], describe(c.Source))
		}
		if c.Object != nil {
			converted++
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return int(b.Severity - a.Severity) })
	for _, finding := range findings {
		word := map[Severity]string{Note: "note", Lost: "lost", Refused: "refused"}[finding.Severity]
		say(out, "%s: %s", word, strings.Join(slices.Compact(objects[finding]), ", "))
		say(out, "  %s", strings.TrimPrefix(finding.Field+": "+finding.Text, ": "))
	}
	say(out, "Converted %d of %d objects.", converted, len(conversions))
}

// Complete reports whether nothing was lost or refused.
func Complete(conversions []*Conversion) bool {
	return !slices.ContainsFunc(conversions, func(c *Conversion) bool { return c.Worst() > Note })
}

// say prints one line, whatever its parts hold.
func say(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, terminal.Safe(fmt.Sprintf(format, args...)))
}
