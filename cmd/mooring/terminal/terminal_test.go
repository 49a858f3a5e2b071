package terminal_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/cmd/mooring/terminal"
)

func TestSafe(t *testing.T) {
	for _, c := range []struct{ reason, text, want string }{
		{"ordinary text is kept", `café "東京" it's \d`, `café "東京" it's \d`},
		{"escape sequences are shown, not obeyed", "\x1b[2Jgone", `\x1b[2Jgone`},
		{"a line cannot be forged or overwritten", "a\nb\rc\td", `a\nb\rc\td`},
		{"eight-bit controls count too", "\u009b31m\x7f", `\u009b31m\x7f`},
		{"text cannot be reversed", "\u202eevil", `\u202eevil`},
		{"invalid bytes do not get through", "\x9b31m", "\ufffd31m"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			NewWithT(t).Expect(terminal.Safe(c.text)).To(Equal(c.want))
		})
	}
}

func TestTableKeepsItsShapeWhateverTheCellsHold(t *testing.T) {
	g := NewWithT(t)
	table := terminal.NewTable("NAME", "NOTE")
	table.Add("a\tb", "")
	var out strings.Builder
	g.Expect(table.Write(&out)).To(Succeed())
	g.Expect(out.String()).To(Equal("NAME   NOTE\n" + `a\tb   -` + "\n"))
}
