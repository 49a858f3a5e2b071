// Package watch keeps a few hundred bytes about each delivered object, from
// watches on the inventory's kinds that are filtered by the agent's label.
package watch

import (
	"encoding/json"
	"hash/fnv"
	"slices"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/agent/fingerprint"
	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
)

// Object is what the agent remembers of one live object.
type Object struct {
	Key             v1alpha1.ObjectKey
	UID             types.UID
	ResourceVersion string
	Generation      int64
	Fingerprint     string
	Health          health.Verdict
	// Gone marks an object that was deleted; the other fields are as it last was.
	Gone bool

	// Culprit is the manager that gained fields when the fingerprint last changed.
	Culprit string
	// FirstGeneration is the generation at first sight. Nothing is known of how it came about.
	FirstGeneration int64
	// UnexplainedAt is the resourceVersion of the last change that no manager's entry accounts for.
	UnexplainedAt string
	// EditedAt is the resourceVersion of the last change to anything but status.
	EditedAt string

	replicas int64
	// spec is a hash that stands in for the generation where a whole object has none.
	spec    uint64
	writers []writer
}

// writer is a digest of one managedFields entry.
type writer struct {
	id     writerID
	time   int64
	fields uint64
	size   int
}

type writerID struct {
	manager      unique.Handle[string]
	ours, status bool
	slot         uint64
}

// Observe condenses an object as it is at first sight.
func Observe(key v1alpha1.ObjectKey, live metav1.Object, tools fields.Tools) *Object {
	object := &Object{
		Key: key, UID: live.GetUID(), ResourceVersion: live.GetResourceVersion(), Generation: live.GetGeneration(),
		Fingerprint: fingerprint.Of(key, live, tools), Health: health.Fine(),
		FirstGeneration: live.GetGeneration(), EditedAt: live.GetResourceVersion(),
	}
	if whole, ok := live.(*unstructured.Unstructured); ok {
		object.Health = health.Of(whole)
		object.replicas, _, _ = unstructured.NestedInt64(whole.Object, "spec", "replicas")
		if object.Generation == 0 {
			spec, _ := json.Marshal(whole.Object["spec"]) // It was decoded from JSON.
			object.spec = hash(spec)
		}
	}
	entries := live.GetManagedFields()
	object.writers = make([]writer, len(entries))
	for i := range entries {
		object.writers[i] = digest(&entries[i])
	}
	return object
}

func digest(entry *metav1.ManagedFieldsEntry) writer {
	w := writer{id: writerID{
		manager: unique.Make(entry.Manager), ours: fields.IsOurs(entry), status: fields.IsStatus(entry),
		slot: hash([]byte(string(entry.Operation) + entry.APIVersion + entry.Subresource)),
	}}
	if entry.Time != nil {
		w.time = entry.Time.Unix()
	}
	if entry.FieldsV1 != nil {
		raw := entry.FieldsV1.GetRawBytes()
		w.fields, w.size = hash(raw), len(raw)
	}
	return w
}

func hash(data []byte) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write(data)
	return sum.Sum64()
}

// Succeed fills in what can be told by comparing the object with its previous state.
func (o *Object) Succeed(previous *Object) {
	if previous == nil {
		return
	}
	if previous.UID != o.UID {
		o.Culprit = o.gainer(&Object{})
		return
	}
	o.Culprit, o.FirstGeneration, o.UnexplainedAt = previous.Culprit, previous.FirstGeneration, previous.UnexplainedAt
	if o.Fingerprint != previous.Fingerprint {
		o.Culprit = o.gainer(previous)
	}

	sameEditors := slices.Equal(o.editors(), previous.editors())
	var edited, explained bool
	if o.Generation > 0 {
		edited = o.Generation != previous.Generation
		// A write through /scale adds no entry when nobody owns the field.
		explained = o.Generation == previous.Generation+1 && (!sameEditors || o.replicas != previous.replicas)
	} else if slices.Equal(o.writers, previous.writers) && o.ResourceVersion != previous.ResourceVersion {
		// Entries are dated to the second, so a further write in the same second leaves them as they were.
		latest, sameSpec := o.latestWriters(), o.spec == previous.spec
		explained = sameSpec && len(latest) > 0 && !slices.ContainsFunc(latest, func(w writer) bool { return w.id.ours })
		edited = !explained || slices.ContainsFunc(latest, func(w writer) bool { return !w.id.status })
	}
	if edited && !explained {
		o.UnexplainedAt = o.ResourceVersion
	}
	if !edited && sameEditors {
		o.EditedAt = previous.EditedAt
	}
}

func (o *Object) editors() []writer {
	return slices.DeleteFunc(slices.Clone(o.writers), func(w writer) bool { return w.id.status })
}

func (o *Object) latestWriters() []writer {
	var latest int64
	for _, w := range o.writers {
		latest = max(latest, w.time)
	}
	return slices.DeleteFunc(slices.Clone(o.writers), func(w writer) bool { return w.time < latest })
}

// gainer names the foreign manager that wrote since previous. An entry that
// merely shrank belongs to a victim, not to the writer.
func (o *Object) gainer(previous *Object) string {
	for _, now := range slices.Backward(o.writers) {
		if now.id.ours || now.id.status {
			continue
		}
		i := slices.IndexFunc(previous.writers, func(then writer) bool { return then.id == now.id })
		if i < 0 || now.time != previous.writers[i].time || now.size > previous.writers[i].size {
			return now.id.manager.Value()
		}
	}
	return ""
}
