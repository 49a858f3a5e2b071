package kustomize

import (
	"cmp"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
)

// SetNamespace moves the documents, in place, to a namespace, unless that is
// empty. References to their ServiceAccounts and Services follow. Only a cluster
// can say of every kind whether it has a namespace, so all but the usual ones get one.
func SetNamespace(documents []render.Document, namespace string) {
	if namespace == "" {
		return
	}
	moved := map[v1alpha1.ObjectKey]bool{}
	for _, document := range documents {
		object := &unstructured.Unstructured{Object: document.Content}
		key := render.KeyOf(object)
		from := cmp.Or(key.Namespace, metav1.NamespaceDefault)
		// A reference may leave the namespace out, and every namespace has an account named default.
		for _, key.Namespace = range []string{from, ""} {
			moved[key] = true
			moved[v1alpha1.ObjectKey{Kind: rbacv1.ServiceAccountKind, Namespace: key.Namespace, Name: "default"}] = true
		}
		if !isUsualClusterKind(key) {
			object.SetNamespace(namespace)
		}
	}
	for _, document := range documents {
		kind, references := referencesIn(document.Content)
		for _, reference := range references {
			name, _ := reference["name"].(string)
			from, _ := reference["namespace"].(string)
			if moved[v1alpha1.ObjectKey{Kind: kind, Namespace: from, Name: name}] {
				reference["namespace"] = namespace
			}
		}
	}
}

// isUsualClusterKind spares these objects a namespace, so that two entries that differ in targetNamespace declare them alike.
func isUsualClusterKind(key v1alpha1.ObjectKey) bool {
	return key.Is(v1alpha1.KindNamespace, v1alpha1.KindCRD, "PersistentVolume",
		"ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io",
		"StorageClass.storage.k8s.io", "CSIDriver.storage.k8s.io", "PriorityClass.scheduling.k8s.io",
		"IngressClass.networking.k8s.io", "RuntimeClass.node.k8s.io", "APIService.apiregistration.k8s.io") ||
		key.Group == "admissionregistration.k8s.io"
}

func referencesIn(object map[string]any) (kind string, references []map[string]any) {
	switch key := render.KeyOf(&unstructured.Unstructured{Object: object}); {
	case key.Group == rbacv1.GroupName:
		for _, subject := range render.MapsAt(object, "subjects") {
			if subject["kind"] == rbacv1.ServiceAccountKind {
				references = append(references, subject)
			}
		}
		return rbacv1.ServiceAccountKind, references
	case key.Group == "admissionregistration.k8s.io":
		references = render.MapsAt(object, "webhooks", "clientConfig", "service")
	case key.Group == "apiregistration.k8s.io":
		references = render.MapsAt(object, "spec", "service")
	case key.Is(v1alpha1.KindCRD):
		references = render.MapsAt(object, "spec", "conversion", "webhook", "clientConfig", "service")
	}
	return "Service", references
}
