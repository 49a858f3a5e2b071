package terminal

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Colour is a way to set text off. The zero Colour leaves it plain.
type Colour string

// The colours, as ANSI numbers them.
const (
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// Palette colours text for one output. The zero Palette colours nothing.
type Palette struct {
	enabled bool
}

// PaletteFor returns a Palette that colours only on a terminal, and only if NO_COLOR is unset or empty.
func PaletteFor(out io.Writer) Palette {
	return Palette{enabled: Interactive(out) && os.Getenv("NO_COLOR") == ""}
}

// Paint colours text, which must already be Safe.
func (p Palette) Paint(colour Colour, text string) string {
	if !p.enabled || colour == "" || text == "" {
		return text
	}
	return "\x1b[" + string(colour) + "m" + text + "\x1b[0m"
}

// Interactive reports whether out is a terminal that obeys escape sequences.
func Interactive(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}
