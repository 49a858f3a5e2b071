package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mooring.dev/mooring/cmd/mooring/command"
	"mooring.dev/mooring/version"
)

const shellSetup = `
## Completions and kubectl

~~~sh
source <(mooring completion bash)     # or zsh, fish, powershell
~~~

Completions include the names of profiles, clusters, namespaces and contexts, and the revisions that await approval.

To use it as ~kubectl mooring~, with completions, put these two links on your ~PATH~:

~~~sh
ln -s mooring kubectl-mooring
ln -s mooring kubectl_complete-mooring
~~~
`

func cliPage() string {
	var page strings.Builder
	root := command.NewRoot()
	fmt.Fprintf(&page, notice+"# CLI reference\n\n%s\n\n| Command | Purpose |\n|---|---|\n", "cmd/mooring/command", prose(root.Long))
	groups := root.Groups()
	rank := func(cmd *cobra.Command) int {
		at := slices.IndexFunc(groups, func(group *cobra.Group) bool { return group.ID == cmd.GroupID })
		return cmp.Or(at+1, len(groups)+1)
	}
	commands := slices.SortedStableFunc(slices.Values(root.Commands()), func(a, b *cobra.Command) int { return rank(a) - rank(b) })
	for _, cmd := range commands {
		fmt.Fprintf(&page, "| %s | %s |\n", link(cmd.CommandPath()), cell(cmd.Short))
	}
	page.WriteString(strings.ReplaceAll(shellSetup, "~", "`"))
	for _, cmd := range commands {
		writeCommand(&page, cmd, "##")
	}
	page.WriteString("\n## Connection flags\n\nEvery command takes these, as kubectl does.\n")
	writeFlags(&page, root.PersistentFlags())
	return page.String()
}

func writeCommand(page *strings.Builder, cmd *cobra.Command, level string) {
	fmt.Fprintf(page, "\n%s %s\n", level, cmd.CommandPath())
	if !cmd.HasSubCommands() {
		fmt.Fprintf(page, "\n`%s %s`\n", cmd.Parent().CommandPath(), cmd.Use)
	}
	for paragraph := range strings.SplitSeq(cmp.Or(cmd.Long, cmd.Short+"."), "\n\n") {
		// Indented lines are laid out by hand.
		if strings.HasPrefix(paragraph, " ") || strings.Contains(paragraph, "\n ") {
			fmt.Fprintf(page, "\n```\n%s\n```\n", paragraph)
		} else {
			fmt.Fprintf(page, "\n%s\n", prose(paragraph))
		}
	}
	if cmd.Example != "" {
		fmt.Fprintf(page, "\n```sh%s\n```\n", strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n"))
	}
	writeFlags(page, cmd.LocalFlags())
	for _, sub := range cmd.Commands() {
		writeCommand(page, sub, level+"#")
	}
}

func writeFlags(page *strings.Builder, flags *pflag.FlagSet) {
	if !flags.HasAvailableFlags() {
		return
	}
	page.WriteString("\n| Flag | Default | Meaning |\n|---|---|---|\n")
	flags.VisitAll(func(flag *pflag.Flag) {
		name, preset := "`--"+flag.Name+"`", "`"+flag.DefValue+"`"
		if flag.Shorthand != "" {
			name = "`-" + flag.Shorthand + "`, " + name
		}
		switch flag.DefValue {
		case "", "false", "0", "0s", "[]":
			preset = ""
		case version.String():
			preset = "The CLI's version"
		}
		if !flag.Hidden {
			fmt.Fprintf(page, "| %s | %s | %s |\n", name, preset, cell(flag.Usage))
		}
	})
}
