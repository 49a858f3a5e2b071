package connect

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"mooring.dev/mooring/hub/problem"
)

const (
	probeInterval = 90 * time.Second
	// probeSpacing keeps a burst of failed requests from becoming a burst of probes.
	probeSpacing = time.Second
	firstRedial  = 100 * time.Millisecond
	slowRedial   = 15 * time.Second
)

// ErrChanged ends a connection whose cluster was rebuilt or upgraded.
var ErrChanged = errors.New("the cluster has changed; connecting again")

// Link keeps a cluster connected.
type Link struct {
	Config *rest.Config
	// Up sets up whatever lives on a new connection. Its context ends with the connection.
	Up func(context.Context, *Connection) error
	// Down hears why a connection ended or could not be made.
	Down func(error)
}

// Run dials, probes and redials until ctx ends.
func (l *Link) Run(ctx context.Context) {
	for failures := 1; ; failures++ {
		started := time.Now()
		err := l.serve(ctx)
		if ctx.Err() != nil {
			return
		}
		l.Down(err)
		if time.Since(started) > probeInterval {
			failures = 1
		}
		if !pause(ctx, wait.Jitter(problem.Backoff(failures, firstRedial, slowRedial), 0.2), nil) {
			return
		}
	}
}

func (l *Link) serve(ctx context.Context) (err error) {
	ctx, end := context.WithCancelCause(ctx)
	defer func() { end(err) }()
	connection, err := Dial(ctx, l.Config)
	if err != nil {
		return err
	}
	if err := l.Up(ctx, connection); err != nil {
		return err
	}
	for pause(ctx, wait.Jitter(probeInterval, 0.2), connection.suspect) {
		identity, err := connection.identify(ctx)
		if err != nil {
			return err
		}
		if identity != connection.Identity {
			return ErrChanged
		}
		pause(ctx, probeSpacing, nil)
	}
	return ctx.Err()
}

// pause waits for the duration or a signal, and reports whether ctx still lives.
func pause(ctx context.Context, duration time.Duration, signal <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-signal:
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}
