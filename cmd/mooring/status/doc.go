// Package status reads how the fleet stands from the management cluster, and prints it.
//
// Read and Watch produce a Fleet. Everything else is a function of a Fleet,
// without I/O, so a caller that has the objects already can fill one in itself.
package status
