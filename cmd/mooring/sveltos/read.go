package sveltos

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/hub/render"
)

// ReadFiles reads the objects in files, in folders and their subfolders and, for "-", in stdin.
func ReadFiles(paths []string, stdin io.Reader) ([]*unstructured.Unstructured, error) {
	var r reader
	for _, path := range paths {
		if err := r.read(path, stdin); err != nil {
			return nil, err
		}
	}
	return r.objects, nil
}

type reader struct {
	decoder render.Decoder
	objects []*unstructured.Unstructured
}

func (r *reader) read(path string, stdin io.Reader) error {
	if path == "-" {
		data, err := io.ReadAll(stdin)
		if err != nil {
			return err
		}
		return r.decode("standard input", data)
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return r.readFile(path)
	}
	return fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, entry.IsDir(), !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		}
		return r.readFile(filepath.Join(path, name))
	})
}

func (r *reader) readFile(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return r.decode(path, data)
}

func (r *reader) decode(file string, data []byte) error {
	documents, err := r.decoder.Decode(file, data)
	if err != nil {
		return err
	}
	for _, document := range documents {
		object := &unstructured.Unstructured{Object: document.Content}
		if object.GroupVersionKind().Version == "" || object.GetKind() == "" {
			return fmt.Errorf("%s: this is not a Kubernetes object, as it lacks a valid apiVersion or kind", document.Position)
		}
		r.objects = append(r.objects, object)
	}
	return nil
}
