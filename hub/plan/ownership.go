package plan

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// Claimant is the profile that a plan is for.
type Claimant struct {
	Profile string
	// Agent is the agent's namespace, which tells apart the registrations of one cluster.
	Agent         string
	Tier          int32
	TakeOwnership bool
	// SharesIdentical lets profiles hold together an object that they declare alike. It
	// is for the management cluster, where a profile is delivered once for each of its clusters.
	SharesIdentical bool
}

// Rival is another profile that declares an object.
type Rival struct {
	Profile string
	Tier    int32
	// Active is false for a profile that left its records behind, or that a new hub has yet to be given.
	// To a ClusterProfile no Profile is active, so that none can hold up or inherit what it drops.
	Active bool
	Object *render.Object
	Entry  *v1alpha1.Entry
}

// Title is the ground on which a profile writes an existing object.
type Title int

// The titles.
const (
	// Held objects are ours, or come from another profile with their fields already under our manager.
	Held Title = iota
	// Adopted objects come from another tool, whose fields are taken over.
	Adopted
	// Borrowed objects are used and left alone.
	Borrowed
)

// TitleTo says on which ground the claimant may write a live object, or returns the conflict.
func (c Claimant) TitleTo(step *Step, live metav1.Object, rivals []Rival) (Title, error) {
	c.TakeOwnership = c.TakeOwnership || step.Object.TakesOwnership()
	title, err := c.titleTo(step, live, rivals)
	if err != nil && step.Object.FromCRDsFolder() {
		return Borrowed, nil
	}
	return title, err
}

func (c Claimant) titleTo(step *Step, live metav1.Object, rivals []Rival) (Title, error) {
	owner := live.GetAnnotations()[v1alpha1.OwnerAnnotation]
	elsewhere := c.deliveredElsewhere(live)
	holder := slices.IndexFunc(rivals, func(rival Rival) bool { return rival.Profile == owner })
	superior := c.Superior(step.Entry, live, rivals)
	switch {
	case step.Key.Is(v1alpha1.KindNamespace) && c.isTenant(c.Profile):
		return c.titleToNamespace(step, live, rivals)
	case superior != "":
		return 0, belongsToSuperior(superior)
	case step.Key.Is(v1alpha1.KindNamespace) && elsewhere:
		return Borrowed, nil
	case step.Key.Is(v1alpha1.KindNamespace):
		return Held, nil
	case elsewhere && c.TakeOwnership:
		return Held, nil
	case elsewhere:
		return 0, conflict("it was delivered through the agent namespace %.63s; set takeOwnership to take it over",
			live.GetLabels()[v1alpha1.AgentLabel])
	case holder >= 0 && !step.Shared:
		return Held, c.outranks(rivals[holder])
	case owner != "" && appliedByUs(live), step.Entry != nil && step.Entry.UID != "":
		// Ours, dropped by another profile, or ours until someone tampered with it.
		return Held, nil
	case c.TakeOwnership, owner == c.Profile, inSameRelease(step, live):
		return Adopted, nil
	}
	return 0, conflict("it exists and does not belong to Mooring; set takeOwnership to adopt it, or remove it")
}

// Outranked returns the conflict with a profile whose inventory holds the step's
// object. The live object cannot tell while it is missing, and whoever deleted
// it must not thereby hand it to the faster profile.
func (c Claimant) Outranked(step *Step, rivals []Rival) error {
	// Namespaces and CRDs can be shared, which TitleTo settles.
	if step.Op == Exists || step.Shared || step.Key.Is(v1alpha1.KindNamespace, v1alpha1.KindCRD) || step.Entry != nil && step.Entry.UID != "" {
		return nil
	}
	var best *Rival
	for i, rival := range rivals {
		switch {
		case !rival.Active || rival.Entry == nil || rival.Entry.UID == "":
		case c.Defers(rival.Profile):
			return belongsToSuperior(rival.Profile)
		case best == nil || rival.Tier < best.Tier:
			best = &rivals[i]
		}
	}
	if best == nil {
		return nil
	}
	return c.outranks(*best)
}

func (c Claimant) outranks(holder Rival) error {
	switch {
	case c.Overrides(holder.Profile):
	case c.Defers(holder.Profile):
		return belongsToSuperior(holder.Profile)
	case holder.Active && c.Tier >= holder.Tier:
		return conflict("it belongs to profile %s (tier %d); give this profile a lower tier, or remove the object from one of them",
			holder.Profile, holder.Tier)
	case !holder.Active && !c.TakeOwnership && !c.isSibling(holder.Profile):
		return conflict("it belongs to profile %s, which is no longer delivered here; set takeOwnership to take it over", holder.Profile)
	}
	return nil
}

// localNameLength is how much of a profile's name goes into its IDs on the management cluster, before a dot and a hash.
const localNameLength = 46

// isSibling reports whether an ID on the management cluster is the same profile's, for
// another of its clusters. A name that may have been cut short proves nothing.
func (c Claimant) isSibling(id string) bool {
	dot := strings.LastIndexByte(id, '.')
	return c.SharesIdentical && dot > 0 && dot < localNameLength && dot == strings.LastIndexByte(c.Profile, '.') && id[:dot] == c.Profile[:dot]
}

func conflict(format string, args ...any) error {
	return problem.Stall(v1alpha1.ReasonConflict, format, args...)
}

// MayDelete reports whether a live object is still the one that the entry stands for.
func (c Claimant) MayDelete(entry *v1alpha1.Entry, live metav1.Object) bool {
	owner := live.GetAnnotations()[v1alpha1.OwnerAnnotation]
	if c.deliveredElsewhere(live) || c.Defers(owner) || owner != "" && owner != c.Profile && !c.SharesIdentical {
		return false
	}
	// Another UID is ours if we made the object and crashed before recording it.
	return live.GetUID() == entry.UID || owner == c.Profile && appliedByUs(live)
}

// deliveredElsewhere tells another registration's label from one that somebody edited.
func (c Claimant) deliveredElsewhere(live metav1.Object) bool {
	agent := live.GetLabels()[v1alpha1.AgentLabel]
	return agent != "" && agent != c.Agent &&
		fields.Parse(live.GetManagedFields()).Ours().Has(fieldpath.MakePathOrDie("metadata", "labels", v1alpha1.AgentLabel))
}

func appliedByUs(live metav1.Object) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return fields.IsOurs(&entry) })
}
