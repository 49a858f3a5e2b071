package v1alpha1

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// EntryState says how far the hub has got with an object.
type EntryState string

// The entry states.
const (
	// EntryApplied means that the fingerprint describes the object as the hub last saw it.
	EntryApplied EntryState = ""
	// EntryPending is intent: the hub is about to write or delete the object, and may have.
	EntryPending EntryState = "pending"
	// EntryAbsent means that the object was deleted and the hub has not put it back.
	EntryAbsent EntryState = "absent"
	// EntryFinished is a Job that ran and was removed by its TTL.
	EntryFinished EntryState = "finished"
	// EntryFailed is a Job that failed and was removed by its TTL.
	EntryFailed EntryState = "failed"
	// EntryExternal is someone else's object that the profile waited for.
	EntryExternal EntryState = "external"
)

// WatchScope narrows what counts as drift of an object.
type WatchScope string

// The watch scopes.
const (
	WatchFields    WatchScope = ""
	WatchExistence WatchScope = "existence"
)

// Entry is one object in an inventory. It is stored as a single line, because
// the API server's cost for a status write grows with the number of fields in
// the spec, and that write is on the path of every repair.
//
// +kubebuilder:object:generate=false
type Entry struct {
	ObjectKey
	Version  string
	Resource string

	State EntryState
	Watch WatchScope
	// Source names the entry in the profile's spec that the object came from.
	Source string
	// Content is the hash of the body that is in force.
	Content string

	// The object as the hub last saw it.
	UID             types.UID
	ResourceVersion string
	Generation      int64
	Fingerprint     string

	// Configs is the hash of the configuration that a workload's pods started
	// with, and Restart the value last given to RestartAnnotation.
	Configs string
	Restart string

	// Drift is set while drift stands unrepaired, with its Manager and Fields.
	Drift   DriftOutcome
	Manager string
	Fields  string
	// Until is the Unix time before which the object is not repaired.
	Until int64
}

// GroupVersionResource returns the resource under which the object is served.
func (e *Entry) GroupVersionResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: e.Group, Version: e.Version, Resource: e.Resource}
}

func (e *Entry) pathSegments() []*string {
	return []*string{&e.Group, &e.Version, &e.Resource, &e.Kind, &e.Namespace, &e.Name}
}

type parameter[T any] struct {
	name  string
	value *T
}

func (e *Entry) textParameters() []parameter[string] {
	return []parameter[string]{
		{"state", (*string)(&e.State)}, {"watch", (*string)(&e.Watch)}, {"source", &e.Source}, {"content", &e.Content},
		{"uid", (*string)(&e.UID)}, {"rv", &e.ResourceVersion}, {"print", &e.Fingerprint},
		{"configs", &e.Configs}, {"restart", &e.Restart},
		{"drift", (*string)(&e.Drift)}, {"manager", &e.Manager}, {"fields", &e.Fields},
	}
}

func (e *Entry) numberParameters() []parameter[int64] {
	return []parameter[int64]{{"gen", &e.Generation}, {"until", &e.Until}}
}

// Line encodes the entry for ResourceSummarySpec.Objects.
func (e *Entry) Line() string {
	var path []string
	for _, segment := range e.pathSegments() {
		path = append(path, url.PathEscape(*segment))
	}
	query := url.Values{}
	for _, p := range e.textParameters() {
		if *p.value != "" {
			query.Set(p.name, *p.value)
		}
	}
	for _, p := range e.numberParameters() {
		if *p.value != 0 {
			query.Set(p.name, strconv.FormatInt(*p.value, 10))
		}
	}
	return strings.Join(path, "/") + "?" + query.Encode()
}

// ParseEntry decodes what Line wrote. It ignores parameters that it does not know.
func ParseEntry(line string) (Entry, error) {
	var entry Entry
	if err := entry.parse(line); err != nil {
		return Entry{}, fmt.Errorf("malformed inventory entry %.80q: %w", line, err)
	}
	return entry, nil
}

func (e *Entry) parse(line string) error {
	path, rawQuery, _ := strings.Cut(line, "?")
	given, segments := strings.Split(path, "/"), e.pathSegments()
	if len(given) != len(segments) {
		return fmt.Errorf("%d path segments, want %d", len(given), len(segments))
	}
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return err
	}
	for i, segment := range segments {
		if *segment, err = url.PathUnescape(given[i]); err != nil {
			return err
		}
	}
	if e.Version == "" || e.Resource == "" || e.Kind == "" || e.Name == "" {
		return fmt.Errorf("%q lacks a version, resource, kind or name", path)
	}
	for _, p := range e.textParameters() {
		*p.value = query.Get(p.name)
	}
	for _, p := range e.numberParameters() {
		if query.Has(p.name) {
			if *p.value, err = strconv.ParseInt(query.Get(p.name), 10, 64); err != nil {
				return err
			}
		}
	}
	return nil
}
