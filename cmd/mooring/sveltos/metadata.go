package sveltos

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"mooring.dev/mooring/api/v1alpha1"
)

// carryMetadata copies the name, the labels and the annotations. The server's own fields need no mention.
func (c *Conversion) carryMetadata() {
	var meta metav1.ObjectMeta
	err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(mappingAt(c.Source.Object, "metadata"), &meta, true)
	if err != nil {
		c.add(Refused, "metadata", "%v; check its spelling, and quote labels and annotations that look like numbers or booleans", err)
		return
	}
	if c.Object.GetKind() == v1alpha1.KindClusterProfile {
		meta.Namespace = ""
	}
	carried := metav1.ObjectMeta{Name: meta.Name, Namespace: meta.Namespace, Labels: meta.Labels, Annotations: meta.Annotations}
	for _, invalid := range apivalidation.ValidateObjectMeta(&carried, meta.Namespace != "", apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")) {
		c.add(Refused, invalid.Field, "%s", invalid.ErrorBody())
	}
	for _, owner := range meta.OwnerReferences {
		c.add(Lost, "metadata.ownerReferences", "its owner, %s %s, will neither update nor delete the converted object", owner.Kind, owner.Name)
	}
	for _, finalizer := range meta.Finalizers {
		if !strings.Contains(finalizer, domain) {
			c.add(Note, "metadata.finalizers", "%s is not carried", finalizer)
		}
	}
	c.dropTracking("labels", meta.Labels, meta.ManagedFields)
	c.dropTracking("annotations", meta.Annotations, meta.ManagedFields)
	delete(meta.Annotations, corev1.LastAppliedConfigAnnotation)
	delete(meta.Annotations, earlierAnnotation)

	c.Object.SetName(meta.Name)
	c.Object.SetNamespace(meta.Namespace)
	c.setMetadata(meta.Labels, meta.Annotations)
}

// dropTracking leaves out the marks by which a deploy tool knows its objects, lest it prune the converted one.
func (c *Conversion) dropTracking(sort string, entries map[string]string, managers []metav1.ManagedFieldsEntry) {
	tools := map[string]string{
		"kustomize.toolkit.fluxcd.io/name": "Flux", "kustomize.toolkit.fluxcd.io/namespace": "Flux",
		"argocd.argoproj.io/tracking-id": "Argo CD", "argocd.argoproj.io/instance": "Argo CD",
		"meta.helm.sh/release-name": "Helm", "meta.helm.sh/release-namespace": "Helm",
	}
	if slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "argocd") }) {
		tools["app.kubernetes.io/instance"] = "Argo CD"
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if tool := tools[key]; tool != "" {
			c.add(Note, metadataField(sort, key), "not carried; keep %s from changing or restoring Sveltos' object during and after the handover", tool)
			delete(entries, key)
		}
	}
}

func metadataField(sort, key string) string { return "metadata." + sort + "[" + key + "]" }

func (c *Conversion) setMetadata(labels, annotations map[string]string) {
	orNil := func(entries map[string]string) map[string]string {
		if len(entries) == 0 {
			return nil
		}
		return entries
	}
	c.Object.SetLabels(orNil(labels))
	c.Object.SetAnnotations(orNil(annotations))
}

// dropSwitches removes those of Sveltos' annotations that the caller has not dealt with.
func (c *Conversion) dropSwitches(annotations map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if inDomain(key) {
			c.add(Lost, metadataField("annotations", key), "Mooring has no such switch")
			delete(annotations, key)
		}
	}
}

// take removes an entry, and reports whether it was there.
func take(entries map[string]string, key string) (string, bool) {
	value, found := entries[key]
	delete(entries, key)
	return value, found
}
