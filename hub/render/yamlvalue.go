package render

import (
	"errors"
	"fmt"
	"math"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxSourceBytes bounds what one source decodes to, with aliases resolved.
	MaxSourceBytes = 128 << 20
	maxDepth       = 200
	// nodeBytes is roughly what a decoded value occupies beside its text.
	nodeBytes = 32
)

// ErrTooLarge marks content that is over a limit, as opposed to malformed.
var ErrTooLarge = errors.New("the source is too large")

func (d *Decoder) count(bytes, line, depth int) error {
	if d.expanded += nodeBytes + bytes; d.expanded > MaxSourceBytes {
		return fmt.Errorf("line %d: %w: with its aliases resolved, it is over %d MiB", line, ErrTooLarge, MaxSourceBytes>>20)
	}
	if depth > maxDepth {
		return fmt.Errorf("line %d: %w: it is nested more than %d deep", line, ErrTooLarge, maxDepth)
	}
	return nil
}

// admit holds a value that came from JSON to the same limits.
func (d *Decoder) admit(value any, line, depth int) error {
	text, _ := value.(string)
	err := d.count(len(text), line, depth)
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			d.expanded += len(key)
			if err == nil {
				err = d.admit(child, line, depth+1)
			}
		}
	case []any:
		for _, item := range value {
			if err == nil {
				err = d.admit(item, line, depth+1)
			}
		}
	}
	return err
}

// value converts a node to what encoding/json would give, typing scalars as
// kubectl does. Its errors give lines and never values.
func (d *Decoder) value(node *yaml.Node, depth int) (any, error) {
	if err := d.count(len(node.Value), node.Line, depth); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return d.value(node.Alias, depth+1)
	case yaml.MappingNode:
		return d.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = d.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return scalar(node)
	}
}

func (d *Decoder) mapping(node *yaml.Node, depth int) (map[string]any, error) {
	own := make(map[string]any, len(node.Content)/2)
	var merged []any
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key must be a string; if this is a template, its source needs the annotation mooring.dev/template", key.Line)
		}
		d.expanded += len(key.Value)
		value, err := d.value(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if key.Tag == "!!merge" {
			if several, ok := value.([]any); ok {
				merged = append(merged, several...)
			} else {
				merged = append(merged, value)
			}
			continue
		}
		if _, repeated := own[key.Value]; repeated && (depth == 0 || !d.RepeatedKeys) {
			return nil, fmt.Errorf("line %d: the key %.63q is repeated; if a new object begins here, put --- before it", key.Line, key.Value)
		}
		own[key.Value] = value
	}
	for _, source := range merged {
		defaults, ok := source.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("line %d: only a mapping can be merged with <<", node.Line)
		}
		for key, value := range defaults {
			if _, set := own[key]; !set {
				own[key] = value
			}
		}
	}
	return own, nil
}

func scalar(node *yaml.Node) (any, error) {
	if node.Style == 0 { // Unquoted, so Kubernetes reads it as YAML 1.1.
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true, nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false, nil
		}
	}
	if node.Tag == "!!str" || node.Tag == "!!timestamp" {
		return node.Value, nil
	}
	var value any
	if node.Decode(&value) != nil {
		return nil, fmt.Errorf("line %d: the value does not fit its tag", node.Line)
	}
	switch number := value.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, fmt.Errorf("line %d: the value is not a finite number; quote it", node.Line)
		}
	}
	return value, nil
}
