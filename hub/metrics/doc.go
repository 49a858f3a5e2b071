// Package metrics measures the hub for Prometheus, and guards the endpoint.
//
// No label names a cluster, a profile, an object or a host, so the number of
// series does not grow with the fleet. Status says which one is meant.
package metrics
