// Package remote downloads over HTTP, from OCI registries and from Git servers.
//
// It uses only the credentials that it is given: nothing of the host's, such as
// a Docker config, ~/.ssh or an ssh-agent. It runs no program and writes no file.
package remote

import "mooring.dev/mooring/hub/source/tree"

// MaxDownload limits one response, before it is unpacked.
const MaxDownload = 128 << 20

// Result is what a download found.
type Result struct {
	// Files is nil if nothing has changed since the mark that the download was given.
	Files tree.Files
	// Version is the commit, digest or chart version.
	Version string
	// Mark lets the next download see cheaply that nothing has changed.
	Mark string
}
