package template

import (
	"slices"
	"strings"
)

// Capabilities is what a template or a chart may learn of the cluster that it is rendered for.
type Capabilities interface {
	// Serves takes "group/version" or "group/version/Kind".
	Serves(api string) bool
	// APIVersions lists everything for which Serves is true.
	APIVersions() []string
	// KubeVersion has the form "v1.34.3".
	KubeVersion() string
}

// APIList is .Capabilities.APIVersions where it is used as a list.
type APIList []string

// Has reports whether the cluster serves an API.
func (l APIList) Has(api string) bool { return slices.Contains(l, api) }

// APIQuery stands in for the list where only single APIs are asked about, so that no other API causes a new render.
type APIQuery struct {
	// Ask is exported to survive deepCopy.
	Ask func(api string) bool `json:"-"`
}

// Has reports whether the cluster serves an API.
func (q APIQuery) Has(api string) bool { return q.Ask(api) }

// kubeVersion prints in full, where the one that Helm gives to charts drops a vendor's suffix.
type kubeVersion struct{ Version, GitVersion, Major, Minor string }

func newKubeVersion(version string) kubeVersion {
	major, rest, _ := strings.Cut(strings.TrimPrefix(version, "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	return kubeVersion{Version: version, GitVersion: version, Major: major, Minor: minor}
}

func (v kubeVersion) String() string { return v.Version }
