package sveltos

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestControlCharactersAreCarried(t *testing.T) {
	g := NewWithT(t)
	object := &unstructured.Unstructured{Object: map[string]any{"values": "a\x7fb\u0085c"}}
	var out strings.Builder
	g.Expect(WriteYAML(&out, []*Conversion{{Source: object, Object: object}})).To(Succeed())
	g.Expect(out.String()).To(Equal("---\n" + `values: "a\x7Fb\Nc"` + "\n"))
}
