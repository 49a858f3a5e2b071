package find

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAListThatIsCutShortIsAnError(t *testing.T) {
	g := NewWithT(t)
	const list = `{"apiVersion":"v1","items":[{"spec":{"profile":"a"}},{"spec":{"profile":"b"}}],"metadata":{"items":"x"}}`
	g.Expect(decodeSummaries(strings.NewReader(list))).To(HaveExactElements(HaveField("Spec.Profile", "a"), HaveField("Spec.Profile", "b")))
	for length := range len(list) {
		g.Expect(decodeSummaries(strings.NewReader(list[:length]))).Error().To(HaveOccurred(), list[:length])
	}
}
