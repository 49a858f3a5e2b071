package rollout

import (
	"fmt"
	"time"
	_ "time/tzdata" // The hub's image has no zone files.

	"github.com/robfig/cron/v3"

	"mooring.dev/mooring/api/v1alpha1"
)

// Opens returns when a window next opens, or zero if it is open or nil.
func Opens(window *v1alpha1.ActiveWindow, now time.Time) (time.Time, error) {
	if window == nil {
		return time.Time{}, nil
	}
	zone, err := time.LoadLocation(window.TimeZone)
	if err != nil || zone == time.Local {
		return time.Time{}, fmt.Errorf("timeZone %q is not an IANA name such as Europe/Lisbon", window.TimeZone)
	}
	opens, err := next("from", window.From, now.In(zone))
	if err != nil {
		return time.Time{}, err
	}
	closes, err := next("to", window.To, now.In(zone))
	if err != nil || closes.Before(opens) {
		return time.Time{}, err
	}
	if opens.Equal(closes) {
		return time.Time{}, fmt.Errorf("from and to both fall on %s", opens.Format(time.RFC3339))
	}
	return opens, nil
}

func next(field, expression string, now time.Time) (time.Time, error) {
	// The prefix rules out one in the expression, which the parser can panic on.
	schedule, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse("TZ=" + now.Location().String() + " " + expression)
	if err != nil {
		return time.Time{}, fmt.Errorf("%s: %w", field, err)
	}
	at := schedule.Next(now)
	if at.IsZero() {
		return at, fmt.Errorf("%s: %q never comes", field, expression)
	}
	return at, nil
}
