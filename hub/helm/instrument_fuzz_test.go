package helm

import (
	"strings"
	"testing"
	"text/template/parse"

	. "github.com/onsi/gomega"
)

// tplCalls lists the first operands of tpl.
func tplCalls(text string) (operands []string, err error) {
	file, trees := parse.New(""), map[string]*parse.Tree{}
	file.Mode = parse.SkipFuncCheck
	if _, err := file.Parse(text, "", "", trees); err != nil {
		return nil, err
	}
	for _, tree := range trees {
		eachCommand(tree.Root, func(command *parse.CommandNode) {
			if command.Args[0].String() == "tpl" && len(command.Args) > 1 {
				operands = append(operands, command.Args[1].String())
			}
		})
	}
	return operands, nil
}

func FuzzGuardTplCalls(f *testing.F) {
	f.Add(`{{- tpl (print "{{/* ) \" */}}" (tpl ')' .)).a . | trim -}}`)
	f.Add("{{ if . | tpl\n`a\r\n`}}{{ template \"a\" tpl $.a $ }}{{ end }}")
	f.Fuzz(func(t *testing.T, text string) {
		before, err := tplCalls(text)
		if err != nil {
			return
		}
		guarded := guardTplCalls(text)
		g := NewWithT(t)
		after, err := tplCalls(guarded)
		g.Expect(err).NotTo(HaveOccurred(), guarded)
		g.Expect(after).To(HaveLen(len(before)))
		for _, operand := range after {
			g.Expect(operand).To(HavePrefix(textFunction+" "), guarded)
		}
		g.Expect(strings.Count(guarded, "\n")).To(Equal(strings.Count(text, "\n")))
	})
}
