// Package source fetches the bytes that profiles and clusters refer to.
//
// The hub watches only the metadata of ConfigMaps and Secrets. It reads the
// content of one, straight from the API server, when somebody refers to it,
// and holds it for as long as somebody does.
package source
