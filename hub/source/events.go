package source

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// OnChange returns an informer's handler that passes on the name of whatever is added, changed or deleted.
func OnChange(changed func(namespace, name string)) cache.ResourceEventHandler {
	notify := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			changed(name.Namespace, name.Name)
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    notify,
		DeleteFunc: notify,
		UpdateFunc: func(before, after any) {
			if versionOf(before) != versionOf(after) {
				notify(after)
			}
		},
	}
}

func versionOf(object any) string {
	if known, ok := object.(metav1.Object); ok {
		return known.GetResourceVersion()
	}
	return ""
}

// Slim is a cache transform. Of an object that is watched by its metadata it
// keeps only the name and version: kubectl copies whole Secrets into an annotation.
func Slim(object any) (any, error) {
	switch known := object.(type) {
	case *metav1.PartialObjectMetadata:
		known.ObjectMeta = metav1.ObjectMeta{Namespace: known.Namespace, Name: known.Name, ResourceVersion: known.ResourceVersion}
	case metav1.Object:
		known.SetManagedFields(nil)
	}
	return object, nil
}
