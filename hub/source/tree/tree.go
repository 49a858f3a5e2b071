// Package tree builds sets of files from archives and repositories that nobody has vetted.
// It works in memory, within stated limits, and no name or link can lead outside the set.
package tree

import (
	"path"
	"slices"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
)

// The limits on one source.
const (
	MaxBytes   = 256 << 20
	MaxEntries = 100_000
	MaxDepth   = 64
	maxPath    = 1024
)

// Files maps clean, relative, slash-separated paths to content.
type Files map[string][]byte

// Size is the number of bytes in the files and their names.
func (f Files) Size() (size int64) {
	for name, data := range f {
		size += int64(len(name) + len(data))
	}
	return size
}

// Under returns the files at or below a clean path, relative to it. A single file keeps its base name.
func (f Files) Under(clean string) Files {
	if data, isFile := f[clean]; isFile {
		return Files{path.Base(clean): data}
	}
	prefix := strings.TrimPrefix(clean+"/", "/")
	below := Files{}
	for name, data := range f {
		if rest, found := strings.CutPrefix(name, prefix); found {
			below[rest] = data
		}
	}
	return below
}

// Clean returns a path without needless dots and slashes; the root is "". It refuses "..".
func Clean(name string) (string, error) {
	if slices.Contains(strings.Split(name, "/"), "..") {
		return "", Invalid(`the path %.200q holds ".."`, name)
	}
	return path.Clean("/" + name)[1:], nil
}

// Budget counts what a source has used of the limits. Its zero value is ready for use.
type Budget struct {
	bytes   int64
	entries int
}

// Spend counts one file, folder or link, before it is read.
func (b *Budget) Spend(size int64) error {
	if size < 0 || size > MaxBytes-b.bytes {
		return Invalid("the content unpacks to more than the limit of %d MiB", MaxBytes>>20)
	}
	b.bytes += size
	if b.entries++; b.entries > MaxEntries {
		return Invalid("the content has more than the limit of %d files and folders", MaxEntries)
	}
	return nil
}

// Invalid returns the error for a source that a person must change.
func Invalid(format string, args ...any) error {
	return problem.Stall(v1alpha1.ReasonInvalidSource, format, args...)
}
