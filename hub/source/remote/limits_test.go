package remote

import (
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/test/allocated"
)

type endlessBody struct{}

func (endlessBody) Read(into []byte) (int, error) { return len(into), nil }

func TestADownloadOfNoStatedLengthEndsAtTheLimit(t *testing.T) {
	g := NewWithT(t)
	g.Expect(allocated.MiB(func() {
		g.Expect(readAll(endlessBody{}, -1)).Error().To(MatchError(errTooLarge))
	})).To(BeNumerically("<", 5*MaxDownload>>20))
}
