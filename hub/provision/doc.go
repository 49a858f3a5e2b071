// Package provision pushes the CRDs, the agent's namespace, its rights and its
// Deployment into a workload cluster, and keeps them as they should be.
//
// It reads before it writes, so that connecting to a cluster that is up to
// date writes nothing, and it watches what it pushed, so that it never polls.
package provision
