package render

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"mooring.dev/mooring/api/v1alpha1"
)

// Selector is a compiled v1alpha1.Target.
type Selector struct {
	// patterns are for group, version, kind, namespace and name.
	patterns            [5]*regexp.Regexp
	labels, annotations labels.Selector
}

// NewSelector compiles a target. A nil one selects everything.
func NewSelector(target *v1alpha1.Target) (s *Selector, err error) {
	s, target = &Selector{}, cmp.Or(target, &v1alpha1.Target{})
	for i, pattern := range []string{target.Group, target.Version, target.Kind, target.Namespace, target.Name} {
		if s.patterns[i], err = regexp.Compile("^(?:" + cmp.Or(pattern, ".*") + ")$"); err != nil {
			return nil, err
		}
	}
	if s.labels, err = labels.Parse(target.LabelSelector); err != nil {
		return nil, fmt.Errorf("labelSelector: %w", err)
	}
	if s.annotations, err = labels.Parse(target.AnnotationSelector); err != nil {
		return nil, fmt.Errorf("annotationSelector: %w", err)
	}
	return s, nil
}

// Matches reports whether the target selects an object.
func (s *Selector) Matches(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind()
	namespace := cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
	for i, text := range []string{kind.Group, kind.Version, kind.Kind, namespace, object.GetName()} {
		if !s.patterns[i].MatchString(text) {
			return false
		}
	}
	return s.labels.Matches(labels.Set(object.GetLabels())) && s.annotations.Matches(labels.Set(object.GetAnnotations()))
}

type exclusion struct {
	selector *Selector
	paths    []string
}

type exclusions []exclusion

func compileExclusions(specs []v1alpha1.DriftExclusion) (exclusions, error) {
	var compiled exclusions
	for i, spec := range specs {
		selector, err := NewSelector(spec.Target)
		if err != nil {
			return nil, fmt.Errorf("driftExclusions[%d].target: %w", i, err)
		}
		compiled = append(compiled, exclusion{selector, spec.Paths})
	}
	return compiled, nil
}

func (all exclusions) of(manifest *Manifest) []string {
	if len(all) == 0 {
		return nil
	}
	object := manifest.Unstructured()
	var paths []string
	for _, exclusion := range all {
		if exclusion.selector.Matches(object) {
			paths = append(paths, exclusion.paths...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
