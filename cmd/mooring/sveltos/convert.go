package sveltos

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
)

// Severity says what a finding means for its object.
type Severity int

// The severities, the mildest first.
const (
	// Note tells of something that is carried in another form, or that needs no counterpart.
	Note Severity = iota
	// Lost tells of something that the converted object lacks, or does differently.
	Lost
	// Refused tells why an object is not converted.
	Refused
)

// Finding is one thing to know about a conversion.
type Finding struct {
	Severity Severity
	// Field is empty for the object as a whole.
	Field, Text string
}

// Conversion is what became of one object of Sveltos.
type Conversion struct {
	Source *unstructured.Unstructured
	// Object is nil if the source was refused, or has no counterpart.
	Object   *unstructured.Unstructured
	Findings []Finding
}

func (c *Conversion) add(severity Severity, field, format string, args ...any) {
	c.Findings = append(c.Findings, Finding{severity, field, fmt.Sprintf(format, args...)})
}

// Worst returns the severity of the gravest finding.
func (c *Conversion) Worst() Severity {
	worst := Note
	for _, finding := range c.Findings {
		worst = max(worst, finding.Severity)
	}
	return worst
}

// Options are the settings that Sveltos has no field for.
type Options struct {
	// Placement and AgentNamespace are given to every cluster, unless they are empty.
	Placement, AgentNamespace string
}

// Convert converts the objects of Sveltos. The others serve to look up the Secrets and sources that those name.
func Convert(live *Live, options Options) ([]*Conversion, error) {
	schemas, err := loadSchemas()
	if err != nil {
		return nil, err
	}
	v := &converter{Options: options, live: live, schemas: schemas, others: map[string][]*unstructured.Unstructured{}}
	var sources []*unstructured.Unstructured
	for _, object := range live.Objects {
		if inDomain(object.GroupVersionKind().Group) {
			sources = append(sources, object)
		} else {
			v.others[object.GetName()] = append(v.others[object.GetName()], object)
		}
	}
	var conversions []*Conversion
	seen := map[string]*unstructured.Unstructured{}
	for _, source := range sources {
		if earlier := seen[describe(source)]; earlier == nil {
			seen[describe(source)] = source
			conversions = append(conversions, v.convert(source))
		} else if !reflect.DeepEqual(earlier, source) {
			return nil, fmt.Errorf("%s is given twice, and the two differ; leave one out", describe(source))
		}
	}
	return conversions, nil
}

type converter struct {
	Options
	live    *Live
	schemas *schemas
	// others holds the objects that are not Sveltos' own, by name.
	others map[string][]*unstructured.Unstructured
}

func (v *converter) convert(source *unstructured.Unstructured) *Conversion {
	c := &Conversion{Source: source}
	switch kind := source.GroupVersionKind(); {
	case isProfile(source):
		v.profile(c, c.begin(kind.Kind))
	case isCluster(source):
		v.cluster(c, c.begin(kindWorkloadCluster))
	case kind.Kind == kindSummary || kind.Kind == "ClusterConfiguration" || kind.Kind == "ClusterReport":
		c.add(Note, "", "it is a record of Sveltos' work, and Mooring keeps its own")
		return c
	default:
		c.add(Refused, "", "only the kinds SveltosCluster, ClusterProfile and Profile have a counterpart in Mooring")
		return c
	}
	if v.schemas.fit(c); c.Worst() == Refused {
		c.Object = nil
	}
	return c
}

func isProfile(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind()
	return kind.Group == configGroup && (kind.Kind == v1alpha1.KindClusterProfile || kind.Kind == v1alpha1.KindProfile)
}

func isCluster(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().Group == libGroup && object.GetKind() == kindCluster
}

// begin makes the object, with the source's spec and metadata, and returns its spec.
func (c *Conversion) begin(kind string) map[string]any {
	source := c.Source.DeepCopy().Object
	spec, isMapping := source["spec"].(map[string]any)
	if !isMapping {
		if spec = map[string]any{}; source["spec"] != nil {
			c.add(Refused, "spec", "it must be a mapping")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(source)) {
		// It is most likely a field of the spec that has lost its indentation.
		if !slices.Contains([]string{"apiVersion", "kind", "metadata", "spec", "status"}, name) {
			c.add(Refused, name, "no object has such a field; does it belong in the spec?")
		}
	}
	c.Object = &unstructured.Unstructured{Object: map[string]any{"apiVersion": v1alpha1.GroupVersion().String(), "kind": kind, "spec": spec}}
	c.carryMetadata()
	return spec
}
