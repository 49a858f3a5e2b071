// Package manifests embeds what the binaries install.
package manifests

import "embed"

// CRDs holds the generated CustomResourceDefinitions, under crds/.
//
//go:embed crds/*.yaml
var CRDs embed.FS
