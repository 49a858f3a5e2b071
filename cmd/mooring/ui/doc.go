// Package ui serves the read-only dashboard of `mooring ui`.
//
// Watches on the management cluster keep a fleet, which posts what the page
// shows of each object to a board. Every open page follows the board through
// server-sent events: all of it at first, then what changed. Filtering and
// drawing happen in the page, whose sources are the files in static/, as served.
//
// The server acts with the user's rights, so it answers only requests that
// carry the token of the printed address. See guard.
package ui
