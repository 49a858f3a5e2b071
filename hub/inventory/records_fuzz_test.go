package inventory

import (
	"testing"

	. "github.com/onsi/gomega"
)

func FuzzStoredRender(f *testing.F) {
	f.Add(fixture(NewWithT(f), "render.json"))
	f.Add(fixture(NewWithT(f), "chart.json"))
	f.Add(`{"format":1,"inputs":{"parts":[{"source":"a","output":{"manifests":[{"body":{"apiVersion":"v1","kind":"A","metadata":{"name":"a"}}}]}}]},"previous":{"parts":[{"source":"a"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		stored, err := decodeStored(pack(g, text))
		if err != nil {
			return
		}
		packed, err := stored.encode()
		g.Expect(err).NotTo(HaveOccurred())
		again, err := decodeStored(packed)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(again.Render.Revision).To(Equal(stored.Render.Revision))
		g.Expect(again.encode()).To(Equal(packed), "a restart would write it again")
	})
}

func FuzzSummaryName(f *testing.F) {
	f.Add("tenant.web-1-12")
	f.Fuzz(func(t *testing.T, name string) {
		if profile, index, ok := parseSummaryName(name); ok && (profile == "" || index < 0 || index >= maxShards || summaryName(profile, index) != name) {
			t.Fatalf("it is read as part %d of %q", index, profile)
		}
	})
}
