// Package register turns a kubeconfig on this machine into a WorkloadCluster and its Secret.
//
// It never contacts the workload cluster, which may be reachable from the hub only.
package register
