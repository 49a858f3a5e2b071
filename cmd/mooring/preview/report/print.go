package report

import (
	"fmt"
	"io"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

const (
	maxNames = 10
	// maxMarkdown stays under the 65,536 characters of a comment on GitHub.
	maxMarkdown = 60_000
)

// section is a heading and its lines. Both forms of output are made of these.
type section struct {
	title string
	lines []line
}

type line struct {
	depth int
	// sign is one of + - ~ !, or empty.
	sign, text string
}

func (r *Report) sections(wide bool) (all []section) {
	for i := range r.Profiles {
		all = append(all, r.Profiles[i].section(wide))
	}
	if len(r.Unreachable) > 0 {
		s := section{title: "Not reached"}
		for _, outage := range r.Unreachable {
			s.lines = append(s.lines, line{0, "!", names(outage.Clusters, wide)})
			s.addText(1, outage.Reason, false)
		}
		all = append(all, s)
	}
	if len(r.Notes) > 0 {
		s := section{title: "Notes"}
		s.addText(0, strings.Join(r.Notes, "\n"), false)
		all = append(all, s)
	}
	return all
}

func (p *Profile) section(wide bool) section {
	s := section{title: v1alpha1.ObjectKey{Kind: p.Kind, Namespace: p.Namespace, Name: p.Name}.String()}
	if p.New {
		s.title += " (new)"
	}
	list := func(sign, words string, clusters []string) {
		if len(clusters) > 0 {
			s.lines = append(s.lines, line{0, sign, words + names(clusters, wide)})
		}
	}
	list("+", "gains ", p.Gained)
	list("-", "loses ", p.Lost)
	for _, group := range p.Groups {
		list("", "", group.Clusters)
		for _, change := range group.Changes {
			s.addChange(change)
		}
	}
	list("", "no object changes on ", p.Unchanged)
	list("!", "not known for ", p.Unknown)
	if len(s.lines) == 0 {
		s.addText(0, "selects no cluster", false)
	}
	return s
}

func (s *section) addChange(change Change) {
	sign := map[string]string{Create: "+", Update: "~", Recreate: "!", Delete: "-", Release: "~", Fail: "!", Hold: "!"}[change.Operation]
	text, detail := change.Operation+" "+change.Object.String(), change.Detail
	if change.Object == (v1alpha1.ObjectKey{}) {
		text, detail, _ = strings.Cut(change.Operation+": "+detail, "\n")
	}
	if change.Local {
		text += " (on the management cluster)"
	}
	if change.Held {
		text += " (held for approval)"
	}
	s.lines = append(s.lines, line{1, sign, text})
	s.addText(3, detail, change.Operation == Update || change.Operation == Recreate)
}

// addText adds a line for each of the text's. Those of a diff start with a sign of their own.
func (s *section) addText(depth int, text string, isDiff bool) {
	for one := range strings.Lines(text) {
		l := line{depth: depth, text: strings.TrimSuffix(one, "\n")}
		inner := strings.TrimPrefix(l.text, "  ")
		if sign, rest, _ := strings.Cut(inner, " "); isDiff && (sign == "+" || sign == "-" || sign == "~") {
			l = line{depth + (len(l.text)-len(inner))/2, sign, rest}
		}
		s.lines = append(s.lines, l)
	}
}

func names(clusters []string, wide bool) string {
	limit := maxNames
	if wide {
		limit = len(clusters)
	}
	return countClusters(len(clusters)) + ": " + terminal.Some(clusters, limit)
}

// WriteText prints the report for a terminal. With wide, it names every cluster.
func (r *Report) WriteText(out io.Writer, wide bool) error {
	palette := terminal.PaletteFor(out)
	colours := map[string]terminal.Colour{"+": terminal.Green, "-": terminal.Red, "~": terminal.Cyan, "!": terminal.Yellow}
	var text strings.Builder
	for _, s := range r.sections(wide) {
		fmt.Fprintln(&text, palette.Paint(terminal.Bold, terminal.Safe(s.title)))
		for _, l := range s.lines {
			if l.sign != "" {
				l.text = l.sign + " " + l.text
			}
			fmt.Fprintln(&text, strings.Repeat("  ", l.depth+1)+palette.Paint(colours[l.sign], terminal.Safe(l.text)))
		}
		fmt.Fprintln(&text)
	}
	_, err := io.WriteString(out, text.String()+r.summary()+"\n")
	return err
}

// WriteMarkdown prints the report as a comment on a pull request. Whatever others
// have written is inside code, where it cannot format, link or mention.
func (r *Report) WriteMarkdown(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "**%s**\n", r.summary())
	omitted := 0
	for _, s := range r.sections(false) {
		var body strings.Builder
		fence := fenceFor("")
		for _, l := range s.lines {
			// Highlighters look for the sign in the first column.
			printed := fmt.Sprintf("%1s %s%s\n", l.sign, strings.Repeat("  ", l.depth), terminal.Safe(l.text))
			needed := max(fence, fenceFor(printed))
			if omitted > 0 || text.Len()+body.Len()+len(printed)+2*len(needed) > maxMarkdown {
				omitted++
			} else {
				fence = needed
				body.WriteString(printed)
			}
		}
		if body.Len() > 0 {
			title := terminal.Safe(s.title)
			fmt.Fprintf(&text, "\n#### %[1]s %[2]s %[1]s\n\n%[3]sdiff\n%[4]s%[3]s\n", fenceFor(title)[2:], title, fence, body.String())
		}
	}
	if omitted > 0 {
		fmt.Fprintf(&text, "\n%d more lines do not fit in a comment; `mooring diff` without `-o markdown` prints them.\n", omitted)
	}
	_, err := io.WriteString(out, text.String())
	return err
}

// fenceFor returns three backticks more than the text has in a row.
func fenceFor(text string) string {
	longest := 0
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return strings.Repeat("`", longest+3)
}
