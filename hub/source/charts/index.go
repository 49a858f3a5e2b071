package charts

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v2" // v3 compares each key of a mapping with every other.

	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/source/tree"
)

// These bound the parsers' memory, which is some hundreds of bytes a value for YAML and tens for JSON.
const (
	maxYAMLValues = 2_000_000
	maxJSONValues = 8_000_000
)

var errLargeIndex = tree.Invalid("index.yaml is beyond the limit of about %d values, or %d in JSON; use a smaller repository, or a registry",
	maxYAMLValues, maxJSONValues)

// chartKey is the line that opens a chart's entries in an index as Helm writes it.
var chartKey = regexp.MustCompile(`^  ([\w.-]+):\r?\n`)

type index struct {
	Entries map[string][]indexEntry
}

type indexEntry struct {
	Version, Digest string
	URLs            []string
}

func findEntry(data []byte, name, version string) (indexEntry, error) {
	parsed, err := parseIndex(data, name)
	if errors.Is(err, errLargeIndex) {
		return indexEntry{}, err
	}
	if err != nil || parsed.Entries == nil {
		return indexEntry{}, errors.New("index.yaml is not the index of a chart repository")
	}
	entries := slices.DeleteFunc(parsed.Entries[name], func(entry indexEntry) bool { return len(entry.URLs) == 0 })
	if len(entries) == 0 {
		return indexEntry{}, fmt.Errorf("the repository has no chart %q", name)
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	chosen, err := choose(versions, version)
	return entries[chosen], err
}

func parseIndex(data []byte, name string) (parsed index, err error) {
	if json.Valid(data) {
		return decodeIndex(data, maxJSONValues, json.Unmarshal)
	}
	if parsed, err = decodeIndex(withoutOtherCharts(data, name), maxYAMLValues, yaml.Unmarshal); err != nil {
		return decodeIndex(data, maxYAMLValues, yaml.Unmarshal) // An anchor may be among the other charts.
	}
	return parsed, nil
}

func decodeIndex(data []byte, maxValues int, unmarshal func([]byte, any) error) (parsed index, err error) {
	if render.Marks(data) > maxValues {
		return parsed, errLargeIndex
	}
	err = unmarshal(data, &parsed)
	return parsed, err
}

// withoutOtherCharts empties the other charts' lists. Public indexes run to tens
// of megabytes, and the YAML parser needs many times the size of its input.
func withoutOtherCharts(data []byte, name string) (kept []byte) {
	for rest := data; len(rest) > 0; {
		head, body, after := cutSection(rest)
		section := rest[:len(head)+len(body)]
		// A quoted string need not be indented, so the next section may be only a part of one.
		if mayEndInQuotes(section) && !parses(section) {
			return data
		}
		if key := chartKey.FindSubmatch(head); key != nil && string(key[1]) != name {
			section = head
		}
		kept, rest = append(kept, section...), after
	}
	return kept
}

// cutSection splits off a line, and those after it that are indented as a chart's entries are.
func cutSection(data []byte) (head, body, rest []byte) {
	end := 0
	for line := range bytes.Lines(data) {
		if end == 0 {
			head = line
		} else if !bytes.HasPrefix(line, []byte("   ")) && !bytes.HasPrefix(line, []byte("  - ")) && len(bytes.TrimSpace(line)) > 0 {
			break
		}
		end += len(line)
	}
	return head, data[len(head):end], data[end:]
}

// mayEndInQuotes reports whether, of either sort of quote, the last that is not escaped stands where a string can begin.
func mayEndInQuotes(text []byte) bool {
	opens := func(at int) bool {
		return at == 0 || at > 0 && (text[at-1] <= ' ' || text[at-1] > '~' || strings.IndexByte("[{,:?", text[at-1]) >= 0)
	}
	double := bytes.LastIndexByte(text, '"')
	for double > 0 && text[double-1] == '\\' {
		double = bytes.LastIndexByte(text[:double], '"')
	}
	single := bytes.LastIndexByte(text, '\'')
	for single > 0 && text[single-1] == '\'' {
		single = bytes.LastIndexByte(text[:single-1], '\'')
	}
	return opens(double) || opens(single)
}

func parses(section []byte) bool {
	_, err := decodeIndex(section, maxYAMLValues, yaml.Unmarshal)
	return err == nil
}
