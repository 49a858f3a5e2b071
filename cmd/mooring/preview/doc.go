// Package preview says what a change would do to the fleet, and what a cluster would get.
//
// It runs the hub's own code for matching, sources, rendering and dry runs, in
// this process and with the user's rights, on a view of the management cluster
// in which the proposed objects stand in for the live ones. Every client that it
// makes refuses to send a request that could change anything.
package preview
