package v1alpha1_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
)

func FuzzInventoryLine(f *testing.F) {
	f.Add("apps/v1/deployments/Deployment/web/frontend?content=6b1f&gen=3&source=ConfigMap+fleet%2Fweb&until=9", "system:a/b?c%")
	f.Add("/v1/namespaces/Namespace//web?state=pending&later=1", " +;&=\xff")
	f.Fuzz(func(t *testing.T, line, text string) {
		g := NewWithT(t)
		entry, err := v1alpha1.ParseEntry(line)
		if err != nil {
			return
		}
		g.Expect(v1alpha1.ParseEntry(entry.Line())).To(Equal(entry))
		entry.Name, entry.Source, entry.Manager, entry.Fields = entry.Name+text, text, text, text
		g.Expect(v1alpha1.ParseEntry(entry.Line())).To(Equal(entry))
	})
}
