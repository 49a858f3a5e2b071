package tree_test

import (
	"archive/tar"
	"bytes"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/hub/source/tree"
	"mooring.dev/mooring/test/allocated"
	"mooring.dev/mooring/test/servers"
)

type texts = map[string]string

const link = servers.Link

func rawTar(headers ...tar.Header) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, header := range headers {
		_ = archive.WriteHeader(&header)
	}
	_ = archive.Close()
	return packed.Bytes()
}

func TestLinksWithinAreResolved(t *testing.T) {
	g := NewWithT(t)
	g.Expect(tree.Unpack(servers.Archive(texts{
		"./base/a": "a", "base/._a": "attributes", "app/file": link + "../base/a", "app/folder": link + "../base", "chain": link + "app/folder/a",
		"dangling": link + "nowhere", "loop": link + "loop", "base/self": link + ".",
	}), &tree.Budget{})).To(Equal(tree.Files{"base/a": []byte("a"), "app/file": []byte("a"), "app/folder/a": []byte("a"), "chain": []byte("a")}))

	g.Expect(tree.Unpack(rawTar(tar.Header{Name: "a/b"}, tar.Header{Name: "./c/d", Typeflag: tar.TypeLink, Linkname: "./a/b"}), &tree.Budget{})).
		To(Equal(tree.Files{"a/b": {}, "c/d": {}}))
}

func TestArchivesThatAreRefused(t *testing.T) {
	doubling := texts{"0/file": "x"}
	for i := 1; i < 30; i++ {
		doubling[fmt.Sprint(i, "/a")], doubling[fmt.Sprint(i, "/b")] = fmt.Sprint(link, "../", i-1), fmt.Sprint(link, "../", i-1)
	}
	crowd := make([]tar.Header, tree.MaxEntries+1)
	for i := range crowd {
		crowd[i].Name = fmt.Sprint(i)
	}
	whole := servers.Archive(texts{"a": "a"})
	for name, c := range map[string]struct {
		archive []byte
		want    string
	}{
		"a name above the root":        {servers.Archive(texts{"a/../../b": ""}), `holds ".."`},
		"an absolute name":             {servers.Archive(texts{"/b": ""}), "not inside"},
		"a link above the root":        {servers.Archive(texts{"a/b": link + "../../c"}), "leads outside"},
		"an absolute link":             {servers.Archive(texts{"a": link + "/c"}), "leads outside"},
		"a link out by way of another": {servers.Archive(texts{"a/up": link + "..", "b": link + "a/up/../c"}), "leads outside"},
		"a hard link out":              {rawTar(tar.Header{Name: "a/b", Typeflag: tar.TypeLink, Linkname: "../c"}), "leads outside"},
		"a file below a link":          {servers.Archive(texts{"a": link + "b", "a/c": ""}), "below a file or link"},
		"too deep":                     {servers.Archive(texts{strings.Repeat("a/", tree.MaxDepth) + "b": ""}), "levels"},
		"too long":                     {servers.Archive(texts{strings.Repeat("a", 1025): ""}), "1024 characters"},
		"too large, by its header":     {rawTar(tar.Header{Name: "a", Size: tree.MaxBytes + 1}), "256 MiB"},
		"too many files":               {rawTar(crowd...), "100000 files"},
		"links that multiply":          {servers.Archive(doubling), "100000 files"},
		"cut between entries":          {rawTar(tar.Header{Name: "a"}, tar.Header{Name: "b"})[:512], "damaged"},
		"cut before the checksum":      {whole[:len(whole)-4], "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			// Under the race detector pools forget, and archive/tar then makes about four times its input in garbage.
			g, limit := NewWithT(t), 128+5*len(c.archive)>>20
			g.Expect(allocated.MiB(func() {
				g.Expect(tree.Unpack(c.archive, &tree.Budget{})).Error().To(MatchError(ContainSubstring(c.want)))
			})).To(BeNumerically("<", limit))
		})
	}
}

func TestGzippedFileBeyondTheLimit(t *testing.T) {
	bomb := bytes.Repeat(servers.Gzip(bytes.Repeat([]byte("#"), 1<<20)), 4*tree.MaxBytes>>20)
	g := NewWithT(t)
	g.Expect(allocated.MiB(func() {
		g.Expect(tree.Expand("a.yaml", bomb, &tree.Budget{})).Error().To(MatchError(ContainSubstring("256 MiB")))
	})).To(BeNumerically("<", 8))
}
