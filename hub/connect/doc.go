// Package connect keeps one connection to each workload cluster.
//
// A Link owns both dialling and probing, on its own goroutine, so that no
// reconciler ever waits for a cluster. When a probe fails, the connection's
// context ends, which aborts every request and watch on it at once. Whatever
// was built on a connection is thrown away with it and read afresh from the
// cluster, so a rebuilt cluster and a restarted hub take the same path.
package connect
