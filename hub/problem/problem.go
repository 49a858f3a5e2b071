// Package problem sorts what keeps the hub from its goal by what would end it:
// an event, time, or a change of input.
package problem

import (
	"errors"
	"fmt"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
)

// Sort says what ends a problem. Later sorts matter more to a reader.
type Sort int

// The sorts.
const (
	// Waiting ends with an event.
	Waiting Sort = iota
	// Retry may pass by itself, and is tried again with back-off.
	Retry
	// Stalled needs a change from a person.
	Stalled
)

// Problem is an error with the sort and reason under which status shows it.
type Problem struct { //nolint:errname // It is mostly handled as data, and problem.ProblemError would stutter.
	Sort    Sort
	Reason  string
	Message string
}

func (p *Problem) Error() string { return p.Message }

// Wait returns a problem that an event ends.
func Wait(reason, format string, args ...any) *Problem {
	return &Problem{Waiting, reason, fmt.Sprintf(format, args...)}
}

// Again returns a problem that is worth another try.
func Again(reason, format string, args ...any) *Problem {
	return &Problem{Retry, reason, fmt.Sprintf(format, args...)}
}

// Stall returns a problem that needs a person.
func Stall(reason, format string, args ...any) *Problem {
	return &Problem{Stalled, reason, fmt.Sprintf(format, args...)}
}

// From sorts any error, keeping its whole text. One that holds no Problem is worth another try.
func From(err error) *Problem {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*Problem](err); ok {
		return &Problem{known.Sort, known.Reason, err.Error()}
	}
	return &Problem{Retry, v1alpha1.ReasonApplyFailed, err.Error()}
}

// Worst returns the problem that matters most, the first among equals, or nil.
func Worst(problems ...*Problem) *Problem {
	var worst *Problem
	for _, p := range problems {
		if p != nil && (worst == nil || p.Sort > worst.Sort) {
			worst = p
		}
	}
	return worst
}

// Backoff doubles first for each attempt after the first, up to limit.
func Backoff(attempts int, first, limit time.Duration) time.Duration {
	return min(first<<min(max(attempts-1, 0), 20), limit)
}

// Clip bounds text that goes into a status.
func Clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}
