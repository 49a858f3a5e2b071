package connect

import (
	"context"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"mooring.dev/mooring/api/v1alpha1"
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

// Credentials follows a kubeconfig while a link uses it.
type Credentials interface {
	// Token returns the bearer token that has succeeded the kubeconfig's, or else that one.
	Token(original string) string
	// Replaced receives when Token has a new answer.
	Replaced() <-chan struct{}
	// Refused hears that the cluster does not accept the credentials.
	Refused()
}

// Vitals judges a cluster by more than that it answers.
type Vitals interface {
	// Admit says why a connection is not to be used yet.
	Admit(context.Context, *Connection) error
	// Attend runs for as long as an admitted connection lasts.
	Attend(context.Context, *Connection)
	// Lost hears of each failed probe and each failed attempt to connect.
	Lost()
}

// Hooks are what can change about a link without ending its connection. Each may be nil.
type Hooks struct {
	Credentials Credentials
	Vitals      Vitals
}

// Link keeps a cluster connected.
type Link struct {
	Config *rest.Config
	Hooks  Hooks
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
		if !l.idle(ctx, wait.Jitter(problem.Backoff(failures, firstRedial, slowRedial), 0.2), nil) {
			return
		}
	}
}

func (l *Link) serve(ctx context.Context) (err error) {
	ctx, end := context.WithCancelCause(ctx)
	defer func() { end(err) }()
	connection, err := Dial(ctx, l.config())
	if err != nil {
		return l.lost(ctx, err)
	}
	if vitals := l.Hooks.Vitals; vitals != nil {
		if err := vitals.Admit(ctx, connection); err != nil {
			return err
		}
		go vitals.Attend(ctx, connection)
	}
	if err := l.Up(ctx, connection); err != nil {
		return err
	}
	for l.idle(ctx, wait.Jitter(probeInterval, 0.2), connection.suspect) {
		identity, err := connection.identify(ctx)
		if err != nil {
			return l.lost(ctx, err)
		}
		if identity != connection.Identity {
			return ErrChanged
		}
		pause(ctx, probeSpacing, nil, nil)
	}
	return ctx.Err()
}

func (l *Link) config() *rest.Config {
	if l.Hooks.Credentials == nil || l.Config.BearerToken == "" {
		return l.Config
	}
	config := rest.CopyConfig(l.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &bearer{next: next, original: l.Config.BearerToken, credentials: l.Hooks.Credentials}
	})
	return config
}

// lost tells the hooks of a failed probe, and returns its error as status is to show it.
func (l *Link) lost(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return err
	}
	if l.Hooks.Vitals != nil {
		l.Hooks.Vitals.Lost()
	}
	if l.Hooks.Credentials == nil || !apierrors.IsUnauthorized(err) {
		return err
	}
	l.Hooks.Credentials.Refused()
	return problem.Again(v1alpha1.ReasonUnreachable, "cannot connect: Unauthorized; the credentials have expired or were revoked: "+
		"run `mooring register` again, or put a working kubeconfig in the Secret")
}

// idle is a pause that a new token also ends.
func (l *Link) idle(ctx context.Context, duration time.Duration, signal <-chan struct{}) bool {
	var replaced <-chan struct{}
	if l.Hooks.Credentials != nil {
		replaced = l.Hooks.Credentials.Replaced()
	}
	return pause(ctx, duration, signal, replaced)
}

// pause waits for the duration or either signal, and reports whether ctx still lives.
func pause(ctx context.Context, duration time.Duration, signal, other <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-signal:
	case <-other:
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}

// bearer sends the latest token in place of the kubeconfig's.
type bearer struct {
	next        http.RoundTripper
	original    string
	credentials Credentials
}

func (b *bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if token := b.credentials.Token(b.original); token != b.original && request.Header.Get("Authorization") == "Bearer "+b.original {
		request = utilnet.CloneRequest(request)
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return b.next.RoundTrip(request)
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (b *bearer) WrappedRoundTripper() http.RoundTripper { return b.next }
