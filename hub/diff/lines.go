package diff

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/hub/problem"
)

const (
	// maxCompared bounds the lines that are matched up, which can take quadratic time.
	maxCompared  = 1000
	maxShown     = 60
	maxLineRunes = 200
	// leadRunes is how much is shown of a long line ahead of its first difference.
	leadRunes = 40
)

func isLong(value any) bool { return utf8.RuneCountInString(encode(value)) > maxValueRunes }

// describeLines shows where two values differ that are too long to be shown whole.
func describeLines(before, after any) string {
	old, next := linesOf(before), linesOf(after)
	same := 0
	for same+2 < min(len(old), len(next)) && old[same] == next[same] && old[same+1] == next[same+1] {
		same++
	}
	old, next = old[same:], next[same:]
	for len(old) > 2 && len(next) > 2 && old[len(old)-1] == next[len(next)-1] && old[len(old)-2] == next[len(next)-2] {
		old, next = old[:len(old)-1], next[:len(next)-1]
	}
	var shown []string
	add := func(sign string, lines []string) {
		for _, line := range lines {
			shown = append(shown, "  "+sign+" "+problem.Clip(line, maxLineRunes))
		}
	}
	matcher := difflib.NewMatcher(old[:min(len(old), maxCompared)], next[:min(len(next), maxCompared)])
	for _, hunk := range matcher.GetGroupedOpCodes(1) {
		shown = append(shown, fmt.Sprintf("  @ line %d", same+hunk[0].I1+1))
		for _, op := range hunk {
			removed, added := old[op.I1:op.I2], next[op.J1:op.J2]
			if op.Tag == 'e' {
				add(" ", removed)
				continue
			}
			for i := range min(len(removed), len(added)) {
				removed[i], added[i] = fromDifference(removed[i], added[i])
			}
			add("-", removed)
			add("+", added)
		}
	}
	switch {
	case len(shown) > maxShown:
		shown = append(shown[:maxShown], "  … and more")
	case max(len(old), len(next)) > maxCompared:
		shown = append(shown, "  … and more")
	}
	return strings.Join(shown, "\n")
}

func linesOf(value any) []string {
	text, isText := value.(string)
	if !isText {
		encoded, _ := yaml.Marshal(value) // It was decoded from JSON.
		text = strings.TrimSuffix(string(encoded), "\n")
	}
	return strings.Split(text, "\n")
}

// fromDifference cuts off the start that two long lines have in common.
func fromDifference(a, b string) (string, string) {
	first, second, same := []rune(a), []rune(b), 0
	for same < min(len(first), len(second)) && first[same] == second[same] {
		same++
	}
	if same <= leadRunes || max(len(first), len(second)) <= maxLineRunes {
		return a, b
	}
	return "…" + string(first[same-leadRunes:]), "…" + string(second[same-leadRunes:])
}
