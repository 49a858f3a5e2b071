// Package install puts the hub into a management cluster, from the manifests that the binary embeds.
package install
