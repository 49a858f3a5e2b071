package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"path"
	"slices"
	"time"
)

type file struct {
	data       []byte
	executable bool
	linkTo     string // Makes it a symbolic link.
}

// pack returns a tar.gz of files under a folder, which may be empty. The same files give the same bytes.
func pack(folder string, files map[string]file) ([]byte, error) {
	headers, contents := map[string]*tar.Header{}, map[string][]byte{}
	for name, f := range files {
		name = path.Join(folder, name)
		headers[name], contents[name] = &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(f.data))}, f.data
		if f.executable {
			headers[name].Mode = 0o755
		}
		if f.linkTo != "" {
			headers[name].Typeflag, headers[name].Linkname, headers[name].Mode = tar.TypeSymlink, f.linkTo, 0o777
		}
		for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
			headers[parent] = &tar.Header{Typeflag: tar.TypeDir, Name: parent + "/", Mode: 0o755}
		}
	}
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		headers[name].ModTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) // GNU tar warns of the epoch.
		if err := archive.WriteHeader(headers[name]); err != nil {
			return nil, err
		}
		if _, err := archive.Write(contents[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}
