// Package integration holds the specs that run the real hub and agent against real API servers.
//
// The specs share one sandbox and run one at a time. Each has a world of its
// own: a namespace on the hub, a registration with its own agent namespace, and
// a namespace for its add-ons. Specs that stop the hub start it again.
//
// They run in random order. When a spec starts, the hub has no cluster and no
// profile, but earlier worlds' sources, add-ons, records and CRDs are still there,
// and the hub keeps its own watches. So a spec lists and counts only within its world.
package integration
