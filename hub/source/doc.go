// Package source fetches the bytes that profiles and clusters refer to.
//
// The hub watches only the metadata of ConfigMaps and Secrets. It reads the
// content of one, straight from the API server, when somebody refers to it,
// and holds it for as long as somebody does. Other objects are watched by name.
//
// Everything remote is downloaded in the background, once for all users that
// give the same address, credentials and settings. A reading never waits for
// that: it gets ErrPending, or the outcome of the latest attempt, and its user
// is woken when the outcome changes. Errors hold a problem.Problem and no secret.
//
// A tenant's reading gets only objects of its namespace that its account may
// read, and shares no download with readings that may fetch from elsewhere.
package source
