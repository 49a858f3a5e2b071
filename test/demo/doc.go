// Command demo is `make demo`. It starts a management cluster and three workload
// clusters on loopback, delivers examples/hello.yaml, tampers with the result
// through kubectl, and shows each repair.
//
// In a terminal it then stays up, with the dashboard, until Ctrl-C. Otherwise
// it exits after the tour, with a status other than zero if a step failed.
package main
