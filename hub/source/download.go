package source

import (
	"cmp"
	"context"
	"time"

	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/source/remote"
	"mooring.dev/mooring/hub/source/tree"
)

const (
	defaultInterval = 5 * time.Minute
	minInterval     = 100 * time.Millisecond
	downloadTimeout = 5 * time.Minute
	firstRetry      = 250 * time.Millisecond
	lastRetry       = 2 * time.Minute
)

// downloadKey is all that a download depends on, so that only users who agree on all of it share one.
type downloadKey struct {
	sort, address string
	// name and version are a chart's. version is also a Git ref, or the digest of Flux's artifact.
	name, version string
	// home is the address that the credentials are for, if that is another.
	home string
	// credentials, ca and keyring are the digests of Secrets.
	credentials, ca, keyring        string
	dockerKey                       string
	insecure, plainHTTP, everywhere bool
	// tenant is the namespace whose fence the download stays within, if any.
	tenant string
	// interval is 0 for something that never changes.
	interval time.Duration
}

// attempt downloads once. mark is that of the last result.
type attempt func(ctx context.Context, mark string) (remote.Result, error)

// download returns the outcome of the latest attempt, and starts the attempts if nobody has.
func (r *Reading) download(k downloadKey, try attempt) (*Content, error) {
	k.tenant = r.account.Namespace
	latest := r.follow(k, func(ctx context.Context, f *feed) { r.store.poll(ctx, f, k, try) }).now()
	content, _ := latest.value.(*Content)
	return content, latest.err
}

// copied is the last good download. It outlasts failures, so that a server's return costs no download.
type copied struct {
	content *Content
	mark    string
	size    int64
}

func (s *Store) poll(ctx context.Context, f *feed, k downloadKey, try attempt) {
	var last copied
	defer func() { s.quota.take(-last.size) }()
	host := hostOf(k.address)
	for failures := 0; ; {
		var err error
		s.quota.inTurn(ctx, host, func() { err = s.refresh(ctx, &last, try) })
		if ctx.Err() != nil {
			return
		}
		wait := cmp.Or(k.interval, defaultInterval)
		if err == nil {
			failures = 0
			f.publish(outcome{value: last.content, stamp: last.content.Digest + last.content.Version})
		} else {
			failures++
			f.publish(outcome{err: err})
		}
		switch {
		case err == nil && k.interval == 0:
			<-ctx.Done()
		case err != nil && problem.From(err).Sort != problem.Stalled:
			wait = problem.Backoff(failures, firstRetry, lastRetry)
		}
		if !pause(ctx, wait) {
			return
		}
	}
}

func (s *Store) refresh(ctx context.Context, last *copied, try attempt) (err error) {
	// The parsers read what strangers wrote, and no reconciler's recovery covers this goroutine.
	defer func() {
		if cause := recover(); cause != nil {
			err = tree.Invalid("the download cannot be read: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	result, err := try(ctx, last.mark)
	if err != nil {
		return err
	}
	if result.Files != nil {
		size := result.Files.Size()
		if !s.quota.take(size - last.size) {
			return unavailable("the hub's sources together are larger than the limit of %d MiB", maxHeld>>20)
		}
		content := NewContent(result.Files)
		content.Version, last.size = result.Version, size
		if last.content == nil || last.content.Digest != content.Digest || last.content.Version != content.Version {
			last.content = content
		}
	}
	last.mark = result.Mark
	return nil
}
