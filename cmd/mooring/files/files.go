// Package files reads the objects that --filename names.
package files

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mooring.dev/mooring/hub/render"
)

// Input names what to read, as kubectl's --filename and --recursive do.
type Input struct {
	Paths     []string
	Recursive bool
	// Stdin is read for the path "-".
	Stdin io.Reader
}

// Documents decodes the files, in order.
func (f Input) Documents() (all []render.Document, err error) {
	var decoder render.Decoder
	for _, path := range f.Paths {
		names, err := f.expand(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			var data []byte
			if name == "-" {
				name = "standard input"
				data, err = io.ReadAll(f.Stdin)
			} else {
				data, err = os.ReadFile(name)
			}
			if err != nil {
				return nil, err
			}
			documents, err := decoder.Decode(name, data)
			if err != nil {
				return nil, err
			}
			all = append(all, documents...)
		}
	}
	return all, nil
}

// expand lists the YAML and JSON files of a folder, but for hidden ones. Any other path stands for itself.
func (f Input) expand(path string) (names []string, err error) {
	if info, err := os.Stat(path); path == "-" || err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // Reading it reports the error.
	}
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case name == ".":
		case entry.IsDir() && (hidden || !f.Recursive):
			return fs.SkipDir
		case !entry.IsDir() && !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			names = append(names, filepath.Join(path, name))
		}
		return nil
	})
	return names, err
}
