// Package vitals runs a cluster's readiness and liveness checks, and counts its failures in a row.
//
// Liveness checks that pass are run again only when an object of theirs
// changes. Their failure is reported and stops nothing, since a repair or a new
// revision may be just what the cluster needs.
package vitals
