package apply

import (
	"testing"

	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/utils/ptr"
)

// An API server accepts a minimum of zero only behind a feature gate, which the sandbox leaves off.
func TestAnHPAScalesToZeroIfThatIsItsMinimum(t *testing.T) {
	for minimum, want := range map[*int32]bool{nil: false, ptr.To[int32](0): true, ptr.To[int32](1): false} {
		hpa := &autoscalingv1.HorizontalPodAutoscaler{Spec: autoscalingv1.HorizontalPodAutoscalerSpec{MinReplicas: minimum}}
		NewWithT(t).Expect(scalesToZero(hpa)).To(Equal(want))
	}
}
