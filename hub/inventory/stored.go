package inventory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/klauspost/compress/gzip"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

const (
	storedFormat   = 1
	maxStoredBytes = 2 * render.MaxSourceBytes
)

// Stored is the last good render of a profile, which stays enforced whatever becomes of its sources.
type Stored struct {
	// Render is nil until one has been stored.
	Render *render.Render
	// Previous is the last healthy render, if that is another one. A rollback returns to it.
	Previous *render.Inputs
	// Retained holds earlier bodies that are in force until they are updated or pruned.
	Retained map[v1alpha1.ObjectKey]*render.Object
	// Held lists the sources whose deletions need approval, each with the number of objects that it had.
	Held map[string]int
	// Final marks a render that a OneTime profile has applied in full.
	Final bool
	// Fallbacks holds, by source, what a chart goes back to if its upgrade fails, and Rejected why it has.
	Fallbacks map[string]*render.Output
	Rejected  map[string]Rejection
}

// Rejection is a chart's input that failed and was undone.
type Rejection struct {
	// Token identifies the input, which is not tried again.
	Token string `json:"token"`
	Cause string `json:"cause"`
}

// Body returns the declaration behind an entry, or nil if it is lost.
func (s *Stored) Body(entry *v1alpha1.Entry) *render.Object {
	current, earlier := s.Render.Find(entry.ObjectKey), s.Retained[entry.ObjectKey]
	if earlier == nil || current != nil && current.Content() == entry.Content {
		return current
	}
	return earlier
}

// Find returns the inputs of a revision if it is the stored render's or the previous one, else nil.
func (s *Stored) Find(revision string) *render.Inputs {
	switch {
	case s.Render != nil && s.Render.Revision == revision:
		inputs := s.Render.Inputs // A copy, which does not keep the render's indexes alive.
		return &inputs
	case s.Previous != nil && s.Previous.Revision() == revision:
		return s.Previous
	}
	return nil
}

// Succeed returns what is to be stored for the next render. The healthy revision is kept as the way back.
func (s *Stored) Succeed(next *render.Render, healthy string, entries map[v1alpha1.ObjectKey]*v1alpha1.Entry) Stored {
	successor := Stored{Render: next, Retained: map[v1alpha1.ObjectKey]*render.Object{}}
	if healthy != next.Revision {
		successor.Previous = s.Find(healthy)
	}
	for key, entry := range entries {
		body, coming := s.Body(entry), next.Find(key)
		if body != nil && (coming == nil || coming.Content() != body.Content()) {
			successor.Retained[key] = body.Retained()
		}
	}
	return successor
}

type storedDocument struct {
	Format   int              `json:"format"`
	Inputs   render.Inputs    `json:"inputs"`
	Previous *render.Inputs   `json:"previous,omitempty"`
	Retained []retainedObject `json:"retained,omitempty"`
	Held     map[string]int   `json:"held,omitempty"`
	Final    bool             `json:"final,omitempty"`

	Fallbacks map[string]*render.Output `json:"fallbacks,omitempty"`
	Rejected  map[string]Rejection      `json:"rejected,omitempty"`
}

type retainedObject struct {
	Key    v1alpha1.ObjectKey `json:"key"`
	Object *render.Object     `json:"object"`
}

func (s *Stored) encode() ([]byte, error) {
	document := storedDocument{Format: storedFormat, Inputs: s.Render.Inputs, Held: s.Held, Final: s.Final, Fallbacks: s.Fallbacks, Rejected: s.Rejected}
	document.Previous = withOutputs(s.Previous, func(part render.Part) *render.Output {
		if current, _ := s.Render.Part(part.Source); current.Output == part.Output {
			return nil // It is stored once.
		}
		return part.Output
	})
	for _, key := range slices.SortedFunc(maps.Keys(s.Retained), v1alpha1.ObjectKey.Compare) {
		document.Retained = append(document.Retained, retainedObject{key, s.Retained[key]})
	}
	plain, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	if len(plain) > maxStoredBytes && s.Previous != nil {
		s.Previous = nil
		return s.encode()
	}
	if len(plain) > maxStoredBytes {
		// It could be written, but no hub would read it back.
		return nil, problem.Stall(v1alpha1.ReasonInvalidSource,
			"with the objects that it replaces, the render is over the %d MiB that can be stored; split the profile", maxStoredBytes>>20)
	}
	var packed bytes.Buffer
	level := gzip.BestSpeed
	if len(plain) < 64<<10 {
		level = gzip.StatelessCompression // Setting up a compressor costs far more than a small render does.
	}
	compressor, err := gzip.NewWriterLevel(&packed, level)
	if err != nil {
		return nil, err
	}
	_, err = compressor.Write(plain)
	if err := errors.Join(err, compressor.Close()); err != nil {
		return nil, err
	}
	return packed.Bytes(), nil
}

// withOutputs returns a copy of inputs, which may be nil, with other outputs.
func withOutputs(inputs *render.Inputs, output func(render.Part) *render.Output) *render.Inputs {
	if inputs == nil {
		return nil
	}
	copied := *inputs
	copied.Parts = slices.Clone(inputs.Parts)
	for i, part := range copied.Parts {
		copied.Parts[i].Output = output(part)
	}
	return &copied
}

func decodeStored(packed []byte) (Stored, error) {
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return Stored{}, err
	}
	var document storedDocument
	if json.NewDecoder(io.LimitReader(plain, maxStoredBytes)).Decode(&document) != nil {
		return Stored{}, errors.New("it is damaged") // The decoder's error may quote a secret.
	}
	if document.Format != storedFormat {
		return Stored{}, fmt.Errorf("it has format %d, and this hub reads format %d", document.Format, storedFormat)
	}
	stored := Stored{
		Retained: map[v1alpha1.ObjectKey]*render.Object{}, Held: document.Held, Final: document.Final,
		Fallbacks: document.Fallbacks, Rejected: document.Rejected,
	}
	for _, retained := range document.Retained {
		if retained.Object == nil || retained.Object.Manifest == nil {
			return Stored{}, errors.New("a retained object has no body")
		}
		stored.Retained[retained.Key] = retained.Object
	}
	stored.Previous = withOutputs(document.Previous, func(part render.Part) *render.Output {
		current, _ := (&render.Render{Inputs: document.Inputs}).Part(part.Source)
		return cmp.Or(part.Output, current.Output)
	})
	outputs := slices.Collect(maps.Values(document.Fallbacks))
	for _, part := range slices.Concat(document.Inputs.Parts, cmp.Or(stored.Previous, &render.Inputs{}).Parts) {
		outputs = append(outputs, part.Output)
	}
	for _, output := range outputs {
		if output == nil || slices.Contains(output.Manifests, nil) {
			return Stored{}, errors.New("a part has no content")
		}
	}
	stored.Render, err = render.Assemble(document.Inputs)
	return stored, err
}
