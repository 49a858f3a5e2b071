// Package proposal reads a change that is not applied yet: objects from files,
// and folders that stand in for sources.
//
// Objects are defaulted and checked by the API server's own libraries, against
// the CRDs that this program carries, so that no server is needed. Where there
// is one, it has the last word, in a dry run.
package proposal
