// Package credential follows a cluster's kubeconfig and renews the ServiceAccount token in it.
//
// The Secret is the only record: a token says itself when it was issued and
// when it ends, so a restarted hub knows what is due. A renewal dials the
// cluster by itself, as a paused cluster has no connection. A new token for the
// same account is handed to the open connection, whose work goes on.
package credential
