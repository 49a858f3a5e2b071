package render

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"mooring.dev/mooring/api/v1alpha1"
)

// The API server refuses larger requests.
const maxObjectBytes = 3 << 20

// Manifest is one object, ready to apply. Only its position and body are stored; the rest follows from the body.
type Manifest struct {
	Position
	Body json.RawMessage `json:"body"`

	// Key has the namespace as written, which may be missing or out of place.
	Key     v1alpha1.ObjectKey `json:"-"`
	Version string             `json:"-"`
	Hash    string             `json:"-"`
	Policy  Policy             `json:"-"`
	Facts   Facts              `json:"-"`
}

// NewManifest checks and tidies a document, which it takes over. The warnings say what it had to put right.
func NewManifest(document Document) (manifest *Manifest, warnings []string, err error) {
	object := &unstructured.Unstructured{Object: document.Content}
	if err := checkIdentity(object); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", document.Position, err)
	}
	manifest = &Manifest{Position: document.Position}
	if warnings, err = normalize(object); err == nil {
		manifest.Body, err = json.Marshal(object.Object)
	}
	if err == nil {
		err = manifest.derive(object)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %s: %w", document.Position, KeyOf(object), err)
	}
	return manifest, warnings, nil
}

// UnmarshalJSON reads a stored manifest.
func (m *Manifest) UnmarshalJSON(data []byte) error {
	type stored Manifest
	if err := json.Unmarshal(data, (*stored)(m)); err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(m.Body, &object.Object); err != nil {
		return err
	}
	if err := checkIdentity(object); err != nil {
		return err
	}
	return m.derive(object)
}

func (m *Manifest) derive(object *unstructured.Unstructured) (err error) {
	if len(m.Body) > maxObjectBytes {
		return fmt.Errorf("it is larger than the %d MiB that an API server accepts", maxObjectBytes>>20)
	}
	m.Key, m.Version = KeyOf(object), object.GroupVersionKind().Version
	m.Hash = Hash(m.Body)
	m.Facts = factsOf(m.Key, object)
	m.Policy, err = policyOf(m.Key, object.GetAnnotations())
	return err
}

// Unstructured returns a copy of the body for the caller to change.
func (m *Manifest) Unstructured() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	// Every way of making a Manifest has encoded or decoded this body already.
	_ = utiljson.Unmarshal(m.Body, &object.Object)
	return object
}

// GroupVersionKind returns the manifest's apiVersion and kind.
func (m *Manifest) GroupVersionKind() schema.GroupVersionKind {
	return m.Key.GroupKind().WithVersion(m.Version)
}

// KeyOf returns an object's identity.
func KeyOf(object *unstructured.Unstructured) v1alpha1.ObjectKey {
	kind := object.GroupVersionKind()
	return v1alpha1.ObjectKey{Group: kind.Group, Kind: kind.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// Hash returns a short hash of a sequence of texts.
func Hash[Text ~string | ~[]byte](texts ...Text) string {
	sum := sha256.New()
	for _, text := range texts {
		_, _ = fmt.Fprintf(sum, "%d:", len(text))
		sum.Write([]byte(text))
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

var apiVersionPattern = regexp.MustCompile(`^([a-z0-9][-a-z0-9.]*/)?[a-z0-9][-a-z0-9]*$`)

func checkIdentity(object *unstructured.Unstructured) error {
	for _, field := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"} {
		value, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(field, ".")...)
		text, isText := value.(string)
		switch {
		case value != nil && !isText:
			return fmt.Errorf("%s must be a string; quote it", field)
		case text == "" && field == "metadata.name" && object.GetGenerateName() != "":
			return errors.New("metadata.generateName cannot be applied; give the object a name")
		case text == "" && field != "metadata.namespace":
			return fmt.Errorf("%s is missing", field)
		case field == "apiVersion" && !apiVersionPattern.MatchString(text):
			return errors.New("apiVersion is not of the form group/version")
		case field != "apiVersion" && (len(text) > 253 || len(content.IsPathSegmentName(text)) > 0):
			return fmt.Errorf(`%s is over 253 characters long, or holds "/" or "%%"`, field)
		}
	}
	return nil
}
