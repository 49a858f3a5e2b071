package plan

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/render"
)

// IsTenant reports whether an ID is that of a Profile. On the management cluster, IDs end in a dot and a hash.
func IsTenant(id string, local bool) bool {
	if dot := strings.LastIndexByte(id, '.'); local && dot >= 0 {
		id = id[:dot]
	}
	return v1alpha1.IsTenantID(id)
}

func (c Claimant) isTenant(id string) bool { return IsTenant(id, c.SharesIdentical) }

// Defers reports whether the claimant is a Profile and the owner a ClusterProfile, from which it takes nothing.
func (c Claimant) Defers(owner string) bool {
	return owner != "" && c.isTenant(c.Profile) && !c.isTenant(owner)
}

// Overrides reports whether the claimant is a ClusterProfile and the owner a Profile, whose tier then does not count.
func (c Claimant) Overrides(owner string) bool { return !c.isTenant(c.Profile) && c.isTenant(owner) }

// Superior names the ClusterProfile that a live object must be left to, if the claimant is a Profile.
// The inventories count as well as the annotation, which a tenant may be able to edit.
func (c Claimant) Superior(entry *v1alpha1.Entry, live metav1.Object, rivals []Rival) string {
	for _, rival := range rivals {
		if c.Defers(rival.Profile) && rival.Entry != nil && rival.Entry.UID == live.GetUID() {
			return rival.Profile
		}
	}
	owner := live.GetAnnotations()[v1alpha1.OwnerAnnotation]
	if !c.Defers(owner) {
		return ""
	}
	annotation := fieldpath.MakePathOrDie("metadata", "annotations", v1alpha1.OwnerAnnotation)
	if entry != nil && entry.UID == live.GetUID() && !fields.Parse(live.GetManagedFields()).Ours().Has(annotation) {
		return "" // It is the tenant's, and someone has edited the annotation.
	}
	return owner
}

func belongsToSuperior(owner string) error {
	return conflict("it belongs to ClusterProfile %.63s, and a Profile takes nothing from one; remove it from this profile", owner)
}

// titleToNamespace is for a Profile. It joins no union, in which one's labels
// would be written with another's rights: it holds a Namespace alone, or only uses it.
func (c Claimant) titleToNamespace(step *Step, live metav1.Object, rivals []Rival) (Title, error) {
	owner := live.GetAnnotations()[v1alpha1.OwnerAnnotation]
	if superior := c.Superior(step.Entry, live, rivals); superior != "" {
		owner = superior
	} else if !c.deliveredElsewhere(live) && !slices.ContainsFunc(rivals, func(rival Rival) bool { return rival.Active && rival.Profile == owner }) {
		return Held, nil
	}
	declared := step.Object.Manifest.Unstructured()
	if includes(live.GetLabels(), declared.GetLabels()) && includes(live.GetAnnotations(), declared.GetAnnotations()) {
		return Borrowed, nil
	}
	return 0, conflict("it belongs to profile %.63s, and a Profile adds no labels or annotations to another's Namespace; declare it without them", owner)
}

func includes(all, some map[string]string) bool {
	for key, value := range some {
		if found, has := all[key]; !has || found != value {
			return false
		}
	}
	return true
}

// partners returns the rivals with which the claimant holds an object together, if it does.
func (c Claimant) partners(node *Node, rivals []Rival) []Rival {
	if len(rivals) == 0 {
		return nil
	}
	rivals = slices.DeleteFunc(slices.Clone(rivals), func(rival Rival) bool { return c.Overrides(rival.Profile) })
	apart := func(rival Rival) bool { return rival.Object.Content() != node.Content || c.Defers(rival.Profile) }
	if node.Key.Is(v1alpha1.KindNamespace) && !c.isTenant(c.Profile) || c.SharesIdentical && !slices.ContainsFunc(rivals, apart) {
		return rivals
	}
	return nil
}

// HasHeir reports whether another profile will take over what the claimant drops. No ClusterProfile takes a tenant's release.
func (c Claimant) HasHeir(key v1alpha1.ObjectKey, rivals []Rival) bool {
	return slices.ContainsFunc(rivals, func(rival Rival) bool { return rival.Active && (!render.IsMilestone(key) || !c.Defers(rival.Profile)) })
}

// Confine fails if an object is anywhere but in the namespace.
func (g *Graph) Confine(namespace string) error {
	for _, node := range g.Nodes {
		if node.Key.Namespace != namespace {
			return fmt.Errorf("%s: %s is outside the namespace %s, and a Profile delivers locally only to its own", node.Object.Origin(), node.Key, namespace)
		}
	}
	return nil
}
