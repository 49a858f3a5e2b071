// Package kustomize builds kustomizations from files in memory. It does no I/O.
//
// Kustomize has no switch for remote loading: it runs git for a base, and
// fetches a URL in place of any file. So it reads from a file system that vets
// each kustomization, and the plugin configurations it names, before handing it over.
package kustomize

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"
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
)

// turn is held by the one build that may run, as Kustomize keeps its OpenAPI schema in a global.
var turn = make(chan struct{}, 1)

// Build builds the kustomization in a folder of the files, whose names are
// slash-separated, with more components that are relative to that folder.
//
// When ctx ends, Build returns at once, and Kustomize stops when it next reads a file.
func Build(ctx context.Context, files map[string][]byte, folder string, components []string) ([]render.Document, error) {
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("the build took more than %s", timeLimit))
	defer cancel()
	var documents []render.Document
	done := make(chan error, 1)
	go func() {
		defer func() { <-turn }()
		var err error
		documents, err = build(ctx, files, folder, components)
		done <- err
	}()
	select {
	case err := <-done:
		return documents, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func build(ctx context.Context, files map[string][]byte, folder string, components []string) (documents []render.Document, err error) {
	source, err := newSource(ctx, files, folder, components)
	if err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil {
			documents, err = nil, errors.New("the kustomization made Kustomize crash; check its openapi schema, patches and replacements")
		}
		if source.setsSchema {
			openapi.ResetOpenAPI()
		}
	}()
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
	for _, object := range built.Resources() {
		document, err := source.document(object)
		if err != nil {
			return nil, fmt.Errorf("%s: %s %s: %w", document.Position, object.GetKind(), object.GetName(), source.explain(err))
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func (s *source) document(object *resource.Resource) (render.Document, error) {
	document := render.Document{Position: render.Position{File: shown(s.root)}}
	if origin, _ := object.GetOrigin(); origin != nil {
		document.File = shown(path.Join(s.root, origin.Path+origin.ConfiguredIn)) // Only one is set.
	}
	if !s.keepsOrigins {
		if err := object.SetOrigin(nil); err != nil {
			return document, err
		}
	}
	keepDates(object.YNode())
	encoded, err := object.MarshalJSON()
	if err != nil {
		return document, err
	}
	err = utiljson.Unmarshal(encoded, &document.Content)
	return document, err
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
