package tree_test

import (
	"archive/tar"
	"io/fs"
	"path"
	"strings"
	"testing"
	"unicode/utf8"

	"mooring.dev/mooring/hub/source/tree"
	"mooring.dev/mooring/test/servers"
)

func expectSound(t *testing.T, files tree.Files) {
	for name := range files {
		if utf8.ValidString(name) && !fs.ValidPath(name) || name == "." || tree.CheckDepth(name) != nil {
			t.Fatalf("it has the file %q", name)
		}
		if _, isFile := files[path.Dir(name)]; isFile {
			t.Fatalf("%q lies below a file", name)
		}
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(servers.Archive(texts{"a/b": "b", "c": link + "a"}))
	f.Add(rawTar(tar.Header{Name: "a/b"}, tar.Header{Name: "c", Typeflag: tar.TypeLink, Linkname: "a/b"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		files, _ := tree.Expand("f", data, &tree.Budget{})
		expectSound(t, files)
	})
}

// FuzzPaths reaches what checksums keep from FuzzArchive. Each line is a file, or a symbolic (>) or hard (=) link.
func FuzzPaths(f *testing.F) {
	f.Add("./a//b\nc>a\nd/e>../c/b\nf/g=a/b\nloop>loop\nup>.")
	f.Fuzz(func(t *testing.T, listing string) {
		var headers []tar.Header
		for line := range strings.SplitSeq(listing, "\n") {
			header := tar.Header{Name: line}
			if name, target, found := strings.Cut(line, ">"); found {
				header = tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
			} else if name, target, found := strings.Cut(line, "="); found {
				header = tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
			}
			headers = append(headers, header)
		}
		files, _ := tree.Unpack(rawTar(headers...), &tree.Budget{})
		expectSound(t, files)
	})
}
