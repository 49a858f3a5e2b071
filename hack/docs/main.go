// Command docs writes the reference pages that follow from the code: docs/cli.md
// from the CLI's commands, and docs/api.md from the API types and their CRDs.
// Run it from the repository's root, after the CRDs are generated.
package main

import (
	"fmt"
	"os"
	"strings"
)

const notice = "<!-- Written by `make generate`. Edit %s instead. -->\n\n"

func main() {
	if err := write(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func write() error {
	pages, err := generate(".")
	if err != nil {
		return err
	}
	for name, page := range pages {
		if err := os.WriteFile(name, []byte(page), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// generate returns each page by its path below root.
func generate(root string) (map[string]string, error) {
	api, err := apiPage(root)
	return map[string]string{"docs/cli.md": cliPage(), "docs/api.md": api}, err
}

// cell makes text fit in one cell of a Markdown table.
func cell(text string) string {
	return strings.ReplaceAll(prose(strings.Join(strings.Fields(text), " ")), "|", `\|`)
}

// prose keeps Markdown from reading anything into plain text, code spans aside.
func prose(text string) string {
	pieces := strings.Split(text, "`")
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = strings.NewReplacer("<", `\<`, "*", `\*`).Replace(pieces[i])
	}
	return strings.Join(pieces, "`")
}

func link(heading string) string {
	return "[" + heading + "](#" + strings.ReplaceAll(strings.ToLower(heading), " ", "-") + ")"
}
