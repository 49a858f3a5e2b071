package credential

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
)

const (
	renewalTimeout = 30 * time.Second
	firstRetry     = 500 * time.Millisecond
	slowRetry      = time.Minute
)

// Config ties a Keeper to the rest of the hub.
type Config struct {
	Hub client.Writer
	// Renewed hears that an attempt to renew has ended, either way.
	Renewed func()
	// Refused hears that the cluster does not accept the credentials.
	Refused func()
}

// Keeper holds the credentials of one cluster. It is the connect.Credentials of that cluster's link.
type Keeper struct {
	config   Config
	replaced chan struct{}

	mu sync.Mutex
	// dialled is what connections are made from. The latest is the same, or succeeds it.
	dialled, latest kubeconfig
	renewing        bool
	history         history
}

// history is how renewal has gone for one option, since someone else last changed the kubeconfig.
type history struct {
	option *v1alpha1.TokenRenewal
	// made is the kubeconfig that the last renewal made.
	made     string
	failures int
	err      error
	// notBefore spaces attempts by the hub's own clock, whatever the cluster's says.
	notBefore time.Time
}

// NewKeeper returns a keeper with no kubeconfig.
func NewKeeper(config Config) *Keeper {
	return &Keeper{config: config, replaced: make(chan struct{}, 1)}
}

// Follow takes the present kubeconfig and returns the one to dial, which a new token for the same account does not change.
func (k *Keeper) Follow(text string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if text == k.latest.text {
		return k.dialled.text
	}
	if text != k.history.made {
		k.history = history{}
	}
	if k.latest = parse(text); k.latest.succeeds(k.dialled) {
		select {
		case k.replaced <- struct{}{}:
		default:
		}
	} else {
		k.dialled = k.latest
	}
	return k.dialled.text
}

// Latest returns the last kubeconfig that Follow was given.
func (k *Keeper) Latest() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.latest.text
}

// Token implements connect.Credentials.
func (k *Keeper) Token(original string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if original == k.dialled.token {
		return k.latest.token
	}
	return original
}

// Replaced implements connect.Credentials.
func (k *Keeper) Replaced() <-chan struct{} { return k.replaced }

// Refused implements connect.Credentials.
func (k *Keeper) Refused() { k.config.Refused() }

// Standing is how a token stands.
type Standing struct {
	// Expires is zero for credentials that do not say.
	Expires time.Time
	// Pending is set while a renewal that is due has neither failed nor shown up in the Secret.
	Pending bool
	// Err says why the last attempt failed.
	Err error
	// Again, unless zero, is when to call Renew next.
	Again time.Time
}

// Renew starts a renewal in the background if one is due. The Secret is the one that Follow last heard of.
func (k *Keeper) Renew(ctx context.Context, secret Secret, now time.Time) Standing {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !reflect.DeepEqual(k.history.option, secret.Renewal) {
		k.history = history{option: secret.Renewal}
	}
	due := k.latest.claims.due(secret.Renewal)
	standing := Standing{Expires: k.latest.claims.end(), Err: k.history.err}
	standing.Pending = standing.Err == nil && !now.Before(due) && k.latest.text != k.history.made
	if due.Before(k.history.notBefore) {
		due = k.history.notBefore
	}
	switch {
	case k.renewing:
	case now.Before(due):
		standing.Again = due
	default:
		k.renewing = true
		go k.attempt(ctx, k.latest, secret)
	}
	return standing
}

func (k *Keeper) attempt(ctx context.Context, from kubeconfig, secret Secret) {
	defer k.config.Renewed()
	ctx, cancel := context.WithTimeout(ctx, renewalTimeout)
	defer cancel()
	renewed, err := renew(ctx, from, secret.Renewal)
	if err == nil {
		// Before the write, whose event may come back at once.
		k.mu.Lock()
		k.history.made, k.history.err = renewed.text, nil
		k.mu.Unlock()
		err = secret.store(ctx, k.config.Hub, renewed.text)
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	k.renewing = false
	switch h := &k.history; {
	case !reflect.DeepEqual(h.option, secret.Renewal) || k.latest.text != from.text && k.latest.text != renewed.text:
		// The terms have changed meanwhile, so the outcome says nothing about them.
	case err != nil:
		h.failures++
		h.err, h.notBefore = err, time.Now().Add(problem.Backoff(h.failures, firstRetry, slowRetry))
	default:
		h.failures, h.notBefore = 0, time.Now().Add(renewed.claims.service(secret.Renewal))
		logr.FromContextOrDiscard(ctx).Info("Renewed the token", "expires", renewed.claims.end())
	}
}
