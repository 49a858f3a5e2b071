package connect

import (
	"context"
	"io"
	"net/http"
	"time"
)

const (
	// requestTimeout leaves room for an admission webhook's longest timeout.
	requestTimeout = 40 * time.Second
	// slowRequest is how long an answer may take before the cluster is probed.
	slowRequest = 5 * time.Second
)

// guard gives every request a deadline, ties it to the connection's life, and
// asks for a probe when one is slow, fails or is not authenticated.
type guard struct {
	next       http.RoundTripper
	connection context.Context //nolint:containedctx // It is the connection's lifetime, not a request's.
	suspect    chan<- struct{}
	pulse      pulse
}

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	deadline := time.AfterFunc(requestTimeout, func() { cancel(context.DeadlineExceeded) })
	untie := context.AfterFunc(g.connection, func() { cancel(context.Cause(g.connection)) })
	answered := g.pulse.await()
	finish := func() { answered(); deadline.Stop(); untie(); cancel(nil) }

	slow := time.AfterFunc(slowRequest, g.raise)
	response, err := g.next.RoundTrip(request.WithContext(ctx))
	slow.Stop()
	if err != nil {
		if request.Context().Err() == nil {
			g.raise()
		}
		finish()
		return nil, err
	}
	if response.StatusCode == http.StatusUnauthorized {
		g.raise()
	}
	if request.URL.Query().Get("watch") == "true" {
		answered()
		deadline.Stop()
	}
	response.Body = &guardedBody{response.Body, finish}
	return response, nil
}

func (g *guard) raise() {
	select {
	case g.suspect <- struct{}{}:
	default:
	}
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (g *guard) WrappedRoundTripper() http.RoundTripper { return g.next }

type guardedBody struct {
	io.ReadCloser
	finish func()
}

func (b *guardedBody) Close() error {
	defer b.finish()
	return b.ReadCloser.Close()
}
