package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// samples are repeated measurements of one thing. Times are in milliseconds.
type samples []float64

func (s *samples) addTime(d time.Duration) { *s = append(*s, d.Seconds()*1000) }

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// percentile goes by nearest rank.
func (s samples) percentile(rank float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(rank*float64(len(s))/100))-1]
}

// unit is the format of a figure.
type unit string

const (
	milliseconds unit = "%.1f ms"
	seconds      unit = "%.1f s"
	mebibytes    unit = "%.1f MiB"
	decimal      unit = "%.2f"
	whole        unit = "%.0f"
)

func (u unit) format(value float64) string { return fmt.Sprintf(string(u), value) }

// target is an upper bound on a figure.
type target struct {
	limit    float64
	relative bool
}

func atMost(limit float64) target { return target{limit: limit} }

func timesFloor(ratio float64) target { return target{limit: ratio, relative: true} }

// row is one line of the result.
type row struct {
	name   string
	unit   unit
	figure float64
	// floor is zero where there is none.
	floor   float64
	targets []target
}

func (r row) cells() []string {
	floor, ratio := "-", "-"
	if r.floor > 0 {
		floor, ratio = r.unit.format(r.floor), fmt.Sprintf("%.2fx", r.figure/r.floor)
	}
	cells := []string{r.name, r.unit.format(r.figure), floor, ratio}
	if len(r.targets) == 0 {
		return append(cells, "-", "-")
	}

	var limits []string
	verdict := "met"
	for _, t := range r.targets {
		limit, text := t.limit, r.unit.format(t.limit)
		if t.relative {
			limit, text = t.limit*r.floor, fmt.Sprintf("%gx", t.limit)
		}
		if r.figure > limit {
			verdict = "MISSED"
		}
		limits = append(limits, "<= "+text)
	}
	return append(cells, strings.Join(limits, ", "), verdict)
}

func printTable(out io.Writer, title string, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\n%s\tFIGURE\tFLOOR\tRATIO\tTARGET\tRESULT\n", title)
	for _, r := range rows {
		fmt.Fprintln(table, strings.Join(r.cells(), "\t"))
	}
	fmt.Fprintln(table)
	return table.Flush()
}
