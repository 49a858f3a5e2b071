package template

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
)

// The functions that are called by what parseWithHooks adds.
const (
	hookPrefix  = "_"
	hookStep    = hookPrefix + "step"
	hookEnter   = hookPrefix + "enter"
	hookLeave   = hookPrefix + "leave"
	hookLoad    = hookPrefix + "load"
	hookMeasure = hookPrefix + "measure"
	hookPrint   = hookPrefix + "print"
)

func hooks(l *limits, d *data) template.FuncMap {
	return template.FuncMap{
		hookStep: func() (string, error) { return "", l.spend(0) },
		hookEnter: func() (string, error) {
			if l.calls++; l.calls > maxDepth {
				return "", errTooDeep
			}
			return "", l.spend(0)
		},
		hookLeave: func() string { l.calls--; return "" },
		hookLoad:  func(from any, path ...string) (string, error) { d.load(from, path...); return "", l.spend(0) },
		hookMeasure: func(value any) (any, error) {
			_, err := measure(value)
			return value, err
		},
		hookPrint: printable,
	}
}

func printable(value any) (any, error) {
	switch value := value.(type) {
	case nil:
		return nil, plainError(`there is no value to print; give one with default`)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), nil // Not 1e+06.
	}
	_, err := measure(value)
	return value, err
}

// checkLength comes before parsing, which recurses for each nested block without a limit.
func checkLength(name, text string) error {
	if len(text) > MaxBytes || strings.Count(text, "{{") > maxActions {
		return fmt.Errorf("%s is over the limit of %d MiB or %d actions", name, MaxBytes>>20, maxActions)
	}
	return nil
}

func parseWithHooks(name, text string, functions template.FuncMap) (*template.Template, error) {
	if err := checkLength(name, text); err != nil {
		return nil, err
	}
	parsed, err := template.New(name).Option("missingkey=error").Funcs(functions).Parse(text)
	if err != nil {
		return nil, err
	}
	for _, defined := range parsed.Templates() {
		if err := addHooks(defined.Root, 0); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return parsed, nil
}

func addHooks(list *parse.ListNode, depth int) error {
	if list == nil {
		return nil
	}
	if depth > maxDepth {
		return errTooDeep
	}
	var nodes []parse.Node
	for _, node := range list.Nodes {
		at := node.Position()
		switch node := node.(type) {
		case *parse.ActionNode:
			prints := len(node.Pipe.Decl) == 0
			nodes = append(append(nodes, prepare(node.Pipe, !prints)...), node)
			if prints {
				node.Pipe.Cmds = append(node.Pipe.Cmds, command(at, hookPrint))
			}
		case *parse.TemplateNode:
			nodes = append(append(nodes, prepare(node.Pipe, true)...), action(at, hookEnter), node, action(at, hookLeave))
		default:
			if branch := branchOf(node); branch != nil {
				for _, body := range []*parse.ListNode{branch.List, branch.ElseList} {
					if err := addHooks(body, depth+1); err != nil {
						return err
					}
				}
				loops := node.Type() == parse.NodeRange
				if loops {
					branch.List.Nodes = slices.Insert(branch.List.Nodes, 0, action(at, hookStep))
				}
				nodes = append(nodes, prepare(branch.Pipe, !loops)...)
			}
			nodes = append(nodes, node)
		}
	}
	list.Nodes = nodes
	return nil
}

func branchOf(node parse.Node) *parse.BranchNode {
	switch node := node.(type) {
	case *parse.IfNode:
		return &node.BranchNode
	case *parse.WithNode:
		return &node.BranchNode
	case *parse.RangeNode:
		return &node.BranchNode
	}
	return nil
}

// prepare returns the actions that load what a pipeline reads. One that only
// passes on the dot or a variable reads nothing: whoever gets it will.
func prepare(pipe *parse.PipeNode, passes bool) (loads []parse.Node) {
	if pipe == nil {
		return nil
	}
	for _, cmd := range pipe.Cmds {
		for i, arg := range cmd.Args {
			from, path := referenceIn(arg)
			if from != nil && (len(path) > 0 || !passes || len(pipe.Cmds) > 1 || len(cmd.Args) > 1) {
				args := []parse.Node{from}
				for _, field := range append(path, keyAfter(cmd, i)...) {
					args = append(args, &parse.StringNode{NodeType: parse.NodeString, Pos: pipe.Pos, Quoted: strconv.Quote(field), Text: field})
				}
				loads = append(loads, action(pipe.Pos, hookLoad, args...))
			}
			if chain, ok := arg.(*parse.ChainNode); ok {
				arg = chain.Node
			}
			if inner, ok := arg.(*parse.PipeNode); ok {
				loads = append(loads, prepare(inner, false)...)
			}
		}
	}
	measureComparisons(pipe)
	return loads
}

// referenceIn splits .a.b or $x.a.b into where it starts and its fields.
func referenceIn(node parse.Node) (from parse.Node, path []string) {
	switch node := node.(type) {
	case *parse.DotNode:
		return node, nil
	case *parse.FieldNode:
		return &parse.DotNode{NodeType: parse.NodeDot, Pos: node.Pos}, slices.Clone(node.Ident)
	case *parse.VariableNode:
		return &parse.VariableNode{NodeType: parse.NodeVariable, Pos: node.Pos, Ident: node.Ident[:1]}, slices.Clone(node.Ident[1:])
	}
	return nil, nil
}

// keyAfter reads `index .a "b"` as .a.b.
func keyAfter(cmd *parse.CommandNode, i int) []string {
	if i == 1 && len(cmd.Args) > 2 && calls(cmd, "index", "get", "hasKey") {
		if key, ok := cmd.Args[2].(*parse.StringNode); ok {
			return []string{key.Text}
		}
	}
	return nil
}

// measureComparisons is needed because eq and ne, which cannot be wrapped, print what they cannot compare.
func measureComparisons(pipe *parse.PipeNode) {
	var cmds []*parse.CommandNode
	for i, cmd := range pipe.Cmds {
		if calls(cmd, "eq", "ne") {
			if i > 0 {
				cmds = append(cmds, command(cmd.Pos, hookMeasure))
			}
			for j, arg := range cmd.Args[1:] {
				cmd.Args[j+1] = pipeline(cmd.Pos, hookMeasure, arg)
			}
		}
		cmds = append(cmds, cmd)
	}
	pipe.Cmds = cmds
}

func calls(cmd *parse.CommandNode, names ...string) bool {
	function, ok := cmd.Args[0].(*parse.IdentifierNode)
	return ok && slices.Contains(names, function.Ident)
}

func command(at parse.Pos, hook string, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: append([]parse.Node{parse.NewIdentifier(hook).SetPos(at)}, args...)}
}

func pipeline(at parse.Pos, hook string, args ...parse.Node) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: at, Cmds: []*parse.CommandNode{command(at, hook, args...)}}
}

func action(at parse.Pos, hook string, args ...parse.Node) parse.Node {
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: at, Pipe: pipeline(at, hook, args...)}
}
