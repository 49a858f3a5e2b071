// Package inventory keeps the hub's records inside a workload cluster: for
// each profile, what was delivered (in ResourceSummaries) and the last good
// render (in Secrets). Since they live there, any hub can take over.
//
// A Book reads the records once, when the hub connects. From then on its
// memory is the truth, and a record that someone edits or deletes is written
// again. Watches bring in the agent's reports, so a pass reads nothing.
package inventory
