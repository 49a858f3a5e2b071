// Package e2e installs Mooring into kind clusters, and uses it as a platform team would: with Helm, kubectl
// and the CLI, and with real pods. `make e2e` runs it on Docker or podman, and `make e2e-airgapped` without a registry.
//
// The specs share one management cluster and two workload clusters. Each brings its own profile and namespace,
// and leaves a working hub with both clusters registered, so they run alone or in any order.
package e2e
