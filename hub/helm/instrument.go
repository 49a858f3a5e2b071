package helm

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"mooring.dev/mooring/hub/render/template"
)

const (
	// textFunction is what the text that a chart gives to tpl passes through.
	textFunction = "mooringText"
	// maxFrames allows tpl some hundreds of levels. Helm sets no limit, and a full stack ends the process.
	maxFrames = 5000
)

var errTooDeep = errors.New("tpl is nested too deeply; look for a value that refers to itself")

// instrumented returns a copy of a chart whose templates stop at the limits of template.Guards.
func instrumented(original *chart.Chart) (*chart.Chart, error) {
	copied := *original
	copied.Templates = make([]*common.File, len(original.Templates))
	for i, file := range original.Templates {
		text, err := instrument(string(file.Data))
		if err != nil {
			return nil, fmt.Errorf("%s/%s: %w", original.ChartFullPath(), file.Name, err)
		}
		copied.Templates[i] = &common.File{Name: file.Name, Data: []byte(text)}
	}
	copied.SetDependencies()
	for _, dependency := range original.Dependencies() {
		sub, err := instrumented(dependency)
		if err != nil {
			return nil, err
		}
		copied.AddDependency(sub)
	}
	return &copied, nil
}

func instrument(text string) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	text, err := template.Instrument(text)
	if err != nil || !strings.Contains(text, "tpl") {
		return text, err
	}
	return guardTplCalls(text), nil
}

// guardTplCalls turns each `tpl text` into `tpl (mooringText text)`, as Helm's tpl itself cannot be wrapped.
func guardTplCalls(text string) string {
	file, trees := parse.New(""), map[string]*parse.Tree{}
	file.Mode = parse.SkipFuncCheck
	if _, err := file.Parse(text, "", "", trees); err != nil {
		return text // Helm reports it.
	}
	var starts []int
	for _, tree := range trees {
		eachCommand(tree.Root, func(command *parse.CommandNode) {
			if function, named := command.Args[0].(*parse.IdentifierNode); named && function.Ident == "tpl" && len(command.Args) > 1 {
				starts = append(starts, len(text)-len(strings.TrimLeft(text[int(function.Pos)+len("tpl"):], " \t\r\n")))
			}
		})
	}
	type insertion struct {
		at   int
		text string
	}
	var insertions []insertion
	for _, start := range starts {
		insertions = append(insertions, insertion{start, "(" + textFunction + " "}, insertion{operandEnd(text, start), ")"})
	}
	slices.SortFunc(insertions, func(a, b insertion) int { return a.at - b.at })
	var guarded strings.Builder
	copied := 0
	for _, one := range insertions {
		guarded.WriteString(text[copied:one.at] + one.text)
		copied = one.at
	}
	return guarded.String() + text[copied:]
}

// operandEnd finds the end of an operand in text that parses. The parser gives only beginnings.
func operandEnd(text string, at int) int {
	for depth := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"' || c == '`' || c == '\'':
			literal, _ := strconv.QuotedPrefix(text[at:])
			at += max(len(literal)-1, 0)
		case c == '(':
			depth++
		case depth == 0 && strings.IndexByte(" \t\r\n|)}", c) >= 0:
			return at
		case c == ')':
			depth--
		}
	}
	return at
}

func eachCommand(node parse.Node, visit func(*parse.CommandNode)) {
	var children []parse.Node
	branch := func(b *parse.BranchNode) []parse.Node { return []parse.Node{b.Pipe, b.List, b.ElseList} }
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			children = node.Nodes
		}
	case *parse.PipeNode:
		for i := 0; node != nil && i < len(node.Cmds); i++ {
			visit(node.Cmds[i])
			children = append(children, node.Cmds[i].Args...)
		}
	case *parse.ActionNode:
		children = []parse.Node{node.Pipe}
	case *parse.TemplateNode:
		children = []parse.Node{node.Pipe}
	case *parse.ChainNode:
		children = []parse.Node{node.Node}
	case *parse.IfNode:
		children = branch(&node.BranchNode)
	case *parse.RangeNode:
		children = branch(&node.BranchNode)
	case *parse.WithNode:
		children = branch(&node.BranchNode)
	}
	for _, child := range children {
		eachCommand(child, visit)
	}
}

// withInstrumented adds to secrets the form in which an error of tpl quotes them.
func withInstrumented(secrets []string) []string {
	for _, secret := range secrets {
		if text, err := instrument(secret); err == nil && text != secret {
			secrets = append(secrets, text)
		}
	}
	return secrets
}
