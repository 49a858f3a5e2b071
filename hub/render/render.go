package render

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
)

// Inputs is what a Render is assembled from, and the form in which it is stored.
type Inputs struct {
	Parts      []Part                    `json:"parts,omitempty"`
	Exclusions []v1alpha1.DriftExclusion `json:"exclusions,omitempty"`
}

// Revision is a hash of the inputs.
func (in Inputs) Revision() string {
	texts := [][]byte{encode(in.Exclusions)}
	for _, part := range in.Parts {
		texts = append(texts, encode(part.Provenance), []byte(part.Output.Revision))
	}
	return Hash(texts...)
}

func encode[Plain Provenance | []v1alpha1.DriftExclusion](value Plain) []byte {
	encoded, _ := json.Marshal(value) // Strings and numbers always encode.
	return encoded
}

// Render is everything that one profile declares for a cluster.
type Render struct {
	Inputs   Inputs
	Revision string
	Objects  []*Object
	Warnings []string

	// sorted has the objects in the order of compareKeys. A large fleet has many small renders, for which a map is large.
	sorted []*Object
}

// Assemble joins the parts. An object may be declared twice if the two are
// the same, if their sources differ in tier, if one is in a chart's crds/, or
// if it is a Namespace.
func Assemble(in Inputs) (*Render, error) {
	exclusions, err := compileExclusions(in.Exclusions)
	if err != nil {
		return nil, err
	}
	r := &Render{Inputs: in, Revision: in.Revision()}
	places := map[v1alpha1.ObjectKey]int{}
	for _, part := range in.Parts {
		for _, warning := range part.Output.Warnings {
			r.Warnings = append(r.Warnings, part.Source+", "+warning)
		}
		part.Sensitive = part.Sensitive || part.Output.Sensitive
		for _, manifest := range part.Output.Manifests {
			object := &Object{Manifest: manifest, Provenance: part.Provenance, secrets: part.Output.Secrets}
			if !IsMilestone(manifest.Key) {
				object.Exclusions = exclusions.of(manifest)
			}
			if err := r.add(object, places); err != nil {
				return nil, err
			}
		}
	}
	r.sorted = slices.Clone(r.Objects)
	slices.SortFunc(r.sorted, func(a, b *Object) int { return compareKeys(a.defaultedKey(), b.defaultedKey()) })
	return r, nil
}

func (o *Object) defaultedKey() v1alpha1.ObjectKey {
	key := o.Manifest.Key
	key.Namespace = cmp.Or(key.Namespace, metav1.NamespaceDefault)
	return key
}

// compareKeys looks at the namespace last, since only a cluster can say whether it counts.
func compareKeys(a, b v1alpha1.ObjectKey) int {
	if order := strings.Compare(a.Name, b.Name); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.Kind, b.Kind), strings.Compare(a.Group, b.Group), strings.Compare(a.Namespace, b.Namespace))
}

func (r *Render) add(object *Object, places map[v1alpha1.ObjectKey]int) error {
	key := object.defaultedKey()
	at, repeated := places[key]
	if !repeated {
		places[key] = len(r.Objects)
		r.Objects = append(r.Objects, object)
		return nil
	}
	winner, loser := r.Objects[at], object
	if loser.Options.Tier < winner.Options.Tier {
		winner, loser = loser, winner
	}
	switch {
	case winner.Manifest.Hash == loser.Manifest.Hash, loser.FromCRDsFolder():
	case winner.FromCRDsFolder():
		winner = loser
	case key.Is(v1alpha1.KindNamespace):
		winner = Unite(winner, loser)
	case winner.Options.Tier == loser.Options.Tier:
		return DeclaredTwice(winner, loser)
	}
	r.Objects[at] = winner
	return nil
}

// DeclaredTwice describes two declarations of one object that disagree.
func DeclaredTwice(first, second *Object) error {
	return fmt.Errorf("%s: %s is also declared, differently, in %s; remove one, or give one source a lower tier",
		second.Origin(), second.Manifest.Key, first.Origin())
}

// Find returns the declaration of an object in a cluster, or nil. A nil Render declares nothing.
func (r *Render) Find(key v1alpha1.ObjectKey) *Object {
	if r == nil {
		return nil
	}
	at, found := slices.BinarySearchFunc(r.sorted, key, func(o *Object, key v1alpha1.ObjectKey) int { return compareKeys(o.defaultedKey(), key) })
	if !found && key.Namespace == "" && at < len(r.sorted) {
		next := r.sorted[at].Manifest.Key
		found = next.Name == key.Name && next.GroupKind() == key.GroupKind()
	}
	if found {
		return r.sorted[at]
	}
	return nil
}

// Part returns the part that a source rendered to.
func (r *Render) Part(source string) (Part, bool) {
	if r == nil {
		return Part{}, false
	}
	at := slices.IndexFunc(r.Inputs.Parts, func(part Part) bool { return part.Source == source })
	if at < 0 {
		return Part{}, false
	}
	return r.Inputs.Parts[at], true
}
