// Package plan decides, without I/O, what must be done in a cluster and in
// which order. Its results are plain data: the applier carries them out, and a
// preview is the same plan carried out as a dry run.
//
// Place turns a render into a Graph for one cluster. From a graph and an
// inventory come three lists of Steps: Changes, Removals and Repairs. Walk
// takes a list in order and says what waits for what.
package plan
