package rollout_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/rollout"
)

func TestAWindowOpensByItsZonesClock(t *testing.T) {
	nights := &v1alpha1.ActiveWindow{From: "0 22 * * *", To: "0 6 * * *", TimeZone: "America/New_York"}
	for now, expected := range map[string]string{
		"2027-01-05T02:59:59Z": "2027-01-05T03:00:00Z",
		"2027-01-05T03:00:00Z": "0001-01-01T00:00:00Z",
		"2027-01-05T10:59:59Z": "0001-01-01T00:00:00Z",
		"2027-01-05T11:00:00Z": "2027-01-06T03:00:00Z",
		"2027-07-05T10:00:00Z": "2027-07-06T02:00:00Z",
	} {
		g := NewWithT(t)
		at, err := time.Parse(time.RFC3339, now)
		g.Expect(err).NotTo(HaveOccurred())
		opens, err := rollout.Opens(nights, at)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(opens.UTC().Format(time.RFC3339)).To(Equal(expected), now)
	}
}

func TestABadWindowNamesItsField(t *testing.T) {
	for window, expected := range map[v1alpha1.ActiveWindow]string{
		{From: "0 22 * *", To: "0 6 * * *"}:                       "from: ",
		{From: "0 22 * * *", To: "TZ=UTC"}:                        "to: ",
		{From: "0 0 30 2 *", To: "0 6 * * *"}:                     "never comes",
		{From: "0 6 * * *", To: "0 6 * * *"}:                      "both fall on",
		{From: "0 5 * * *", To: "0 6 * * *", TimeZone: "Nowhere"}: "timeZone",
		{From: "0 5 * * *", To: "0 6 * * *", TimeZone: "Local"}:   "timeZone",
	} {
		_, err := rollout.Opens(&window, time.Unix(1e9, 0))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring(expected)))
	}
}
