// Package integration holds the specs that run the real hub and agent against real API servers.
//
// The specs share one sandbox and run one at a time. Each has a world of its
// own: a namespace on the hub, a registration with its own agent namespace, and
// a namespace for its add-ons. Specs that stop the hub start it again.
package integration
