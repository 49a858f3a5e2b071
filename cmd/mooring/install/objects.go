package install

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/manifests"
)

// generatedVersion is the chart's appVersion, and so the tag in the embedded manifests.
const generatedVersion = "devel"

// load decodes the embedded files that match a pattern, with the request's images in them.
func (r Request) load(files fs.FS, pattern string) ([]*unstructured.Unstructured, error) {
	var pairs []string
	for _, name := range []string{manifests.HubName, v1alpha1.AgentName} {
		pairs = append(pairs, manifests.Image(manifests.NoRegistry, name, generatedVersion), manifests.Image(r.Registry, name, r.Version))
	}
	names, err := fs.Glob(files, pattern)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, name := range names {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(strings.NewReplacer(pairs...).Replace(string(data))), 4096)
		for {
			object := &unstructured.Unstructured{}
			if err := documents.Decode(&object.Object); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("cannot read the embedded %s: %w", name, err)
			}
			if len(object.Object) > 0 {
				objects = append(objects, object)
			}
		}
	}
	return objects, nil
}
