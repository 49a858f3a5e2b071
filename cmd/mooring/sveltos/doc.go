// Package sveltos converts Sveltos' clusters and profiles, and takes a fleet over from a running Sveltos.
//
// Converting and planning do no I/O. What can be carried is whatever Mooring's own CRDs
// admit, so a field that is added there needs no change here.
//
// A handover keeps its progress on the objects that it changes, and nowhere else. Each run
// reads them again, so it goes on from wherever the last one ended.
package sveltos
