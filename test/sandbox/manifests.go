package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Apply applies each document of a YAML stream, in order, by forced server-side
// apply as AdminUser under the field manager of that name. It returns the server's answers.
func (c *Cluster) Apply(ctx context.Context, manifest []byte) ([]*unstructured.Unstructured, error) {
	var applied []*unstructured.Unstructured
	documents := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(manifest), 4096)
	for {
		object := &unstructured.Unstructured{}
		switch err := documents.Decode(&object.Object); {
		case errors.Is(err, io.EOF):
			return applied, nil
		case err != nil:
			return nil, err
		case len(object.Object) == 0:
			continue
		}
		err := c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(AdminUser), client.ForceOwnership)
		if err != nil {
			return nil, fmt.Errorf("cannot apply %s %s to cluster %s: %w", object.GetKind(), object.GetName(), c.Name, err)
		}
		applied = append(applied, object)
	}
}

// InstallCRDs installs manifests/crds in a cluster and waits until they are
// served. Start does it for Management; workload clusters get theirs from the hub.
func (s *Sandbox) InstallCRDs(ctx context.Context, c *Cluster) error {
	pattern := filepath.Join(s.Root(), "manifests", "crds", "mooring.dev_*.yaml")
	files, _ := filepath.Glob(pattern)
	if len(files) == 0 {
		return fmt.Errorf("no file matches %s; run `make generate`", pattern)
	}
	var crds []*unstructured.Unstructured
	for _, file := range files {
		manifest, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		applied, err := c.Apply(ctx, manifest)
		if err != nil {
			return err
		}
		crds = append(crds, applied...)
	}
	for _, crd := range crds {
		if err := c.awaitServed(ctx, crd); err != nil {
			return fmt.Errorf("CRD %s is not served: %w", crd.GetName(), err)
		}
	}
	return nil
}

// awaitServed waits for discovery, which lags behind the Established condition.
func (c *Cluster) awaitServed(ctx context.Context, crd *unstructured.Unstructured) error {
	var kind schema.GroupKind
	kind.Group, _, _ = unstructured.NestedString(crd.Object, "spec", "group")
	kind.Kind, _, _ = unstructured.NestedString(crd.Object, "spec", "names", "kind")
	return wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(context.Context) (bool, error) {
		_, err := c.Client.RESTMapper().RESTMapping(kind)
		return err == nil, nil
	})
}
