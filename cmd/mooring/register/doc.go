// Package register makes a ServiceAccount for the hub in a workload cluster, and
// a WorkloadCluster whose Secret holds a token of that account.
//
// The user's own credentials serve for those few requests and are stored nowhere.
package register
