package terminal

import (
	"strconv"
	"strings"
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

// Word returns text as one word of a shell command that the user is invited to copy.
func Word(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=+@,"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Count writes a number with its noun: "1 cluster", "2 clusters".
func Count[N int | int32](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(int(n)) + " " + noun
}

// Some joins the first few items, and counts the rest.
func Some(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return strings.Join(items[:limit], ", ") + " and " + strconv.Itoa(len(items)-limit) + " more"
}
