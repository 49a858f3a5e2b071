package template

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// TplGuard is the function that the text for tpl passes through. The caller adds it to Guards, and has it call Instrument.
const TplGuard = hookPrefix + "tpl"

type insertion struct {
	at   int
	text string
}

// Instrument rewrites one of a chart's templates to call Guards: on each pass of a loop and each call
// of a named template, with whatever it prints, and with the input of those of Helm's own functions
// that need a limit, since they cannot be wrapped. The output and the line numbers stay the same.
// Text that does not parse is returned as it is, for Helm to report.
func Instrument(text string) (string, error) {
	if !IsTemplate(text) {
		return text, nil
	}
	if err := checkLength("the template", text); err != nil {
		return "", err
	}
	file, trees := parse.New(""), map[string]*parse.Tree{}
	file.Mode = parse.SkipFuncCheck | parse.ParseComments
	if _, err := file.Parse(text, "", "", trees); err != nil {
		return text, nil //nolint:nilerr // Helm's message names the chart and file.
	}
	r := &rewriter{text: text}
	for _, tree := range trees {
		// An empty definition does not replace another, so it has to stay empty.
		if tree != file && !parse.IsEmptyTree(tree.Root) {
			r.chargeBody(tree.Root)
		}
		r.visit(tree.Root)
	}
	slices.SortStableFunc(r.insertions, func(a, b insertion) int { return a.at - b.at })
	var rewritten strings.Builder
	copied := 0
	for _, one := range r.insertions {
		rewritten.WriteString(text[copied:one.at])
		rewritten.WriteString(one.text)
		copied = one.at
	}
	return rewritten.String() + text[copied:], nil
}

var addedPattern = regexp.MustCompile(`\{\{` + hookStep + ` \d+( -)?\}\}| \| ` + hookPrint + `\b`)

// Uninstrument takes the commonest of Instrument's additions out of a message that quotes a template.
func Uninstrument(message string) string { return addedPattern.ReplaceAllString(message, "") }

// rewriter collects what to add to a text. Printing its tree instead would lose the line numbers.
type rewriter struct {
	text       string
	insertions []insertion
}

func (r *rewriter) insert(at int, text string) {
	r.insertions = append(r.insertions, insertion{at, text})
}

func (r *rewriter) visit(node parse.Node) {
	switch node := node.(type) {
	case *parse.ListNode:
		for i := 0; node != nil && i < len(node.Nodes); i++ {
			r.visit(node.Nodes[i])
		}
	case *parse.PipeNode:
		for i := 0; node != nil && i < len(node.Cmds); i++ {
			r.guardInput(node.Cmds[i], i > 0)
			for _, arg := range node.Cmds[i].Args {
				r.visit(arg)
			}
		}
	case *parse.ActionNode:
		if r.visit(node.Pipe); len(node.Pipe.Decl) == 0 {
			r.chargePrint(node)
		}
	case *parse.TemplateNode:
		r.visit(node.Pipe)
	case *parse.ChainNode:
		r.visit(node.Node)
	case *parse.IfNode, *parse.WithNode, *parse.RangeNode:
		branch := branchOf(node)
		if node.Type() == parse.NodeRange {
			r.chargeBody(branch.List)
		}
		r.visit(branch.Pipe)
		r.visit(branch.List)
		r.visit(branch.ElseList)
	}
}

func (r *rewriter) chargeBody(body *parse.ListNode) {
	// Only trimmed space, or the opening of a comment, lies between an action and the start of its body.
	end, trim := strings.LastIndex(r.text[:body.Pos], "}}"), ""
	if r.text[end-1] == '-' {
		trim = " -"
	}
	r.insert(end+len("}}"), fmt.Sprintf("{{%s %d%s}}", hookStep, literalBytes(body), trim))
}

const spaces = " \t\r\n"

func (r *rewriter) chargePrint(action *parse.ActionNode) {
	last := action.Pipe.Cmds[len(action.Pipe.Cmds)-1]
	before := r.text[:r.endOf(int(last.Pos), "|}")]
	if trimmed, trims := strings.CutSuffix(before, "-"); trims && len(strings.TrimRight(trimmed, spaces)) < len(trimmed) {
		before = trimmed
	}
	r.insert(len(strings.TrimRight(before, spaces)), " | "+hookPrint)
}

// guardInput turns `f x` into `f (_f x)`, and `x | f` into `x | _f | f`.
func (r *rewriter) guardInput(command *parse.CommandNode, piped bool) {
	function, named := command.Args[0].(*parse.IdentifierNode)
	switch {
	case !named || function.Ident != "tpl" && !among(helmEncoders, function.Ident) && !among(helmParsers, function.Ident):
	case len(command.Args) > 1:
		start := len(r.text) - len(strings.TrimLeft(r.text[int(function.Pos)+len(function.Ident):], spaces))
		r.insert(start, "("+hookPrefix+function.Ident+" ")
		r.insert(r.endOf(start, spaces+"|)}"), ")")
	case piped:
		r.insert(int(function.Pos), hookPrefix+function.Ident+" | ")
	}
}

// endOf finds the first of some characters outside of strings and parentheses. The parser gives only beginnings.
func (r *rewriter) endOf(at int, ends string) int {
	for depth := 0; at < len(r.text); at++ {
		switch c := r.text[at]; {
		case c == '"' || c == '`' || c == '\'':
			literal, _ := strconv.QuotedPrefix(r.text[at:])
			at += max(len(literal)-1, 0)
		case c == '(':
			depth++
		case depth == 0 && strings.IndexByte(ends, c) >= 0:
			return at
		case c == ')':
			depth--
		}
	}
	return at
}

// literalBytes leaves out inner loops, which charge for themselves.
func literalBytes(list *parse.ListNode) (bytes int) {
	if list == nil {
		return 0
	}
	for _, node := range list.Nodes {
		if text, ok := node.(*parse.TextNode); ok {
			bytes += len(text.Text)
		} else if branch := branchOf(node); branch != nil {
			if bytes += literalBytes(branch.ElseList); node.Type() != parse.NodeRange {
				bytes += literalBytes(branch.List)
			}
		}
	}
	return bytes
}
