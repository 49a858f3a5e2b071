package provision

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/flowcontrol"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/follow"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/problem"
)

// These bound a fight with a controller that keeps changing what was pushed.
const checksPerSecond, checkBurst = 2, 50

// Provisioner keeps one cluster's agent in place.
type Provisioner struct {
	cluster     *connect.Connection
	agent       Agent
	definitions Definitions
	kick        chan struct{}
	pace        flowcontrol.RateLimiter

	mu       sync.Mutex
	verified map[address]verification
	status   Status
}

// verification is a state of a live object that is known to match some content.
type verification struct {
	content, resourceVersion string
	// latest is the newest resourceVersion that the watch has shown.
	latest string
}

func (v verification) outdated() bool { return follow.Newer(v.latest, v.resourceVersion) }

// Status says how the pushed objects stand.
type Status struct {
	// Failure is the last error, until a push succeeds.
	Failure string
	// Unavailable says why the agent's Deployment is down, if it is.
	Unavailable string
}

// New returns a provisioner that has done nothing yet.
func New(cluster *connect.Connection, agent Agent, definitions Definitions) *Provisioner {
	return &Provisioner{
		cluster: cluster, agent: agent, definitions: definitions,
		kick: make(chan struct{}, 1), verified: map[address]verification{},
		pace: flowcontrol.NewTokenBucketRateLimiter(checksPerSecond, checkBurst),
	}
}

// Found pushes what the hub's own records need: the CRDs and the namespace.
func (p *Provisioner) Found(ctx context.Context) error {
	return p.push(ctx, p.agent.foundation(p.definitions))
}

// Kick makes the provisioner compare the cluster with what is wanted.
func (p *Provisioner) Kick() {
	select {
	case p.kick <- struct{}{}:
	default:
	}
}

// Status returns how the pushed objects stand.
func (p *Provisioner) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

// Run keeps the agent in place until ctx ends. watched lists the resources that it must be able to watch.
func (p *Provisioner) Run(ctx context.Context, watched func() []metav1.GroupResource, statusChanged func()) {
	wanted := func(resources []metav1.GroupResource) [][]piece {
		return append([][]piece{p.agent.foundation(p.definitions)}, p.agent.stages(resources)...)
	}
	for _, piece := range slices.Concat(wanted(nil)...) {
		if piece.body != nil {
			go p.follow(ctx, piece.address)
		}
	}
	var reported Status
	var granted []metav1.GroupResource
	for failures, pushed := 0, false; ctx.Err() == nil; {
		var retry <-chan time.Time
		var failure string
		// Most kicks change nothing, and the pieces are too large to keep for a whole fleet.
		if resources := watched(); !pushed || !slices.Equal(resources, granted) || p.touched() {
			err := p.push(ctx, wanted(resources)...)
			if granted, pushed = resources, err == nil; pushed {
				failures = 0
			} else {
				failures++
				failure, retry = err.Error(), time.After(problem.Backoff(failures, 100*time.Millisecond, time.Minute))
			}
		}
		p.mu.Lock()
		p.status.Failure = failure
		p.mu.Unlock()
		if status := p.Status(); status != reported && ctx.Err() == nil {
			reported = status
			statusChanged()
		}
		select {
		case <-ctx.Done():
		case <-p.kick:
		case <-retry:
		}
	}
}

// touched reports whether a watch has shown a change that nobody has looked at.
func (p *Provisioner) touched() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(p.verified)), verification.outdated)
}

func (p *Provisioner) follow(ctx context.Context, at address) {
	seen := func(resourceVersion string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		state := p.verified[at]
		state.latest = resourceVersion
		p.verified[at] = state
		if state.outdated() {
			p.Kick()
		}
	}
	at.watch(ctx, p.cluster, seen)
}

func (p *Provisioner) push(ctx context.Context, stages ...[]piece) error {
	for _, stage := range stages {
		var pushes errgroup.Group
		for _, piece := range stage {
			pushes.Go(func() error { return p.pushOne(ctx, piece) })
		}
		if err := pushes.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (p *Provisioner) pushOne(ctx context.Context, piece piece) error {
	p.mu.Lock()
	state := p.verified[piece.address]
	p.mu.Unlock()
	if state.content == piece.content && !state.outdated() {
		return nil
	}
	if err := p.pace.Wait(ctx); err != nil {
		return err
	}
	live, err := piece.ensure(ctx, p.cluster, state.content == "" || state.content == piece.content)
	if err != nil {
		return fmt.Errorf("cannot push %s %s: %w", piece.resource.Resource, piece.name, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	state = p.verified[piece.address]
	if state.content = piece.content; live != nil {
		state.resourceVersion = live.GetResourceVersion()
	}
	p.verified[piece.address] = state
	if piece.resource.Resource == "deployments" {
		p.status.Unavailable = unavailability(live)
	}
	return nil
}

func unavailability(deployment *unstructured.Unstructured) string {
	if deployment == nil {
		return ""
	}
	conditions, _, _ := unstructured.NestedSlice(deployment.Object, "status", "conditions")
	for _, item := range conditions {
		if condition, _ := item.(map[string]any); condition["type"] == "Available" && condition["status"] == "False" {
			return "the agent's Deployment is not available: " + health.Of(deployment).Message
		}
	}
	return ""
}

// Remove deletes the agent's Deployment, account and rights, and nothing else.
func Remove(ctx context.Context, cluster *connect.Connection, namespace string) error {
	agent := Agent{AgentSpec: v1alpha1.AgentSpec{Placement: v1alpha1.PlacementHub, Namespace: namespace}}
	return New(cluster, agent, Definitions{}).push(ctx, agent.stages(nil)...)
}
