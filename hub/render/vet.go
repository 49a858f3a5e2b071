package render

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Vet holds YAML or JSON to the limits before a parser without any reads it. Other faults are left for that parser.
func (d *Decoder) Vet(file string, data []byte) error {
	marks := Marks(data)
	if marks > maxMarks {
		return tooManyValues(Position{File: file})
	}
	if d.expanded += len(data) + marks*nodeBytes; d.expanded > MaxSourceBytes {
		return fmt.Errorf("%s: %w: once parsed, it is over %d MiB", file, ErrTooLarge, MaxSourceBytes>>20)
	}
	if bytes.IndexByte(data, '&') < 0 || bytes.IndexByte(data, '*') < 0 {
		return nil
	}
	stream := yaml.NewDecoder(bytes.NewReader(data))
	for root := new(yaml.Node); stream.Decode(root) == nil; root = new(yaml.Node) {
		if err := d.countAliased(root, 0, false); err != nil {
			return fmt.Errorf("%s, %w", file, err)
		}
	}
	return nil
}

// Size is about how many bytes all that the decoder has seen takes once it is parsed.
func (d *Decoder) Size() int { return d.expanded }

// countAliased counts what aliases add to a node.
func (d *Decoder) countAliased(node *yaml.Node, depth int, aliased bool) error {
	if aliased {
		if err := d.count(len(node.Value), node.Line, depth); err != nil {
			return err
		}
	}
	if node.Kind == yaml.AliasNode {
		return d.countAliased(node.Alias, depth+1, true)
	}
	for _, child := range node.Content {
		if err := d.countAliased(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}
