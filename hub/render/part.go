package render

import (
	"fmt"
	"maps"
	"slices"

	"mooring.dev/mooring/api/v1alpha1"
)

// Output is what one set of inputs renders to.
type Output struct {
	// Revision is a hash of those inputs.
	Revision  string      `json:"revision"`
	Manifests []*Manifest `json:"manifests,omitempty"`
	Warnings  []string    `json:"warnings,omitempty"`

	// Asked holds what a chart asked about the cluster, with the answers, and
	// Basis is a hash of its other inputs. The output stands while all of these do.
	Asked map[string]string `json:"asked,omitempty"`
	Basis string            `json:"basis,omitempty"`
	// Private marks an output that holds random values or the results of a lookup, and so serves one cluster.
	Private bool `json:"private,omitempty"`
	// Sensitive is set when a Secret went into the output, and Secrets lists the values to mask in any case.
	Sensitive bool     `json:"sensitive,omitempty"`
	Secrets   []string `json:"secrets,omitempty"`
}

// Provenance says which entry of a profile's spec an object came from.
type Provenance struct {
	// Source names the entry, as messages show it.
	Source string `json:"source"`
	// Sensitive is set when a Secret went into the content, so that any value may be secret.
	Sensitive bool                `json:"sensitive,omitempty"`
	Options   v1alpha1.RefOptions `json:"options,omitzero"`
	// Kustomized is set for an entry of kustomizationRefs.
	Kustomized bool `json:"kustomized,omitempty"`
	// Chart is set for an entry of helmCharts.
	Chart *Chart `json:"chart,omitempty"`
}

// Chart is how a profile treats one Helm release.
type Chart struct {
	// Place counts the profile's charts from 1.
	Place     int                  `json:"place"`
	Uninstall bool                 `json:"uninstall,omitempty"`
	Options   v1alpha1.HelmOptions `json:"options,omitzero"`
}

// Waits reports whether the release is complete only once its objects are healthy.
func (c *Chart) Waits() bool { return c.Options.Wait || c.Options.Atomic }

// Part is what one entry of a profile's spec renders to.
type Part struct {
	Provenance
	Output *Output `json:"output"`
}

// DecodeFiles decodes files in the order of their names.
func DecodeFiles(files map[string][]byte) ([]Document, error) {
	var decoder Decoder
	var all []Document
	for _, name := range slices.Sorted(maps.Keys(files)) {
		documents, err := decoder.Decode(name, files[name])
		if err != nil {
			return nil, err
		}
		all = append(all, documents...)
	}
	return all, nil
}

// NewOutput turns documents into manifests.
func NewOutput(revision string, documents []Document) (*Output, error) {
	output := &Output{Revision: revision}
	for _, document := range documents {
		manifest, warnings, err := NewManifest(document)
		if err != nil {
			return nil, err
		}
		if IsMilestone(manifest.Key) {
			return nil, fmt.Errorf("%s: the API group %s is Mooring's own", document.Position, MilestoneGroup)
		}
		output.Manifests = append(output.Manifests, manifest)
		for _, warning := range warnings {
			output.Warnings = append(output.Warnings, fmt.Sprintf("%s: %s", document.Position, warning))
		}
	}
	return output, nil
}

// PathSeparator stands, in a source's name, between where it is fetched from and the path inside it.
const PathSeparator = ", path "
