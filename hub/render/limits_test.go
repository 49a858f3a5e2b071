package render_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/test/allocated"
)

func TestFilesPastALimitAreRefusedInBoundedMemory(t *testing.T) {
	aliases := func(first string) string {
		text := "a0: &a0 " + first + "\n"
		for i := range 40 {
			text += fmt.Sprintf("a%d: &a%[1]d {a: *a%d, b: *a%[2]d}\n", i+1, i)
		}
		return text
	}
	for name, c := range map[string]struct {
		text, want string
		mib        uint64
	}{
		"aliases of mappings": {aliases("{a: b}"), "128 MiB", 640},
		"aliases of text":     {aliases(strings.Repeat("x", 1e5)), "128 MiB", 16},
		"deep YAML":           {strings.Repeat("- ", 5000) + "a", "200 deep", 16},
		"endless brackets":    {strings.Repeat("[", 1e6), "depth", 64},
		"many small values":   {"a: [" + strings.Repeat("a,", 4<<20) + "]", "1000000 values", 512},
		"the same in JSON":    {`{"a": [` + strings.Repeat("1,", 4<<20) + "1]}", "1000000 values", 128},
		"a large file":        {strings.Repeat("#", render.MaxSourceBytes+1), "128 MiB", 256},
		"a large object":      {configMapText("a") + "  large: " + strings.Repeat("x", 4<<20), "MiB", 128},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			used := allocated.MiB(func() { _, err = bodiesOf(c.text) })
			t.Logf("%d MiB", used)
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.want)))
			NewWithT(t).Expect(used).To(BeNumerically("<", c.mib))
		})
	}
}
