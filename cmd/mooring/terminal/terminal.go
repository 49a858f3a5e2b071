package terminal

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
)

// Safe spells out, as Go escapes, every character that is not plainly visible:
// controls, line breaks and marks that change the direction of text.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range text { // An invalid byte comes as U+FFFD.
		if unicode.IsGraphic(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// Table is aligned columns under a header.
type Table struct {
	rows [][]string
}

// NewTable returns a table with no rows.
func NewTable(header ...string) *Table {
	return &Table{rows: [][]string{header}}
}

// Add appends a row.
func (t *Table) Add(cells ...string) { t.rows = append(t.rows, cells) }

// Empty reports whether no row was added.
func (t *Table) Empty() bool { return len(t.rows) == 1 }

// Write prints the table, with every cell made Safe and a dash in each empty one.
func (t *Table) Write(out io.Writer) error {
	columns := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range t.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = Safe(cell); cell == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	return columns.Flush()
}
