package source

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
)

// Content is a set of files. It is shared, and never changed once made.
type Content struct {
	Files map[string][]byte
	// Digest is a hash of the files.
	Digest      string
	Annotations map[string]string
}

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
