package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

// silence is how long hub and agents must go without a write to count as done.
const silence = 2 * time.Second

// tally marks a moment in every audit log of the fleet.
type tally map[audit.Log]audit.Mark

func (f *fleet) startTally() tally {
	t := tally{f.box.Management.Audit: f.box.Management.Audit.Mark()}
	for _, m := range f.members {
		t[m.Audit] = m.Audit.Mark()
	}
	return t
}

// requests returns what hub and agents have asked for since the mark.
func (t tally) requests() (audit.Requests, error) {
	var all audit.Requests
	for log, mark := range t {
		requests, err := log.Since(mark)
		if err != nil {
			return nil, err
		}
		all = append(all, requests.By(sandbox.HubUser, agentUser())...)
	}
	return all, nil
}

// settle waits for silence, so that trailing writes count for the work that caused them and disturb no other.
func (f *fleet) settle(ctx context.Context) error {
	t, since := f.startTally(), time.Now()
	return await(ctx, "hub and agents to stop writing", func(context.Context) (bool, error) {
		requests, err := t.requests()
		if len(requests.Writes()) > 0 {
			t, since = f.startTally(), time.Now()
		}
		return time.Since(since) >= silence, err
	})
}

// count does some work and returns the requests that it cost.
func (f *fleet) count(ctx context.Context, work func() error) (audit.Requests, error) {
	if err := f.settle(ctx); err != nil {
		return nil, err
	}
	t := f.startTally()
	if err := work(); err != nil {
		return nil, err
	}
	if err := f.settle(ctx); err != nil {
		return nil, err
	}
	return t.requests()
}

func (f *fleet) measureIdle(ctx context.Context) ([]row, error) {
	requests, err := f.count(ctx, func() error { return sandbox.Pause(ctx, f.idle-silence) })
	if err != nil {
		return nil, err
	}
	progress("idle: %s", breakdown(requests))
	window := max(f.idle, silence)
	perMinute := float64(len(requests)) / float64(f.clusters) / window.Minutes()
	return []row{
		{name: fmt.Sprintf("Idle for %s: writes", window), unit: whole, figure: float64(len(requests.Writes())), targets: []target{atMost(0)}},
		{name: "Idle: requests a cluster a minute", unit: decimal, figure: perMinute, targets: []target{atMost(2)}},
	}, nil
}

// breakdown says where requests went, the commonest first.
func breakdown(requests audit.Requests) string {
	counts := map[string]int{}
	for _, r := range requests {
		path, _, _ := strings.Cut(r.URI, "?")
		counts[r.Verb+" "+cmp.Or(strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/"), path)]++
	}
	sorts := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	parts := make([]string, len(sorts))
	for i, sort := range sorts {
		parts[i] = fmt.Sprintf("%d %s", counts[sort], sort)
	}
	return cmp.Or(strings.Join(parts, ", "), "no requests")
}
