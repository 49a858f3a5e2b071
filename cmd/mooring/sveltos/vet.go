package sveltos

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/check"
	"mooring.dev/mooring/hub/render/template"
)

var (
	// clusterFields differ between a SveltosCluster and a WorkloadCluster.
	clusterFields = regexp.MustCompile(`\.Cluster\.(kind|apiVersion|spec\.kubeconfig\w*|status\.(ready|connection\w*)|metadata\.uid)\b`)
	// quotedAction is an action that prints another.
	quotedAction = regexp.MustCompile("\\{\\{[^}]*[\"`][^\"`}]*\\{\\{")
)

// vetSources refuses a profile whose sources, as far as they are at hand, the hub would stall on.
func (v *converter) vetSources(c *Conversion, spec map[string]any) {
	for i, ref := range itemsAt(spec, "policyRefs") {
		namespace := textAt(ref, "namespace")
		if c.Object.GetNamespace() != "" {
			namespace = c.Object.GetNamespace()
		}
		for _, source := range v.others[textAt(ref, "name")] {
			if source.GetKind() != textAt(ref, "kind") || !v.mayRead(c.Source, namespace, source.GetNamespace()) {
				continue
			}
			for _, key := range []string{domain + "/lua", domain + "/subresources"} {
				if _, found := mappingAt(source.Object, "metadata", "annotations")[key]; found {
					c.add(Refused, fmt.Sprintf("spec.policyRefs[%d]", i), "%s has the annotation %s, which Mooring lacks; use a template or plain manifests", describe(source), key)
				}
			}
		}
	}
}

// mayRead reports whether a profile's reference to one namespace can lead to a source in another.
func (v *converter) mayRead(profile *unstructured.Unstructured, named, actual string) bool {
	switch {
	case actual == "" || template.IsTemplate(named):
		return true
	case named != "":
		return named == actual
	}
	// With none named, it is each cluster's own. Files do not say which clusters those are.
	return v.live.summaries == nil || slices.ContainsFunc(v.live.summaries[keyOf(profile)],
		func(summary *unstructured.Unstructured) bool { return summary.GetNamespace() == actual })
}

// vetTemplates finds the inline templates that would fail here, or print something else.
func (c *Conversion) vetTemplates(spec map[string]any) {
	for _, list := range []string{"helmCharts", "kustomizationRefs", "patches", "patchesFrom", "policyRefs", "templateResourceRefs"} {
		eachText(spec[list], "spec."+list, func(_ map[string]any, path, text string) {
			if !template.IsTemplate(text) {
				return
			}
			if err := template.Check("template", text); err != nil {
				c.add(Refused, path, "%v", err)
			}
			if field := clusterFields.FindString(text); field != "" {
				c.add(Lost, path, "%s is not the same on a WorkloadCluster", field)
			}
			if list == "helmCharts" && strings.HasSuffix(path, ".values") && quotedAction.MatchString(text) {
				c.add(Lost, path, "Sveltos executes values twice, and Mooring once; remove one level of quoting from the braces")
			}
		})
	}
}

func (c *Conversion) vetChecks(spec map[string]any) {
	for _, list := range []string{"preDeployChecks", "validateHealths", "preDeleteChecks", "postDeleteChecks"} {
		for i, item := range itemsAt(spec, list) {
			var one v1alpha1.Check
			if runtime.DefaultUnstructuredConverter.FromUnstructured(item, &one) != nil {
				continue // The schema says what is wrong.
			}
			path := fmt.Sprintf("spec.%s[%d]", list, i)
			if _, err := check.Compile(one); err != nil {
				c.add(Refused, path, "%v", err)
			}
		}
	}
}

// eachText visits the strings in a value, in order. parent is nil for an item of a list.
func eachText(value any, path string, visit func(parent map[string]any, path, text string)) {
	switch value := value.(type) {
	case string:
		visit(nil, path, value)
	case []any:
		for i, item := range value {
			eachText(item, fmt.Sprintf("%s[%d]", path, i), visit)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if text, isText := value[name].(string); isText {
				visit(value, path+"."+name, text)
			} else {
				eachText(value[name], path+"."+name, visit)
			}
		}
	}
}
