package sveltos

import (
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render/template"
)

var digits = regexp.MustCompile(`^[0-9]+$`)

func (v *converter) profile(c *Conversion, spec map[string]any) {
	if err := rearm(spec, c.Source.GetAnnotations()[earlierAnnotation]); err != nil {
		c.add(Refused, metadataField("annotations", earlierAnnotation), "%v", err)
	}
	writeDefaults(spec)
	c.respell(spec)

	labels, annotations := c.Object.GetLabels(), c.Object.GetAnnotations()
	c.carryAccount(spec, labels)
	for _, key := range []string{pausedAnnotation, capiPausedAnnotation} {
		if _, found := take(annotations, key); found {
			spec["paused"] = true
		}
	}
	if _, found := take(annotations, domain+"/tex-template"); found {
		c.add(Note, metadataField("annotations", domain+"/tex-template"), "not needed, as Mooring always uses Sprig's text functions")
	}
	c.dropSwitches(annotations)
	c.setMetadata(labels, annotations)

	if c.Object.GetKind() == v1alpha1.KindProfile {
		c.confine(spec)
	}
	v.vetSources(c, spec)
	c.vetTemplates(spec)
	c.vetChecks(spec)
	if isSet(spec, "reloader") {
		c.add(Note, "spec.reloader", "Mooring restarts pods only for the ConfigMaps and Secrets of the same profile")
	}
}

// writeDefaults spells out what Sveltos does unasked, and Mooring does not.
func writeDefaults(spec map[string]any) {
	fill(spec, string(v1alpha1.SyncContinuous), "syncMode")
	fill(spec, true, "takeOwnership")
	for _, chart := range itemsAt(spec, "helmCharts") {
		fill(chart, false, "options", "upgradeOptions", "upgradeCRDs")
		// Sveltos has no way to keep every revision.
		if upgrade := mappingAt(chart, "options", "upgradeOptions"); upgrade["maxHistory"] == int64(0) {
			upgrade["maxHistory"] = int64(1)
		}
	}
}

// respell rewrites the values that Sveltos reads in a way of its own.
func (c *Conversion) respell(spec map[string]any) {
	if text := textAt(spec, "maxUpdate"); digits.MatchString(text) {
		spec["maxUpdate"] = text + "%"
		c.add(Note, "spec.maxUpdate", "written with a %% sign, as Sveltos reads any string as a percentage")
	}
	// The API version v1alpha1 has the selector as text.
	if text := textAt(spec, "clusterSelector"); text != "" {
		selector, err := metav1.ParseToLabelSelector(text)
		if err == nil {
			spec["clusterSelector"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(selector)
		}
		if err != nil {
			c.add(Refused, "spec.clusterSelector", "%v; write it as matchLabels and matchExpressions", err)
		}
	}
}

// carryAccount keeps a tenant's profile to its account, or refuses it.
func (c *Conversion) carryAccount(spec map[string]any, labels map[string]string) {
	name, _ := take(labels, accountLabel)
	namespace, _ := take(labels, accountNamespaceLabel)
	field, isProfile := metadataField("labels", accountLabel), c.Object.GetKind() == v1alpha1.KindProfile
	switch {
	case name == "" && namespace == "":
		if isProfile {
			c.add(Note, "spec.serviceAccountName", "Sveltos deployed it as an administrator; Mooring acts as the ServiceAccount default, which needs the rights")
		}
	case !isProfile:
		c.add(Refused, field, "a ClusterProfile would act with the hub's rights and not the tenant's; write it as a Profile with serviceAccountName")
	case name == "" || namespace == "" || namespace != c.Object.GetNamespace():
		c.add(Refused, field, "a Profile acts as a ServiceAccount of its own namespace; name one of those in both labels")
	default:
		spec["serviceAccountName"] = name
		c.add(Note, field, "written as serviceAccountName; RoleRequests are not carried, so grant that account its rights in each cluster")
	}
}

// confine leaves out the namespaces that Sveltos overrides in a Profile, and finds the others that lead out of it.
func (c *Conversion) confine(spec map[string]any) {
	own := c.Object.GetNamespace()
	for i, ref := range itemsAt(spec, "clusterRefs") {
		if ref != nil && own != "" && ref["namespace"] != own {
			ref["namespace"] = own
			c.add(Note, fmt.Sprintf("spec.clusterRefs[%d].namespace", i), "set to the Profile's own, as Sveltos does")
		}
	}
	overridden := regexp.MustCompile(`^spec\.(policyRefs|kustomizationRefs)|\.registryCredentialsConfig\.`)
	read := regexp.MustCompile(`^spec\.(templateResourceRefs|patchesFrom)|\.(valuesFrom\[\d+\]|keyringSecretRef)\.namespace$`)
	eachText(spec, "spec", func(parent map[string]any, path, text string) {
		switch {
		case !strings.HasSuffix(path, ".namespace") || strings.Contains(path, ".values.") || text == "" || text == own:
		case overridden.MatchString(path):
			delete(parent, "namespace")
			c.add(Note, path, "left out, as Sveltos reads the Profile's own namespace in its place")
		case read.MatchString(path) && !template.IsTemplate(text):
			c.add(Refused, path, "a Profile reads nothing outside its own namespace; copy the object there")
		}
	})
}
