// Package why explains how one profile stands on one cluster, and what to do next.
//
// Gather reads the facts, and Explain reasons from them without I/O. It repeats
// none of the hub's decisions but matching, for which it runs the hub's own code.
package why
