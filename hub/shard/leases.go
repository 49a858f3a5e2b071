package shard

import (
	"context"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// LookInterval is how long what was read of a Lease serves the clusters that wait on it.
const LookInterval = time.Second

// Leases tells which shards run. It reads a Lease only when asked, which a settled fleet never does.
type Leases struct {
	Live      client.Reader
	Namespace string

	mu   sync.Mutex
	seen map[string]sighting
}

// sighting is what is known of one Lease. All times but renewed are by our own clock.
type sighting struct {
	version  string
	held     bool
	duration time.Duration
	renewed  time.Time
	// since is when this version was first seen, and at when it was last asked for.
	since, at time.Time
	// witnessed is set if an earlier version was seen shortly before it.
	witnessed bool
}

func (s sighting) next(lease *coordinationv1.Lease, asked, answered time.Time) sighting {
	if lease.ResourceVersion != s.version {
		s = sighting{
			version: lease.ResourceVersion, held: ptr.Deref(lease.Spec.HolderIdentity, "") != "",
			duration: time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second,
			since:    answered, witnessed: asked.Sub(s.at) < s.duration,
		}
		if lease.Spec.RenewTime != nil {
			s.renewed = lease.Spec.RenewTime.Time
		}
	}
	s.at = asked
	return s
}

// stopped trusts no clock but ours, as a standby does.
func (s sighting) stopped() bool { return !s.held || s.at.Sub(s.since) > s.duration }

func (s sighting) running() bool {
	return !s.stopped() && (s.witnessed || s.at.Sub(s.renewed) < s.duration)
}

// Running reports whether a shard seems to have a leader. Only a caller that was told no before may be told so from memory.
func (l *Leases) Running(ctx context.Context, shard string, waiting bool) (bool, error) {
	if waiting {
		return l.is(ctx, shard, sighting.running)
	}
	s, err := l.look(ctx, shard, 0)
	return s.running(), err
}

// Stopped reports whether a shard was surely without a leader at some time during this call.
func (l *Leases) Stopped(ctx context.Context, shard string) (bool, error) {
	return l.is(ctx, shard, sighting.stopped)
}

// is says no from a recent look, but yes only from a new one.
func (l *Leases) is(ctx context.Context, shard string, test func(sighting) bool) (bool, error) {
	s, err := l.look(ctx, shard, LookInterval)
	if err == nil && test(s) {
		s, err = l.look(ctx, shard, 0)
	}
	return err == nil && test(s), err
}

func (l *Leases) look(ctx context.Context, shard string, maxAge time.Duration) (sighting, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, asked := l.seen[shard], time.Now()
	if asked.Sub(last.at) < maxAge {
		return last, nil
	}
	var lease coordinationv1.Lease
	if err := l.Live.Get(ctx, client.ObjectKey{Namespace: l.Namespace, Name: Name(shard)}, &lease); client.IgnoreNotFound(err) != nil {
		return sighting{}, fmt.Errorf("cannot read the Lease of shard %s: %w", shard, err)
	}
	if l.seen == nil {
		l.seen = map[string]sighting{}
	}
	l.seen[shard] = last.next(&lease, asked, time.Now())
	return l.seen[shard], nil
}
