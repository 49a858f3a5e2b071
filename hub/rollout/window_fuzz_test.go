package rollout_test

import (
	"testing"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/rollout"
)

func FuzzWindow(f *testing.F) {
	f.Add("0 22 * * FRI", "*/30 6 1-7 jan,3 ?", "Europe/Lisbon", uint32(1774746000))
	f.Add("30 2 * * *", "0 0 29 2 *", "America/Sao_Paulo", uint32(1541296800))
	f.Add("TZ=", "@daily", "", uint32(0))
	f.Fuzz(func(t *testing.T, from, to, zone string, seconds uint32) {
		window, now := &v1alpha1.ActiveWindow{From: from, To: to, TimeZone: zone}, time.Unix(int64(seconds), 0)
		opens, err := rollout.Opens(window, now)
		if err != nil || opens.IsZero() {
			return
		}
		if !opens.After(now) {
			t.Fatalf("at %v it is closed until %v", now, opens)
		}
		if still, err := rollout.Opens(window, opens.Add(-time.Second)); err == nil && !still.Equal(opens) {
			t.Fatalf("a second before %v it is closed until %v", opens, still)
		}
	})
}
