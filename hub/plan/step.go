package plan

import (
	"time"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// Op is what a step does to its object.
type Op string

// The operations.
const (
	None   Op = "None"
	Create Op = "Create"
	Update Op = "Update"
	// Recreate deletes and creates the object if the update would change anything.
	Recreate Op = "Recreate"
	Delete   Op = "Delete"
	// Release takes the object out of the inventory and leaves it in the cluster.
	Release Op = "Release"
	// Exists waits for someone else to make the object.
	Exists Op = "Exists"
	// Repair puts back what drifted, and Inspect only finds out what did.
	Repair  Op = "Repair"
	Inspect Op = "Inspect"
)

// Wait is what is awaited of an object, whether or not the step touches it.
type Wait string

// The waits.
const (
	WaitNone    Wait = "None"
	WaitHealthy Wait = "Healthy"
	WaitGone    Wait = "Gone"
)

// Step is what is to be done about one object.
type Step struct {
	*Node
	Op     Op
	Wait   Wait
	Reason string

	// Entry is the inventory's entry when the plan was made, or nil.
	Entry *v1alpha1.Entry
	// Notice is the agent's standing notice on that entry, or nil.
	Notice *v1alpha1.DriftNotice
	// Look is set when the live object must be read before it is written.
	Look bool
	// Enforce is set when additions by hand are to be removed.
	Enforce bool
	// Shared marks an object that several profiles hold together.
	Shared bool
	// Owner is the profile that the object's annotation names.
	Owner string
	// Configs and Restart go into the entry, and Restart into the pod template.
	Configs, Restart string
	// RestartLater marks a workload that a later plan rolls, once its configuration is applied.
	RestartLater bool

	// Outcome and Until are what an inspection records if it finds drift.
	Outcome v1alpha1.DriftOutcome
	Until   time.Time
	// Held marks a deletion that waits for approval.
	Held bool
	// Offered marks a release whose heir has yet to take the object. The entry
	// stays meanwhile, or nobody would delete the object if the heir dropped it too.
	Offered bool

	// BlockedBy is set by Walk on a step that is due and cannot run yet.
	BlockedBy *Step
}

// Intent returns the entry that is recorded before the step runs.
func (s *Step) Intent() *v1alpha1.Entry {
	entry := s.newEntry()
	if s.Entry != nil {
		entry = *s.Entry
	}
	entry.State = v1alpha1.EntryPending
	return &entry
}

// Achieved returns the entry for the step once it has succeeded, but for what the live object must supply.
func (s *Step) Achieved() *v1alpha1.Entry {
	entry := s.newEntry()
	entry.Content, entry.Configs, entry.Restart = s.Content, s.Configs, s.Restart
	if policy := s.Object.Manifest.Policy; policy.Apply == v1alpha1.ApplyCreateOnly || policy.Drift == v1alpha1.DriftIgnore {
		entry.Watch = v1alpha1.WatchExistence
	}
	return &entry
}

func (s *Step) newEntry() v1alpha1.Entry {
	entry := v1alpha1.Entry{ObjectKey: s.Key, Version: s.Resource.Version, Resource: s.Resource.Resource}
	if s.Object != nil {
		entry.Source = s.Object.Source
	}
	return entry
}

// Situation is all that a plan is made from.
type Situation struct {
	Claimant Claimant
	Graph    *Graph
	Entries  map[v1alpha1.ObjectKey]*v1alpha1.Entry
	// Body returns the declaration behind an entry, or nil.
	Body    func(*v1alpha1.Entry) *render.Object
	Notices map[v1alpha1.ObjectKey]*v1alpha1.DriftNotice
	// Declared is the render that the graph is of.
	Declared *render.Render
	// Rivals lists, for the objects that have any, the other profiles that declare them.
	Rivals map[v1alpha1.ObjectKey][]Rival

	Mode v1alpha1.SyncMode
	// NewRevision is set in the pass that takes up a revision.
	NewRevision bool
	Reloader    bool
	Now         time.Time
}

// notice returns the agent's notice on an entry, unless the hub has dealt with the object since.
func (s *Situation) notice(entry *v1alpha1.Entry) *v1alpha1.DriftNotice {
	if entry == nil || len(s.Notices) == 0 {
		return nil
	}
	notice := s.Notices[entry.ObjectKey]
	if notice == nil || notice.Baseline != entry.ResourceVersion ||
		notice.Change == v1alpha1.ChangeDeleted && entry.State != v1alpha1.EntryApplied {
		return nil
	}
	return notice
}

// enforces reports whether drift of the object is to be undone now.
func (s *Situation) enforces(object *render.Object) bool {
	if object.Manifest.Policy.Drift != "" {
		return false
	}
	return s.Mode == v1alpha1.SyncDriftDetection || s.Mode != v1alpha1.SyncDriftReport && s.NewRevision
}

func waitFor(node *Node) Wait {
	if node.Object.Manifest.Policy.NoWait || !health.Readable(node.Key) || render.IsMilestone(node.Key) {
		return WaitNone
	}
	return WaitHealthy
}
