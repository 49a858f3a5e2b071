package source

import (
	"cmp"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
)

// Describe returns a source's name for messages and inventories. It holds no
// credentials, and stays the same when a query, Git ref or OCI tag changes.
func Describe(ref v1alpha1.SourceRef, namespace string) string {
	switch {
	case ref.Git != nil:
		return "Git " + public(ref.Git.URL)
	case ref.RemoteURL != nil:
		return "URL " + public(ref.RemoteURL.URL)
	}
	return Ref{ref.Kind, cmp.Or(ref.Namespace, namespace), ref.Name}.String()
}

// public cuts an address down to its scheme, host and path. It must also do for one that does not parse.
func public(address string) string {
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		return address[strings.LastIndex(address, "@")+1:]
	}
	if scheme == "oci" {
		rest, _, _ = strings.Cut(rest, "@sha256:")
		rest, _, _ = strings.Cut(rest, "@sha512:")
	}
	authority := rest
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority = rest[:end]
	}
	rest = rest[strings.LastIndex(authority, "@")+1:]
	authority = authority[strings.LastIndex(authority, "@")+1:]
	// What follows a colon here is a port, or else the start of a password with a slash in it.
	if _, port, _ := strings.Cut(authority[strings.LastIndex(authority, "]")+1:], ":"); strings.Trim(port, "0123456789") != "" {
		rest = rest[strings.LastIndex(rest, "@")+1:]
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	if tag, slash := strings.LastIndex(rest, ":"), strings.LastIndex(rest, "/"); scheme == "oci" && slash >= 0 && tag > slash {
		rest = rest[:tag]
	}
	return scheme + "://" + rest
}

// hostOf returns the host of an address, with its port.
func hostOf(address string) string {
	short := public(address)
	if _, rest, found := strings.Cut(short, "://"); found {
		host, _, _ := strings.Cut(rest, "/")
		return host
	}
	host, _, _ := strings.Cut(short, ":")
	return host
}
