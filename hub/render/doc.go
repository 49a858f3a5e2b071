// Package render turns bytes into objects. It does no I/O.
//
// A file decodes into Manifests. The manifests of one entry of a profile's
// spec make a Part, with a revision of its own, and the parts are assembled
// into a Render. All of these are shared between clusters and never changed
// once made; whether a kind is namespaced is settled later, for each cluster.
package render
