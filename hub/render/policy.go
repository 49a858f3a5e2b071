package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
)

// Policy is what an object's annotations ask for.
type Policy struct {
	Apply     v1alpha1.ApplyStrategy
	Delete    v1alpha1.DeletePolicy
	Drift     v1alpha1.DriftPolicy
	NoWait    bool
	DependsOn []v1alpha1.ObjectKey
}

// synonym is another tool's annotation that works as one of ours.
type synonym struct {
	// An empty value means that presence is enough.
	key, value string
	ours, as   string
}

func synonyms() []synonym {
	return []synonym{
		{"projectsveltos.io/template", "", v1alpha1.TemplateAnnotation, "true"},
		{"projectsveltos.io/driftDetectionIgnore", "", v1alpha1.DriftAnnotation, string(v1alpha1.DriftIgnore)},
		{"projectsveltos.io/forceRecreate", "", v1alpha1.ApplyAnnotation, string(v1alpha1.ApplyRecreate)},
		{"helm.sh/resource-policy", "keep", v1alpha1.DeleteAnnotation, string(v1alpha1.DeleteNever)},
	}
}

// Annotation returns the value of one of our annotations, or what a synonym makes it.
func Annotation(annotations map[string]string, key string) string {
	if value, set := annotations[key]; set {
		return value
	}
	for _, s := range synonyms() {
		if value, set := annotations[s.key]; set && s.ours == key && (s.value == "" || strings.EqualFold(strings.TrimSpace(value), s.value)) {
			return s.as
		}
	}
	return ""
}

func policyOf(key v1alpha1.ObjectKey, annotations map[string]string) (Policy, error) {
	var policy Policy
	var wait string
	err := cmp.Or(
		checkKeys(key, annotations),
		choose(&policy.Apply, annotations, v1alpha1.ApplyAnnotation,
			v1alpha1.ApplyCreateOnly, v1alpha1.ApplyExists, v1alpha1.ApplyRecreate, v1alpha1.ApplyAlwaysRecreate),
		choose(&policy.Delete, annotations, v1alpha1.DeleteAnnotation, v1alpha1.DeleteNever, v1alpha1.DeleteAlways),
		choose(&policy.Drift, annotations, v1alpha1.DriftAnnotation, v1alpha1.DriftIgnore, v1alpha1.DriftReport),
		choose(&wait, annotations, v1alpha1.WaitAnnotation, "true", "false"),
	)
	if err != nil {
		return policy, err
	}
	policy.NoWait = wait == "false"
	for reference := range strings.SplitSeq(annotations[v1alpha1.DependsOnAnnotation], ",") {
		if reference = strings.TrimSpace(reference); reference == "" {
			continue
		}
		dependency, err := parseDependency(reference)
		if err != nil {
			return policy, err
		}
		policy.DependsOn = append(policy.DependsOn, dependency)
	}
	if key.HoldsData() && policy.Apply == v1alpha1.ApplyAlwaysRecreate {
		policy.Apply = v1alpha1.ApplyRecreate // Which the applier refuses only if it comes to it.
	}
	return policy, nil
}

// checkKeys refuses a misspelt annotation of ours, which could be the one that was to keep the object.
func checkKeys(key v1alpha1.ObjectKey, annotations map[string]string) error {
	policies := []string{v1alpha1.ApplyAnnotation, v1alpha1.DeleteAnnotation, v1alpha1.DriftAnnotation, v1alpha1.WaitAnnotation}
	others := []string{v1alpha1.OwnerAnnotation, v1alpha1.SuspendAnnotation, v1alpha1.TemplateAnnotation}
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		// Our own kinds take further annotations.
		if strings.HasPrefix(name, v1alpha1.Group+"/") && key.Group != v1alpha1.Group && !slices.Contains(policies, name) && !slices.Contains(others, name) {
			return fmt.Errorf("the annotation %.100s is unknown; correct it to one of %v, or remove it", name, policies)
		}
	}
	return nil
}

// choose refuses a misspelt value, since ignoring "never" could delete what it was to keep.
func choose[Value ~string](into *Value, annotations map[string]string, key string, allowed ...Value) error {
	*into = Value(Annotation(annotations, key))
	if *into != "" && !slices.Contains(allowed, *into) {
		return fmt.Errorf("the annotation %s is %.63q, and must be one of %v", key, string(*into), allowed)
	}
	return nil
}

func parseDependency(reference string) (v1alpha1.ObjectKey, error) {
	switch s := strings.Split(reference, "/"); {
	case slices.Contains(s[1:], ""): // Only the group may be empty.
	case len(s) == 3:
		return v1alpha1.ObjectKey{Group: s[0], Kind: s[1], Name: s[2]}, nil
	case len(s) == 5 && s[1] == "namespaces":
		return v1alpha1.ObjectKey{Group: s[0], Namespace: s[2], Kind: s[3], Name: s[4]}, nil
	}
	return v1alpha1.ObjectKey{}, fmt.Errorf("%s has %.300q, which is neither group/kind/name nor group/namespaces/namespace/kind/name",
		v1alpha1.DependsOnAnnotation, reference)
}
