// Package kustomize builds kustomizations from files in memory, in a child process that reads nothing else.
//
// Kustomize has no switch for remote loading: it runs git for a base, and
// fetches a URL in place of any file. So it reads from a file system that vets
// each kustomization, and the plugin configurations it names, before handing it over.
package kustomize

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"mooring.dev/mooring/hub/render"
)

const (
	timeLimit = time.Minute
	// These count a base once for each time it is used.
	maxBytes   = 64 << 20
	maxReads   = 10_000
	maxObjects = 5_000
	maxMessage = 1_000
	// maxMemory is what a build may occupy beside its source.
	maxMemory = 512 << 20
)

func build(files map[string][]byte, folder string, components []string) (objects []builtObject, err error) {
	source, err := newSource(files, folder, components)
	if err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil {
			objects, err = nil, errors.New("the kustomization made Kustomize crash; check its openapi schema, patches and replacements")
		}
		if source.setsSchema {
			openapi.ResetOpenAPI()
		}
	}()
	if err := rehearse(files, folder, components); err != nil {
		return nil, err
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // As the command line does.
	built, err := krusty.MakeKustomizer(options).Run(source, source.root)
	// Kustomize swallows or buries the errors of its file system.
	if source.refusal != nil {
		return nil, source.refusal
	}
	if err != nil {
		return nil, source.explain(err)
	}
	size := 0
	for _, object := range built.Resources() {
		encoded, err := source.encode(object)
		if err != nil {
			return nil, fmt.Errorf("%s: %s %s: %w", encoded.File, object.GetKind(), object.GetName(), source.explain(err))
		}
		if size += len(encoded.JSON); size > maxBytes {
			return nil, fmt.Errorf("the objects that are built add up to more than %d MiB", maxBytes>>20)
		}
		objects = append(objects, encoded)
	}
	return objects, nil
}

func (s *source) encode(object *resource.Resource) (encoded builtObject, err error) {
	encoded.File = shown(s.root)
	if origin, _ := object.GetOrigin(); origin != nil {
		encoded.File = shown(path.Join(s.root, origin.Path+origin.ConfiguredIn)) // Only one is set.
	}
	if !s.keepsOrigins {
		if err := object.SetOrigin(nil); err != nil {
			return encoded, err
		}
	}
	keepDates(object.YNode())
	encoded.JSON, err = object.MarshalJSON()
	return encoded, err
}

// keepDates stops an unquoted 2024-01-02 from gaining a time of day.
func keepDates(node *yaml.Node) {
	if node.Tag == "!!timestamp" {
		node.Tag, node.Style = yaml.NodeTagString, yaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		keepDates(child)
	}
}

var (
	// Kustomize first tries each folder as a file, and reports that too.
	noisePattern = regexp.MustCompile(`accumulation err='accumulating resources from '[^']*': '[^']*' must resolve to a file': |': must build at directory: '[^']*': file is not directory|accumulating resources: `)
	// These quote whole configurations and objects.
	dumpPattern = regexp.MustCompile("(?s) with config: `.*`|line \\[[0-9 ]*\\]|map\\[string\\]interface ?\\{\\}\\{.*\\}|map\\[.*\\]|\\{\".*\\}|\\[?patch: \".*\"\\]?")
)

func (s *source) explain(err error) error {
	message := noisePattern.ReplaceAllString(err.Error(), "")
	message = render.Mask(dumpPattern.ReplaceAllString(message, " (...)"), s.secrets)
	message = strings.Join(strings.Fields(strings.ReplaceAll(message, mount+"/", "")), " ")
	if runes := []rune(message); len(runes) > maxMessage {
		message = "..." + string(runes[len(runes)-maxMessage:]) // The cause comes last.
	}
	return errors.New(message)
}
