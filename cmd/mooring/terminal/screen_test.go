package terminal

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestColourLeavesColumnsInLine(t *testing.T) {
	table := NewTable("A", "B").Tint("A", func(cell string) Colour { return map[string]Colour{"bad": Red}[cell] })
	table.Add("bad", "x")
	NewWithT(t).Expect(table.Flush(Palette{enabled: true})).To(Equal("A     B\n\x1b[31mbad\x1b[0m   x\n"))
}

func TestAPipeGetsEachNewFrameAndNoEscapes(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	screen := Screen{Out: &out}
	for _, frame := range []string{"a\n", "a\n", PaletteFor(&out).Paint(Red, "b") + "\n"} {
		g.Expect(screen.Show(frame)).To(Succeed())
	}
	g.Expect(out.String()).To(Equal("a\n---\nb\n"))
}

func TestATallFrameKeepsItsTop(t *testing.T) {
	g := NewWithT(t)
	g.Expect(fit("a\nb\nc\nd\n", 5)).To(Equal("a\nb\nc\nd\n"))
	g.Expect(fit("a\nb\nc\nd\n", 4)).To(Equal("a\nb\n... and 2 more lines\n"))
}

func TestWord(t *testing.T) {
	for text, want := range map[string]string{"fleet/east-1": "fleet/east-1", "a b": "'a b'", "a$(b)c": "'a$(b)c'", "it's": `'it'\''s'`, "": "''"} {
		NewWithT(t).Expect(Word(text)).To(Equal(want))
	}
}
