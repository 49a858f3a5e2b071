package rollout

import (
	"slices"
	"strconv"
	"strings"
)

// SpecInput is the entry of Progress.Inputs for a profile's generation.
func SpecInput(generation int64) string { return "spec=" + strconv.FormatInt(generation, 10) }

// versions holds, for each source, the versions that some clusters have read and one cluster that has read each.
type versions map[string]map[string]string

func (v versions) add(m *member) {
	for _, input := range m.Inputs {
		name, version, _ := strings.Cut(input, "=")
		if v[name] == nil {
			v[name] = map[string]string{}
		}
		if v[name][version] == "" {
			v[name][version] = m.name
		}
	}
}

// dissenter returns a cluster that has read another version of one of the inputs, if there is one.
func (v versions) dissenter(inputs []string) (cluster string) {
	for _, input := range inputs {
		name, own, _ := strings.Cut(input, "=")
		for version, reader := range v[name] {
			if version != own && (cluster == "" || reader < cluster) {
				cluster = reader
			}
		}
	}
	return cluster
}

// sameChange reports whether two clusters were moved by one change of input, and neither has seen a later one.
func sameChange(a, b *member) bool {
	if !slices.ContainsFunc(a.Changed, func(input string) bool { return slices.Contains(b.Changed, input) }) {
		return false
	}
	seen := versions{}
	seen.add(a)
	return seen.dissenter(b.Inputs) == ""
}
