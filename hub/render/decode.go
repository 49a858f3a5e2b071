package render

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Document is one object as it was decoded, and where it stood.
type Document struct {
	Position
	Content map[string]any
}

// Position is a place in a source.
type Position struct {
	File string `json:"file,omitempty"`
	// Number counts the file's documents from 1.
	Number int `json:"document,omitempty"`
	Line   int `json:"line,omitempty"`
}

func (p Position) String() string {
	if p.Number == 0 {
		return p.File
	}
	if p.Line == 0 {
		return fmt.Sprintf("%s, document %d", p.File, p.Number)
	}
	return fmt.Sprintf("%s, document %d, line %d", p.File, p.Number, p.Line)
}

// Decoder reads the files of one source. Its zero value is ready for use.
type Decoder struct {
	// RepeatedKeys lets the last of a repeated key win below the top level, as Helm does.
	RepeatedKeys bool

	// expanded counts the bytes of all files, with aliases resolved.
	expanded int
}

// Value is a document of any shape: what encoding/json would give, but with integers as int64.
type Value struct {
	Position
	Content any
}

// Decode reads a stream of YAML or JSON objects. It skips empty documents and expands Lists.
func (d *Decoder) Decode(file string, data []byte) ([]Document, error) {
	values, err := d.Values(file, data)
	if err != nil {
		return nil, err
	}
	return Objects(values)
}

// Objects checks that each value is an object, and expands Lists.
func Objects(values []Value) ([]Document, error) {
	documents := make([]Document, len(values))
	for i, value := range values {
		content, ok := value.Content.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("%s: this is not a Kubernetes object, which is a mapping with apiVersion, kind and metadata", value.Position)
		}
		documents[i] = Document{value.Position, content}
	}
	return expandLists(documents)
}

// Text returns a file's content as UTF-8 without a byte order mark.
func Text(file string, data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	// UTF-16 without a mark passes for UTF-8, but for its NULs.
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s: the text is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8", file)
	}
	// Files that were joined keep their marks, which would become part of a key.
	return bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n")), nil
}

// Values reads a stream of YAML or JSON documents, and skips the empty ones.
func (d *Decoder) Values(file string, data []byte) ([]Value, error) {
	if len(data) > MaxSourceBytes {
		return nil, fmt.Errorf("%s: %w: it is over %d MiB", file, ErrTooLarge, MaxSourceBytes>>20)
	}
	text, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	before := d.expanded
	if values, err := d.decodeJSON(file, text); !errors.Is(err, errNotJSON) {
		return values, err
	}
	d.expanded = before
	var values []Value
	input := &markedReader{Reader: bytes.NewReader(text)}
	stream := yaml.NewDecoder(input)
	for number := 1; ; number++ {
		at := Position{File: file, Number: number}
		var root yaml.Node
		input.marks = 0
		switch err := stream.Decode(&root); {
		case errors.Is(err, io.EOF):
			return values, nil
		case input.marks > maxMarks:
			return nil, tooManyValues(at)
		case err != nil:
			return nil, fmt.Errorf("%s, %s", at, syntaxMessage(err))
		}
		content, err := d.value(root.Content[0], 0)
		if err != nil {
			return nil, fmt.Errorf("%s, %w", at, err)
		}
		if content != nil {
			at.Line = root.Content[0].Line
			values = append(values, Value{at, content})
		}
	}
}

func tooManyValues(at Position) error {
	return fmt.Errorf("%s: %w: one document has more than about %d values; split it", at, ErrTooLarge, maxMarks)
}

var errNotJSON = errors.New("not a stream of JSON objects")

// decodeJSON reads objects that follow one another, which is the one form of JSON that is not also YAML.
func (d *Decoder) decodeJSON(file string, text []byte) (values []Value, err error) {
	stream := json.NewDecoder(bytes.NewReader(text))
	line, counted := 1, 0
	for {
		var raw json.RawMessage
		var content map[string]any
		switch err := stream.Decode(&raw); {
		case errors.Is(err, io.EOF):
			return values, nil
		case err != nil:
			return nil, errNotJSON
		case Marks(raw) > maxMarks:
			return nil, tooManyValues(Position{File: file, Number: len(values) + 1})
		}
		if utiljson.Unmarshal(raw, &content) != nil || content == nil {
			return nil, errNotJSON
		}
		start := int(stream.InputOffset()) - len(raw)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		if err := d.admit(content, line, 0); err != nil {
			return nil, fmt.Errorf("%s, %w", file, err)
		}
		values = append(values, Value{Position{file, len(values) + 1, line}, content})
	}
}

// syntaxMessage drops the one piece of input that the parser quotes: an
// unquoted password that begins with "*" reads as an unknown anchor.
func syntaxMessage(err error) string {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	if strings.HasSuffix(message, "cannot start any token") {
		return message + "; indent with spaces, not tabs, and quote a value that begins with @, % or a backtick"
	}
	return regexp.MustCompile(`unknown anchor .*`).ReplaceAllString(message, `a value begins with "*" and names no anchor; quote it`)
}

func expandLists(documents []Document) ([]Document, error) {
	var expanded []Document
	for _, document := range documents {
		kind, _ := document.Content["kind"].(string)
		rawItems, hasItems := document.Content["items"]
		// A custom kind may end in List and have items too, but only an object has a name.
		typed := strings.HasSuffix(kind, "List") && hasItems && textAt(document.Content, "metadata", "name") == ""
		if kind != "List" && !typed {
			expanded = append(expanded, document)
			continue
		}
		items, ok := rawItems.([]any)
		if !ok && rawItems != nil {
			return nil, fmt.Errorf("%s: the items of a %s must be a list", document.Position, kind)
		}
		var inner []Document
		for i, item := range items {
			content, ok := item.(map[string]any)
			if !ok {
				return nil, fmt.Errorf("%s: item %d of the %s is not an object", document.Position, i+1, kind)
			}
			// The API server leaves both out of the items of a typed list.
			if kind != "List" && content["kind"] == nil && content["apiVersion"] == nil {
				content["kind"], content["apiVersion"] = strings.TrimSuffix(kind, "List"), document.Content["apiVersion"]
			}
			inner = append(inner, Document{document.Position, content})
		}
		inner, err := expandLists(inner)
		if err != nil {
			return nil, err
		}
		expanded = append(expanded, inner...)
	}
	return expanded, nil
}
