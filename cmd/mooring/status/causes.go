package status

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// Cause is one reason for which profiles are not Ready, wherever it occurs.
type Cause struct {
	// Example is the first delivery that it holds up.
	Example  Delivery `json:"example"`
	Profiles []string `json:"profiles"`
	Clusters []string `json:"clusters"`
}

// Causes groups the deliveries that are not Ready: those that need a person first, then the most widespread.
// Messages that differ only in the cluster's name, an address, a time or a hash have one cause.
func Causes(deliveries []Delivery) []Cause {
	causes, index := []Cause{}, map[State]int{}
	for _, d := range deliveries {
		if d.IsReady() {
			continue
		}
		key := d.State
		key.Message = gist(d.Message, d.Cluster)
		i, known := index[key]
		if !known {
			i, index[key] = len(causes), len(causes)
			causes = append(causes, Cause{Example: d})
		}
		causes[i].Profiles, causes[i].Clusters = append(causes[i].Profiles, d.Profile), append(causes[i].Clusters, d.Cluster)
	}
	for i := range causes {
		causes[i].Profiles, causes[i].Clusters = distinct(causes[i].Profiles), distinct(causes[i].Clusters)
	}
	urgency := func(c Cause) int {
		if c.Example.Stalled {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(causes, func(a, b Cause) int {
		return cmp.Or(cmp.Compare(urgency(b), urgency(a)), cmp.Compare(len(b.Clusters), len(a.Clusters)))
	})
	return causes
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// gist leaves out the words of a message that are peculiar to a cluster or a moment.
func gist(message, cluster string) string {
	words := strings.FieldsFunc(message, func(r rune) bool { return strings.ContainsRune(" \"'`(),;", r) })
	name := path.Base(cluster)
	for i, word := range words {
		if word = strings.TrimRight(word, ":."); word == cluster || word == name || isParticular(word) {
			words[i] = ""
		}
	}
	return strings.Join(words, " ")
}

// isParticular recognises URLs of API servers, addresses, times and hashes, but neither versions nor status codes.
func isParticular(word string) bool {
	const shortestHash, fewestDigits = 12, 6
	digits := 0
	for _, r := range word {
		if '0' <= r && r <= '9' {
			digits++
		}
	}
	return len(word) >= shortestHash && strings.Trim(word, "0123456789abcdef") == "" ||
		digits >= fewestDigits && strings.Trim(word, "0123456789.:-+>TZ[]") == "" ||
		strings.HasPrefix(word, "https://") && (strings.Contains(word, "/api") || strings.Contains(word, "/version"))
}
