package servers

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// Link, before a file's content, makes it a symbolic link to the rest.
const Link = "\x00link:"

// Files is a plain file server, with ETags.
type Files struct {
	*Server
	handlers sync.Map
}

// NewFiles starts a file server.
func NewFiles(options Options) *Files {
	f := &Files{}
	f.Server = serve(options, options.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler, found := f.handlers.Load(strings.TrimPrefix(r.URL.Path, "/")); found {
			handler.(http.Handler).ServeHTTP(w, r)
		} else {
			http.NotFound(w, r)
		}
	})))
	return f
}

// Put adds or replaces a file, and returns its URL.
func (f *Files) Put(name string, data []byte) string {
	etag := `"` + Digest(data) + `"`
	return f.Handle(name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", etag)
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(data))
	}))
}

// Handle serves a name in some other way, such as by a redirect, and returns its URL.
func (f *Files) Handle(name string, handler http.Handler) string {
	f.handlers.Store(name, handler)
	return f.URL + "/" + name
}

// Digest returns "sha256:" and the hash of data.
func Digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// Archive packs files as a tar.gz. The same files give the same bytes.
func Archive(files map[string]string) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text := files[name]
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}
		if target, isLink := strings.CutPrefix(text, Link); isLink {
			header.Typeflag, header.Linkname, header.Size, text = tar.TypeSymlink, target, 0, ""
		}
		if err := archive.WriteHeader(header); err != nil {
			panic(err)
		}
		_, _ = archive.Write([]byte(text))
	}
	_ = archive.Close()
	return Gzip(packed.Bytes())
}

// Gzip compresses data.
func Gzip(data []byte) []byte {
	var zipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return zipped.Bytes()
}

// In returns files moved into a folder.
func In(folder string, files map[string]string) map[string]string {
	moved := map[string]string{}
	for name, text := range files {
		moved[folder+"/"+name] = text
	}
	return moved
}
