// Package status reads how the fleet stands from the management cluster, and prints it.
package status
