package render

import (
	"encoding/json"
	"fmt"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
)

// Object is a manifest together with how its profile treats it.
type Object struct {
	Manifest *Manifest `json:"manifest"`
	Provenance
	// Exclusions are the JSON pointers of the fields that are left to others.
	Exclusions []string `json:"exclusions,omitempty"`
	// secrets are its output's. They are not stored for an object that is only retained, which is then Sensitive.
	secrets []string
}

// Content identifies what is enforced. An object whose content is unchanged costs no request.
func (o *Object) Content() string {
	if len(o.Exclusions) == 0 {
		return o.Manifest.Hash
	}
	return Hash(append([]string{o.Manifest.Hash}, o.Exclusions...)...)
}

// Origin says where a person finds the object.
func (o *Object) Origin() string {
	if o.Manifest.File == "" {
		return o.Source
	}
	return fmt.Sprintf("%s, %s", o.Source, o.Manifest.Position)
}

// IsSecret reports whether the object's values must not be shown.
func (o *Object) IsSecret() bool { return o.Sensitive || o.Manifest.Key.Is(v1alpha1.KindSecret) }

// MaskValues takes the values that were given to the object's chart out of a text.
func (o *Object) MaskValues(text string) string { return Mask(text, o.secrets) }

// HasValues reports whether the object's chart was given any values to mask.
func (o *Object) HasValues() bool { return len(o.secrets) > 0 }

// Retained returns the object in the form in which it outlives its render.
func (o *Object) Retained() *Object {
	if !o.HasValues() {
		return o
	}
	retained := *o
	retained.Sensitive = true
	return &retained
}

// FromCRDsFolder reports whether the object stands in a chart's crds/, and so outside the release.
func (o *Object) FromCRDsFolder() bool {
	return o.Chart != nil && strings.Contains(o.Manifest.File, "/crds/") && !strings.Contains(o.Manifest.File, "/templates/")
}

// TakesOwnership reports whether the object's chart asks to adopt what exists.
func (o *Object) TakesOwnership() bool {
	return o.Chart != nil && (o.Chart.Options.InstallOptions.TakeOwnership || o.Chart.Options.UpgradeOptions.TakeOwnership)
}

// Recreatable reports whether the object may be deleted to change an immutable field.
func (o *Object) Recreatable() bool {
	strategy := o.Manifest.Policy.Apply
	asked := o.Options.Force || strategy == v1alpha1.ApplyRecreate || strategy == v1alpha1.ApplyAlwaysRecreate
	return asked && !o.Manifest.Key.HoldsData() && o.Manifest.Policy.Delete != v1alpha1.DeleteNever
}

// Unite returns the first of several declarations of one Namespace, with the
// labels and annotations of all. Where they differ, the earlier wins.
func Unite(first *Object, others ...*Object) *Object {
	body := first.Manifest.Unstructured()
	metadata := mapAt(body.Object, "metadata")
	united := *first
	keep := first.Manifest.Policy.Delete != v1alpha1.DeleteAlways
	for _, other := range others {
		theirs := mapAt(other.Manifest.Unstructured().Object, "metadata")
		keep = keep || other.Manifest.Policy.Delete != v1alpha1.DeleteAlways
		united.Sensitive = united.Sensitive || other.Sensitive
		for _, field := range []string{"labels", "annotations"} {
			for key, value := range mapAt(theirs, field) {
				if metadata[field] == nil {
					metadata[field] = map[string]any{}
				}
				if entries := mapAt(metadata, field); entries[key] == nil {
					entries[key] = value
				}
			}
		}
	}
	// One declaration's wish to delete it must not become everyone's.
	if annotations := mapAt(metadata, "annotations"); keep && annotations[v1alpha1.DeleteAnnotation] == string(v1alpha1.DeleteAlways) {
		delete(annotations, v1alpha1.DeleteAnnotation)
	}
	manifest := *first.Manifest
	manifest.Body, _ = json.Marshal(body.Object) // It was decoded from JSON.
	manifest.Hash = Hash(manifest.Body)
	united.Manifest = &manifest
	return &united
}
