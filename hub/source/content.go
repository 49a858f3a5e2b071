package source

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mooring.dev/mooring/hub/source/tree"
)

// maxViews bounds what one Content remembers, as templates can ask it for any number of paths.
const maxViews = 4096

// Content is a set of files. It is shared, and never changed once made.
type Content struct {
	Files map[string][]byte
	// Digest is a hash of the files.
	Digest      string
	Annotations map[string]string
	// Version is the commit, digest or chart version. It is empty for ConfigMaps and Secrets.
	Version string

	mu    sync.Mutex
	views map[view]any
}

// view names something that is worked out from a Content.
type view struct{ sort, name string }

// NewContent hashes files.
func NewContent(files map[string][]byte) *Content {
	content := &Content{Files: files}
	sum := sha256.New()
	for _, name := range content.Names() {
		_, _ = fmt.Fprintf(sum, "%q %d\n", name, len(files[name]))
		sum.Write(files[name])
	}
	content.Digest = hex.EncodeToString(sum.Sum(nil))
	return content
}

// Names lists the files in order.
func (c *Content) Names() []string { return slices.Sorted(maps.Keys(c.Files)) }

// Under returns the files at or below a path, relative to it. A single file keeps its base name.
// The root is always there, even if it is empty.
func (c *Content) Under(path string) (*Content, error) {
	return derive(c, view{"under", path}, func() (*Content, error) {
		clean, err := tree.Clean(path)
		switch {
		case err != nil:
			return nil, err
		case clean == "":
			return c, nil
		}
		files := tree.Files(c.Files).Under(clean)
		if len(files) == 0 {
			return nil, fmt.Errorf("the path %q %w", path, ErrMissing)
		}
		return c.with(files), nil
	})
}

// Manifests returns the YAML and JSON files, but for those that are hidden or in a hidden folder.
func (c *Content) Manifests() *Content {
	manifests, _ := derive(c, view{sort: "manifests"}, func() (*Content, error) {
		files := maps.Clone(c.Files)
		maps.DeleteFunc(files, func(name string, _ []byte) bool {
			hidden := strings.HasPrefix(name, ".") || strings.Contains(name, "/.")
			return hidden || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
		})
		return c.with(files), nil
	})
	return manifests
}

// Unpacked returns the files of the tar.gz under a key. A key that is absent is a mistake, not ErrMissing.
func (c *Content) Unpacked(key string) (*Content, error) {
	return derive(c, view{"unpacked", key}, func() (*Content, error) {
		archive, found := c.Files[key]
		if !found {
			return nil, tree.Invalid("there is no key %s", key)
		}
		files, err := tree.Unpack(archive, &tree.Budget{})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		return c.with(files), nil
	})
}

// with returns other files from the same origin.
func (c *Content) with(files tree.Files) *Content {
	content := NewContent(files)
	content.Annotations, content.Version = c.Annotations, c.Version
	return content
}

// derive works a view out once, and keeps it for as long as the content lives.
func derive[T any](c *Content, key view, work func() (T, error)) (T, error) {
	c.mu.Lock()
	once, known := c.views[key].(func() (T, error))
	if !known {
		if c.views == nil || len(c.views) >= maxViews {
			c.views = map[view]any{}
		}
		once = sync.OnceValues(work)
		c.views[key] = once
	}
	c.mu.Unlock()
	return once()
}
