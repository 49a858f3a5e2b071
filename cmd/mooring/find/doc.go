// Package find turns the names on a command line into profiles and clusters, and reads their ClusterSummaries.
//
// A name is NAME or NAMESPACE/NAME. Nothing here needs rights beyond one
// namespace, unless the object itself lies outside it.
package find
