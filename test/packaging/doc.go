// Package packaging tests what users install: the chart, the manifests, `mooring install`,
// the images and the release archives.
//
// There is no kubelet here. The hub runs as a process, with its Deployment's
// arguments and a token of its ServiceAccount. The tests named TestRelease
// compile for release, so they need the build tag release: see `make test-release`.
package packaging
