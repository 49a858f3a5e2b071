package kustomize

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"mooring.dev/mooring/hub/render"
)

// mount is where the files appear. It is not "/", where ".." would lead back into them.
const mount = "/mooring-source"

// source is the file system of one build.
type source struct {
	// Kustomize loads through the two methods below. The others see an empty file system.
	filesys.FileSystem

	files      map[string][]byte
	folders    map[string]bool
	root       string
	components []string

	// roles says how the kustomizations that have been read use each file.
	roles    map[string]role
	prepared map[string][]byte
	decoder  render.Decoder
	secrets  []string

	reads, bytes, objects    int
	setsSchema, keepsOrigins bool
	// refusal is the first reason to give up. Nothing is read after it.
	refusal error
}

type role int

const (
	roleObjects role = 1 << iota
	roleConfiguration
	// roleData is the input of a generator, whose bytes count.
	roleData
)

func newSource(files map[string][]byte, folder string, components []string) (*source, error) {
	s := &source{
		FileSystem: filesys.MakeEmptyDirInMemory(), root: path.Join(mount, folder), components: components,
		files: make(map[string][]byte, len(files)), folders: map[string]bool{mount: true},
		roles: map[string]role{}, prepared: map[string][]byte{},
	}
	for name, data := range files {
		name = path.Join(mount, path.Clean("/"+name))
		s.files[name] = data
		for parent := path.Dir(name); parent != "/" && !s.folders[parent]; parent = path.Dir(parent) {
			s.folders[parent] = true
		}
	}
	if _, isFile := s.files[s.root]; isFile && isKustomization(s.root) {
		s.root = path.Dir(s.root)
	}
	if len(s.kustomizationsIn(s.root)) == 0 {
		return nil, fmt.Errorf("the source has no kustomization.yaml in %q; check the path", cmp.Or(folder, "."))
	}
	return s, nil
}

func isKustomization(file string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(file))
}

func (s *source) kustomizationsIn(folder string) (files []string) {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, found := s.files[path.Join(folder, name)]; found {
			files = append(files, path.Join(folder, name))
		}
	}
	return files
}

// shown returns a path as its author knows it.
func shown(name string) string {
	return cmp.Or(strings.TrimPrefix(strings.TrimPrefix(name, mount), "/"), ".")
}

// CleanedAbs splits a path into its folder and, if it is a file, its name.
func (s *source) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Clean(name)
	if _, isFile := s.files[name]; isFile {
		return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
	}
	if !s.folders[name] {
		return "", "", fmt.Errorf("%s: %w", shown(name), fs.ErrNotExist)
	}
	return filesys.ConfirmedDir(name), "", nil
}

// ReadFile returns a file in the form that Kustomize may see.
func (s *source) ReadFile(name string) ([]byte, error) {
	if s.refusal != nil {
		return nil, s.refusal
	}
	name = path.Clean(name)
	if _, found := s.files[name]; !found {
		return nil, fmt.Errorf("%s: %w", shown(name), fs.ErrNotExist)
	}
	var data []byte
	data, s.refusal = s.read(name)
	return data, s.refusal
}

func (s *source) read(name string) ([]byte, error) {
	if err := s.count(name); err != nil {
		return nil, err
	}
	switch role := s.roles[name]; {
	case isKustomization(name):
		return s.readKustomization(name)
	case role&(roleObjects|roleConfiguration) != 0:
		return s.readYAML(name)
	default:
		return s.files[name], nil
	}
}

func (s *source) count(name string) error {
	s.reads, s.bytes = s.reads+1, s.bytes+len(s.files[name])
	if s.reads > maxReads || s.bytes > maxBytes {
		return fmt.Errorf("%s: the build reads more than %d files or %d MiB", shown(name), maxReads, maxBytes>>20)
	}
	return nil
}

func (s *source) countObjects(name string, more int) error {
	if s.objects += more; s.objects > maxObjects {
		return fmt.Errorf("%s: the build has more than %d objects", shown(name), maxObjects)
	}
	return nil
}

func (s *source) decode(name string) ([]render.Value, error) {
	values, err := s.decoder.Values(shown(name), s.files[name])
	if err != nil {
		return nil, err
	}
	objects := 0
	for _, value := range values {
		objects += s.note(value.Content)
	}
	if s.roles[name]&roleObjects == 0 {
		return values, nil
	}
	return values, s.countObjects(name, objects)
}

// readYAML decodes a file first, since Kustomize expands aliases without a limit and quotes values in its errors.
func (s *source) readYAML(name string) ([]byte, error) {
	values, err := s.decode(name)
	if err != nil {
		return nil, err
	}
	// The first form holds, as it may have been vetted.
	if _, prepared := s.prepared[name]; !prepared {
		s.prepared[name] = s.prepare(name, values)
	}
	return s.prepared[name], nil
}

// prepare keeps a file as it is written where it can, since quotes matter to
// Kustomize. But its reader misses objects in some forms, such as concatenated JSON.
func (s *source) prepare(name string, values []render.Value) []byte {
	if s.roles[name]&roleData != 0 {
		return s.files[name]
	}
	text, _ := render.Text(name, s.files[name]) // It has been decoded.
	documents, err := render.Objects(values)
	if err != nil || len(values) < 2 && s.roles[name]&roleObjects == 0 {
		return text
	}
	// Not parseObjects, which compares each object with every other.
	if seen, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(text); err == nil && len(seen) == len(documents) {
		return text
	}
	var plain []byte
	for _, document := range documents {
		encoded, _ := json.Marshal(document.Content) // The decoder gives only what JSON can hold.
		plain = fmt.Appendf(plain, "---\n%s\n", encoded)
	}
	return plain
}

func parseObjects(text []byte) (resmap.ResMap, error) {
	return resmap.NewFactory(provider.NewDefaultDepProvider().GetResourceFactory()).NewResMapFromBytes(text)
}

// note counts objects, and remembers the values of Secrets so that errors can leave them out.
func (s *source) note(content any) (objects int) {
	object, _ := content.(map[string]any)
	items, _ := object["items"].([]any)
	for _, item := range items {
		objects += s.note(item)
	}
	if object["kind"] == "Secret" {
		s.secrets = append(s.secrets, render.TextsIn([]any{object["data"], object["stringData"]})...)
	}
	return objects + 1
}
