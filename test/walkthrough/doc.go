// Package walkthrough runs the commands of docs/getting-started.md, as they are written there, on real API servers.
package walkthrough
