package audit

import (
	"fmt"
	"slices"
	"time"
)

// Request is one request to an API server.
type Request struct {
	User string
	// Verb is Kubernetes' verb, such as list or patch. An apply is a patch.
	Verb string
	// Resource is empty for discovery and probes; URI tells those apart.
	Resource    string
	Subresource string
	Namespace   string
	Name        string
	URI         string
	// Code is the HTTP status of the answer.
	Code int
	// Time is when the server received the request.
	Time time.Time
}

// IsWrite says whether the request asked for a change, whatever came of it.
func (r Request) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s %s -> %d", r.Time.Format("15:04:05.000"), r.User, r.Verb, r.URI, r.Code)
}

// Requests is a list of requests that can be narrowed step by step.
type Requests []Request

// Where returns the requests that keep accepts.
func (rs Requests) Where(keep func(Request) bool) Requests {
	var kept Requests
	for _, r := range rs {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// By returns the requests of the given users.
func (rs Requests) By(users ...string) Requests {
	return rs.Where(func(r Request) bool { return slices.Contains(users, r.User) })
}

// Writes returns the requests that asked for a change.
func (rs Requests) Writes() Requests {
	return rs.Where(Request.IsWrite)
}
