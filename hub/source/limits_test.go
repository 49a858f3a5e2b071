package source

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/source/remote"
)

func TestADownloadHasFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := NewWithT(t), time.Now()
		g.Expect(NewStore(t.Context(), Config{}).refresh(t.Context(), &copied{}, func(ctx context.Context, _ string) (remote.Result, error) {
			<-ctx.Done()
			return remote.Result{}, ctx.Err()
		})).To(MatchError(context.DeadlineExceeded))
		g.Expect(time.Since(start)).To(Equal(5 * time.Minute))
	})
}

func TestEightDownloadsRunAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int32
		q := newQuota()
		for i := range 20 {
			go q.inTurn(t.Context(), fmt.Sprint("host", i), func() {
				running.Add(1)
				<-t.Context().Done()
			})
		}
		synctest.Wait()
		NewWithT(t).Expect(running.Load()).To(BeEquivalentTo(8))
	})
}

func TestAnIntervalHasAFloor(t *testing.T) {
	NewWithT(t).Expect(intervalOf(v1alpha1.Polling{Interval: &metav1.Duration{Duration: time.Nanosecond}})).To(Equal(100 * time.Millisecond))
}
