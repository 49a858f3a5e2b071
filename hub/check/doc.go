// Package check decides whether an object passes a profile's check. It does no
// I/O: the caller lists the objects and calls Evaluate on each.
//
// Scripts and rules are untrusted and run inside the hub's process. gopher-lua
// cannot limit one script's memory, so the script pays for what it allocates:
// rewrite.go makes the language's allocating constructs call a meter, and the
// library functions call it themselves. Prices are estimates and nothing is
// refunded, which makes the verdict independent of the garbage collector.
//
// A script can encode a value in ways that no filter would recognise, so for a
// Secret no text that a script or rule computed is returned at all.
package check
