package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheReferencePagesAreCurrent(t *testing.T) {
	g := NewWithT(t)
	pages, err := generate("../..")
	g.Expect(err).NotTo(HaveOccurred())
	for name, page := range pages {
		committed, err := os.ReadFile(filepath.Join("../..", name))
		g.Expect(string(committed), err).To(Equal(page), name+" is stale; run `make generate`")
		for _, found := range regexp.MustCompile(`\[([^]]+)\]\(#`).FindAllStringSubmatch(page, -1) {
			g.Expect(strings.Count(page, "## "+found[1]+"\n")).To(Equal(1), "the link to %s in %s", found[1], name)
		}
	}
}
