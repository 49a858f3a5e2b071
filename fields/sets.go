package fields

import "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

// Under reports whether the path is the named field or lies below it.
func Under(path fieldpath.Path, names ...string) bool {
	if len(path) < len(names) {
		return false
	}
	for i, name := range names {
		if path[i].FieldName == nil || *path[i].FieldName != name {
			return false
		}
	}
	return true
}

// Filter returns the members of a set that keep picks.
func Filter(set *fieldpath.Set, keep func(fieldpath.Path) bool) *fieldpath.Set {
	kept := fieldpath.NewSet()
	set.Iterate(func(path fieldpath.Path) {
		if keep(path) {
			kept.Insert(path.Copy())
		}
	})
	return kept
}

// reaches reports whether the set holds the path or anything below it.
func reaches(set *fieldpath.Set, path fieldpath.Path) bool {
	if set.Has(path) {
		return true
	}
	for _, element := range path {
		var found bool
		if set, found = set.Children.Get(element); !found {
			return false
		}
	}
	return !set.Empty()
}
