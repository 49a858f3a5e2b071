// Package fields answers questions about who owns which field of an object,
// from its managedFields. It does no I/O, and serves both the agent, which
// fingerprints ownership, and the hub, which yields and reclaims it.
package fields
