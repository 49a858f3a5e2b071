package terminal

import (
	"io"
	"strings"
	"unicode/utf8"
)

const columnGap = 3

// Table is aligned columns under a header.
type Table struct {
	header []string
	rows   [][]string
	tints  map[string]func(cell string) Colour
	// widths is set once the header is written.
	widths []int
}

// NewTable returns a table with no rows.
func NewTable(header ...string) *Table {
	return &Table{header: header, tints: map[string]func(string) Colour{}}
}

// Tint colours the cells under a heading by what they say.
func (t *Table) Tint(heading string, colour func(cell string) Colour) *Table {
	t.tints[heading] = colour
	return t
}

// Add appends a row. Cells beyond the header are dropped, so that one row serves a narrow and a wide table.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(t.header))
	for i := range row {
		if row[i] = "-"; i < len(cells) && cells[i] != "" {
			row[i] = Safe(cells[i])
		}
	}
	t.rows = append(t.rows, row)
}

// Empty reports whether no row waits to be written.
func (t *Table) Empty() bool { return len(t.rows) == 0 }

// Write prints the table, with every cell made Safe and a dash in each empty one.
func (t *Table) Write(out io.Writer) error {
	_, err := io.WriteString(out, t.Flush(PaletteFor(out)))
	return err
}

// Flush returns the lines that no earlier call has. Later rows line up with earlier ones where they fit.
func (t *Table) Flush(palette Palette) string {
	rows := t.rows
	if t.rows = nil; t.widths == nil {
		rows, t.widths = append([][]string{t.header}, rows...), make([]int, len(t.header))
	}
	for _, row := range rows {
		for i, cell := range row {
			t.widths[i] = max(t.widths[i], utf8.RuneCountInString(cell))
		}
	}
	var text strings.Builder
	for _, row := range rows {
		for i, cell := range row {
			if tint := t.tints[t.header[i]]; tint != nil {
				text.WriteString(palette.Paint(tint(cell), cell))
			} else {
				text.WriteString(cell)
			}
			if i < len(row)-1 {
				text.WriteString(strings.Repeat(" ", t.widths[i]-utf8.RuneCountInString(cell)+columnGap))
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}
