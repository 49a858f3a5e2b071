package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template/parse"
)

// stepFunction is the one of Guards that instrumented text calls.
const stepFunction = "mooringStep"

// Instrument rewrites one of a chart's templates so that each pass of a loop,
// and each call of a named template, checks the context of Guards and charges
// its literal text to their budget. The output and the line numbers stay the
// same, but the result runs only with Guards. Text that does not parse is
// returned as it is, for Helm to report.
func Instrument(text string) (string, error) {
	if err := checkLength("the template", text); err != nil {
		return "", err
	}
	file, trees := parse.New(""), map[string]*parse.Tree{}
	file.Mode = parse.SkipFuncCheck | parse.ParseComments
	if _, err := file.Parse(text, "", "", trees); err != nil {
		return text, nil //nolint:nilerr // Helm's message names the chart and file.
	}
	bodies := map[int]*parse.ListNode{}
	for _, tree := range trees {
		// An empty definition does not replace another, so it has to stay empty.
		if tree != file && !parse.IsEmptyTree(tree.Root) {
			bodies[int(tree.Root.Pos)] = tree.Root
		}
		findLoops(tree.Root, bodies)
	}
	var rewritten strings.Builder
	copied := 0
	for _, start := range slices.Sorted(maps.Keys(bodies)) {
		// Only trimmed space, or the opening of a comment, lies between an action and the start of its body.
		end := strings.LastIndex(text[:start], "}}")
		trim := ""
		if text[end-1] == '-' {
			trim = " -"
		}
		end += len("}}")
		fmt.Fprintf(&rewritten, "%s{{%s %d%s}}", text[copied:end], stepFunction, literalBytes(bodies[start]), trim)
		copied = end
	}
	return rewritten.String() + text[copied:], nil
}

func findLoops(list *parse.ListNode, bodies map[int]*parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		if branch := branchOf(node); branch != nil {
			if node.Type() == parse.NodeRange {
				bodies[int(branch.List.Pos)] = branch.List
			}
			findLoops(branch.List, bodies)
			findLoops(branch.ElseList, bodies)
		}
	}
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
