// Package shard divides a fleet among hub processes.
//
// One coordinator decides where each cluster belongs, and hands it over with
// labels: it gives a cluster to a shard only after the previous one has let go
// of it or lost its Lease. A shard caches only what it has been given.
//
// Clusters that deliver to the management cluster all go to one shard. They
// may share objects there, and who deletes a shared object last can be told
// only from one memory.
package shard
