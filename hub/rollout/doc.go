// Package rollout decides, without I/O, which clusters may take a change now.
//
// Each cluster renders the change for itself and reports its Progress, in which
// it also judges its own deadline and soak time. Decide reads those reports and
// admits or rejects revisions. All state is in ClusterSummaries and the profile's
// status, so any hub can carry on from any point, whichever shard serves a cluster.
//
// Revisions differ between clusters, so they cannot show whether an earlier stage
// has seen a change yet. The inputs do: a report counts only for the clusters
// that have read the same versions of the sources that they share with it.
package rollout
