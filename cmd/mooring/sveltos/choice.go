package sveltos

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// Choice says what to hand over.
type Choice struct {
	// Profiles are given as NAME or NAMESPACE/NAME. With none, all are meant.
	Profiles     []string
	AcceptLosses bool
}

func (c Choice) wants(key types.NamespacedName) bool {
	return len(c.Profiles) == 0 || slices.Contains(c.Profiles, nameOf(key))
}

// Select returns the conversions of the chosen profiles and, in a live cluster, of the clusters that they are on.
func (c Choice) Select(conversions []*Conversion, live *Live) ([]*Conversion, error) {
	if len(c.Profiles) == 0 {
		return conversions, nil
	}
	known, used := map[string]bool{}, map[types.NamespacedName]bool{}
	for key := range live.profiles {
		known[nameOf(key)] = true // It may have been handed over already.
	}
	for _, one := range conversions {
		if key := keyOf(one.Source); isProfile(one.Source) && c.wants(key) {
			known[nameOf(key)] = true
			for _, summary := range live.summaries[key] {
				used[clusterOf(summary)] = true
			}
		}
	}
	for _, name := range c.Profiles {
		if !known[name] {
			return nil, fmt.Errorf("there is no profile %s; give a ClusterProfile as NAME, and a Profile as NAMESPACE/NAME", name)
		}
	}
	return slices.DeleteFunc(slices.Clone(conversions), func(one *Conversion) bool {
		key := keyOf(one.Source)
		return (!isProfile(one.Source) || !c.wants(key)) && (!isCluster(one.Source) || !used[key])
	}), nil
}
