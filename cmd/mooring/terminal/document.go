package terminal

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	"sigs.k8s.io/yaml"
)

// JSON writes a value as an indented document, with no control character but line breaks.
func JSON(value any) (string, error) {
	encoded, err := json.MarshalIndent(value, "", "  ")
	return escapeInvisible(string(encoded)) + "\n", err
}

// YAML is JSON's counterpart. yaml.Marshal would refuse some controls, and turn U+0085 into a space.
func YAML(value any) (string, error) {
	encoded, err := json.Marshal(value)
	if err == nil {
		encoded, err = yaml.JSONToYAML([]byte(escapeInvisible(string(encoded))))
	}
	return string(encoded), err
}

// escapeInvisible escapes the controls that JSON lets through, and that a terminal or a YAML parser would not.
func escapeInvisible(document string) string {
	var escaped strings.Builder
	escaped.Grow(len(document))
	for _, r := range document {
		if r == '\n' || unicode.IsGraphic(r) || utf16.RuneLen(r) > 1 {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		}
	}
	return escaped.String()
}
