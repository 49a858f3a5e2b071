// Package terminal prints text that came from a cluster. Whoever can write to
// an object chooses its messages and field manager names, so none of that may
// move the cursor, recolour the screen or forge a line.
package terminal
