package sveltos

import (
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/cmd/mooring/files"
)

// ReadFiles reads the objects in files, in folders and their subfolders and, for "-", in stdin.
func ReadFiles(paths []string, stdin io.Reader) (objects []*unstructured.Unstructured, err error) {
	documents, err := files.Input{Paths: paths, Recursive: true, Stdin: stdin}.Documents()
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		object := &unstructured.Unstructured{Object: document.Content}
		if object.GroupVersionKind().Version == "" || object.GetKind() == "" {
			return nil, fmt.Errorf("%s: this is not a Kubernetes object, as it lacks a valid apiVersion or kind", document.Position)
		}
		objects = append(objects, object)
	}
	return objects, nil
}
