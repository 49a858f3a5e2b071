package charts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"mooring.dev/mooring/hub/source/tree"
)

// Pinned reports whether a version is exact, and not a range.
func Pinned(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

// choose returns the index of the version that Helm would pick: the one so spelt, or else the highest in the range.
func choose(versions []string, wanted string) (int, error) {
	if exact := slices.Index(versions, wanted); exact >= 0 {
		return exact, nil
	}
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return 0, tree.Invalid("%q is neither a version of the chart nor a range", wanted)
	}
	// Constraints ignore build metadata, but somebody who writes it means it.
	_, build, _ := strings.Cut(wanted, "+")
	var best *semver.Version
	chosen := 0
	for i, text := range versions {
		version, err := semver.NewVersion(text)
		if err != nil || !constraint.Check(version) || Pinned(wanted) && build != "" && version.Metadata() != build {
			continue
		}
		if best == nil || version.GreaterThan(best) {
			best, chosen = version, i
		}
	}
	if best == nil {
		return 0, fmt.Errorf("the repository has no version %s of the chart", wanted)
	}
	return chosen, nil
}
