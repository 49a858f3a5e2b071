// Package manifests embeds what the binaries install.
package manifests

import "embed"

// CRDs holds the generated CustomResourceDefinitions, under crds/.
//
//go:embed crds/*.yaml
var CRDs embed.FS

// Hub holds the rest of an installation: namespace.yaml, and hub.yaml, which is generated from the chart.
//
//go:embed namespace.yaml hub.yaml
var Hub embed.FS
