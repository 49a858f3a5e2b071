package sveltos

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// link fills in the moves' dependencies and dependants.
func link(moves []*move) {
	byKey := make(map[types.NamespacedName]*move, len(moves))
	for _, m := range moves {
		byKey[m.key] = m
	}
	for _, m := range moves {
		names, _, _ := unstructured.NestedStringSlice(m.spec(), "dependsOn")
		for _, name := range names {
			if dependency := byKey[types.NamespacedName{Namespace: m.key.Namespace, Name: name}]; dependency != nil {
				m.dependencies, dependency.dependants = append(m.dependencies, dependency), append(dependency.dependants, m)
			}
		}
	}
}

// spread keeps with Sveltos the profiles that are tied to one that stays, directly or not.
func spread(moves []*move) {
	// A message about a conflict names the holder or its ClusterSummary.
	byName := map[string][]*move{}
	for _, m := range moves {
		byName[m.key.Name] = append(byName[m.key.Name], m)
		for _, summary := range m.summaries {
			byName[summary.GetName()] = append(byName[summary.GetName()], m)
		}
	}
	staying := slices.DeleteFunc(slices.Clone(moves), func(m *move) bool { return m.obstacle == "" })
	for i := 0; i < len(staying); i++ { // The list grows.
		stays := staying[i]
		keep := func(tied []*move, why string) {
			for _, m := range tied {
				if m.movable() {
					m.obstacle, staying = why, append(staying, m)
				}
			}
		}
		keep(stays.dependants, fmt.Sprintf("it depends on %s, which stays", stays))
		keep(stays.dependencies, fmt.Sprintf("%s, which stays, depends on it", stays))
		for _, word := range slices.Sorted(maps.Keys(stays.conflicts)) {
			keep(byName[word], fmt.Sprintf("%s, which stays, is in conflict with it and would take its objects", stays))
		}
	}
}

// lowerDependencies brings what a move depends on, directly or not, down to its rank.
func lowerDependencies(m *move) {
	for _, dependency := range m.dependencies {
		if dependency.rank > m.rank {
			dependency.rank = m.rank
			lowerDependencies(dependency)
		}
	}
}

// conflictWords returns the words of Sveltos' messages about conflicts.
func conflictWords(summaries []*unstructured.Unstructured) sets.Set[string] {
	words := sets.New[string]()
	for _, summary := range summaries {
		eachText(summary.Object["status"], "", func(_ map[string]any, path, text string) {
			if strings.HasSuffix(path, "Message") && strings.Contains(strings.ToLower(path+text), "conflict") {
				words.Insert(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \n,;:", r) })...)
			}
		})
	}
	return words
}
