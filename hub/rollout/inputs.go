package rollout

import (
	"slices"
	"strconv"
	"strings"
)

const (
	specPrefix = "spec="
	// maxMissedSpecs bounds the generations that a cluster lists as having gone by without it.
	maxMissedSpecs = 10
)

// SpecInput is the entry of Progress.Inputs for a profile's generation.
func SpecInput(generation int64) string { return specPrefix + strconv.FormatInt(generation, 10) }

func isSpec(input string) bool { return strings.HasPrefix(input, specPrefix) }

// generationIn returns the latest generation among the inputs, or zero.
func generationIn(inputs []string) (latest int64) {
	for _, input := range inputs {
		if generation, err := strconv.ParseInt(strings.TrimPrefix(input, specPrefix), 10, 64); err == nil {
			latest = max(latest, generation)
		}
	}
	return latest
}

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
	return a.agrees(b.Inputs) || a.offline() && !a.overtakenBy(b) || b.offline() && !b.overtakenBy(a)
}

// agrees reports whether it has read no other version of any of the inputs.
func (m *member) agrees(inputs []string) bool {
	read := versions{}
	read.add(m)
	return read.dissenter(inputs) == ""
}

// overtakenBy reports whether an input that it has not read has since given another cluster a new revision.
// An offline cluster misses every new input, also those that alter no render, such as a pause of the profile.
func (m *member) overtakenBy(other *member) bool {
	return other.ChangedAt.After(m.ChangedAt.Time) &&
		(generationIn(other.Changed) > generationIn(m.Inputs) || !m.agrees(slices.DeleteFunc(slices.Clone(other.Changed), isSpec)))
}
