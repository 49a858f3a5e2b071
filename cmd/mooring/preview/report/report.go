// Package report holds the result of a preview, and prints it for a terminal or a pull request.
package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/cmd/mooring/terminal"
)

// The operations. Those up to Fail are a dry run's.
const (
	Create   = "Create"
	Update   = "Update"
	Recreate = "Recreate"
	Delete   = "Delete"
	Release  = "Release"
	Fail     = "Fail"
	// Hold says which approval the hub would wait for, and Note what else there is to know. Neither has an object.
	Hold = "Hold"
	Note = "Note"
)

// Report is what a change would do to the fleet.
type Report struct {
	Profiles    []Profile `json:"profiles"`
	Unreachable []Outage  `json:"unreachable,omitempty"`
	Notes       []string  `json:"notes,omitempty"`
}

// Profile is what would happen to one profile. Clusters are named NAMESPACE/NAME.
type Profile struct {
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name"`
	New       bool     `json:"new,omitempty"`
	Gained    []string `json:"gained,omitempty"`
	Lost      []string `json:"lost,omitempty"`
	Groups    []Group  `json:"groups,omitempty"`
	Unchanged []string `json:"unchanged,omitempty"`
	// Unknown lists the clusters that could not be reached.
	Unknown []string `json:"unknown,omitempty"`
}

// Group holds the changes that are the same on exactly these clusters.
type Group struct {
	Clusters []string `json:"clusters"`
	Changes  []Change `json:"changes"`
}

// Change is what would happen to one object or, without one, to the profile on a cluster.
type Change struct {
	Operation string             `json:"operation"`
	Object    v1alpha1.ObjectKey `json:"object,omitzero"`
	// Detail lists the fields that differ, or gives a reason.
	Detail string `json:"detail,omitempty"`
	// Held is set if it waits for approval, and Local if it is made on the management cluster.
	Held  bool `json:"held,omitempty"`
	Local bool `json:"local,omitempty"`
}

// Outage lists the clusters that could not be reached for one reason.
type Outage struct {
	Clusters []string `json:"clusters"`
	Reason   string   `json:"reason"`
}

// GroupChanges lists each change once, with the clusters that it is made on. The widest group comes first.
func GroupChanges(byCluster map[string][]Change) []Group {
	var distinct []Change
	clusters := map[Change][]string{}
	for _, cluster := range slices.Sorted(maps.Keys(byCluster)) {
		for _, change := range byCluster[cluster] {
			if on := clusters[change]; on == nil {
				distinct = append(distinct, change)
			} else if on[len(on)-1] == cluster {
				continue
			}
			clusters[change] = append(clusters[change], cluster)
		}
	}
	var groups []Group
	places := map[string]int{}
	for _, change := range distinct {
		key := strings.Join(clusters[change], " ")
		if _, known := places[key]; !known {
			places[key], groups = len(groups), append(groups, Group{Clusters: clusters[change]})
		}
		groups[places[key]].Changes = append(groups[places[key]].Changes, change)
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(len(b.Clusters), len(a.Clusters)) })
	return groups
}

// GroupOutages joins the clusters that have the same reason.
func GroupOutages(reasons map[string]string) (outages []Outage) {
	places := map[string]int{}
	for _, cluster := range slices.Sorted(maps.Keys(reasons)) {
		reason := reasons[cluster]
		if _, known := places[reason]; !known {
			places[reason], outages = len(outages), append(outages, Outage{Reason: reason})
		}
		outages[places[reason]].Clusters = append(outages[places[reason]].Clusters, cluster)
	}
	return outages
}

// tally counts the changes of all clusters by operation, with the held ones under Hold too, and the clusters that change.
func (r *Report) tally() (operations map[string]int, changed map[string]bool) {
	operations, changed = map[string]int{}, map[string]bool{}
	mark := func(clusters []string) {
		for _, cluster := range clusters {
			changed[cluster] = true
		}
	}
	for _, profile := range r.Profiles {
		mark(slices.Concat(profile.Gained, profile.Lost))
		for _, group := range profile.Groups {
			for _, change := range group.Changes {
				if change.Operation == Note || change.Operation == Hold {
					continue
				}
				if operations[change.Operation] += len(group.Clusters); change.Held {
					operations[Hold] += len(group.Clusters)
				}
				if change.Operation != Fail {
					mark(group.Clusters)
				}
			}
		}
	}
	return operations, changed
}

// Differs reports whether any cluster would change.
func (r *Report) Differs() bool {
	_, changed := r.tally()
	return len(changed) > 0
}

// Failed reports whether anything would fail, or could not be previewed.
func (r *Report) Failed() bool {
	operations, _ := r.tally()
	return operations[Fail] > 0 || len(r.Unreachable) > 0
}

// summary says it all in a line, which holds nobody's text but ours.
func (r *Report) summary() string {
	operations, changed := r.tally()
	var counts []string
	for _, operation := range []string{Create, Update, Recreate, Delete, Release} {
		if n := operations[operation]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d to %s", n, strings.ToLower(operation)))
		}
	}
	if n := operations[Hold]; n > 0 {
		counts = append(counts, fmt.Sprintf("%d of them held for approval", n))
	}
	var sentences []string
	switch {
	case len(counts) > 0:
		sentences = append(sentences, fmt.Sprintf("%s would change: %s.", countClusters(len(changed)), strings.Join(counts, ", ")))
	case len(changed) > 0:
		sentences = append(sentences, countClusters(len(changed))+" would gain or lose a profile.")
	case !r.Failed():
		return "No cluster would change."
	}
	if n := operations[Fail]; n > 0 {
		sentences = append(sentences, fmt.Sprintf("%d would fail.", n))
	}
	unreached := 0
	for _, outage := range r.Unreachable {
		unreached += len(outage.Clusters)
	}
	if unreached > 0 {
		sentences = append(sentences, countClusters(unreached)+" could not be reached, so this preview is incomplete.")
	}
	return strings.Join(sentences, " ")
}

func countClusters(n int) string { return terminal.Count(n, "cluster") }
