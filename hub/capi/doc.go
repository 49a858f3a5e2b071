// Package capi mirrors each Cluster API Cluster as a WorkloadCluster, so that
// the rest of the hub knows one kind of cluster.
//
// The hub never writes to a Cluster and puts no finalizer on it. Of a mirror it
// sets only what the Cluster says, and notes that in an annotation; the rest is
// the user's. Deleting a mirror deregisters a cluster, which withdraws nothing.
package capi
