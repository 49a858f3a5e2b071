package terminal

import (
	"os"
	"path/filepath"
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

func TestColourIsForATerminalThatWantsIt(t *testing.T) {
	g := NewWithT(t)
	pty, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = pty.Close() })
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = file.Close() })
	paint := func(out *os.File, term, noColour string) string {
		t.Setenv("TERM", term)
		t.Setenv("NO_COLOR", noColour)
		return PaletteFor(out).Paint(Red, "x")
	}
	g.Expect(paint(pty, "xterm", "")).To(Equal("\x1b[31mx\x1b[0m"))
	g.Expect(paint(pty, "xterm", "1")).To(Equal("x"))
	g.Expect(paint(pty, "dumb", "")).To(Equal("x"))
	g.Expect(paint(file, "xterm", "")).To(Equal("x"))
}
