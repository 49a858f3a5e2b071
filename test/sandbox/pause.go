package sandbox

import (
	"context"
	"time"
)

// Pause lets time pass where time itself is the point: a window to observe, or a pace to keep.
func Pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err()
}
