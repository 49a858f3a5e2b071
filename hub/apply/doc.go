// Package apply carries out the steps of a plan by server-side apply.
//
// Most writes take one request and no read. They are not forced, and carry a
// precondition, so the server answers 409 whenever the live object holds a
// surprise. Then, and for every repair, the applier reads the object, settles
// who owns it, fits the body to what others may keep, and applies with force
// against the version that it read.
package apply
