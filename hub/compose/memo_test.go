package compose

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestNobodyWaitsForAComputationThatIsHeldUp(t *testing.T) {
	g := NewWithT(t)
	var numbers memo[int]
	var slowPins, otherPins pins
	started, release, finished := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(finished)
		_, _ = numbers.get("key", &slowPins, func(heldUp func()) (*int, error) {
			close(started)
			heldUp()
			<-release
			return new(1), nil
		})
	}()
	another := func(func()) (*int, error) { return new(2), nil }

	<-started
	g.Expect(numbers.get("key", &otherPins, another)).Error().To(MatchError(errDelayed))

	close(release)
	<-finished
	g.Expect(numbers.get("key", &otherPins, another)).To(HaveValue(Equal(1)), "the late result still serves those who come after")
}
