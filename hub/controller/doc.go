// Package controller holds one thin reconciler for each of the hub's kinds.
// They gather inputs, call on the other packages, and write status only when it has changed.
package controller
