package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	restclient "k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
)

const (
	// hubNamespace holds the registrations and the sources.
	hubNamespace = "default"
	fleetLabel   = "bench"
	// patience bounds any one wait.
	patience     = 20 * time.Minute
	pollInterval = 100 * time.Millisecond
)

// fleet is a sandbox with a hub running and every cluster registered.
type fleet struct {
	settings
	placement v1alpha1.AgentPlacement
	box       *sandbox.Sandbox
	hub       *sandbox.Hub
	members   []*member

	// The last round's objects, which later stages tamper with.
	delivered, bare addon
	victims         *rotation // Those of delivered.
}

// member is a workload cluster and the benchmark's clients for it.
type member struct {
	*sandbox.Cluster
	// plain has the hub's credentials, so that it pays for the same authorization and flow control.
	plain    dynamic.Interface
	person   dynamic.Interface
	observer metadata.Interface
	raw      restclient.Interface
}

func newFleet(ctx context.Context, box *sandbox.Sandbox, s settings, placement v1alpha1.AgentPlacement) (*fleet, error) {
	hub, err := box.StartHub(ctx)
	if err != nil {
		return nil, err
	}
	f := &fleet{settings: s, placement: placement, box: box, hub: hub}
	for _, c := range box.Clusters {
		f.members = append(f.members, &member{
			Cluster:  c,
			plain:    dynamic.NewForConfigOrDie(c.Config(sandbox.HubUser)),
			person:   dynamic.NewForConfigOrDie(c.Config(sandbox.AdminUser)),
			raw:      discovery.NewDiscoveryClientForConfigOrDie(c.Config(sandbox.AdminUser)).RESTClient(),
			observer: metadata.NewForConfigOrDie(c.Config(sandbox.AdminUser)),
		})
	}
	return f, nil
}

// register returns once the hub is connected and a pushed agent has begun to watch.
func (f *fleet) register(ctx context.Context, m *member) error {
	cluster, err := f.box.Register(ctx, m.Cluster, sandbox.Registration{
		Namespace: hubNamespace,
		Labels:    map[string]string{fleetLabel: "true"},
		Agent:     v1alpha1.AgentSpec{Placement: f.placement},
	})
	if err != nil {
		return err
	}
	err = await(ctx, "cluster "+m.Name+" to be Ready", func(ctx context.Context) (bool, error) {
		if err := f.box.Management.Client.Get(ctx, client.ObjectKeyFromObject(cluster), cluster); err != nil {
			return false, err
		}
		return isReady(cluster, cluster.Status.Conditions), nil
	})
	if err != nil || f.placement == v1alpha1.PlacementHub {
		return err
	}
	return await(ctx, "the agent of "+m.Name+" to start", func(context.Context) (bool, error) {
		requests, err := m.Audit.Since(0)
		watches := requests.By(agentUser()).Where(func(r audit.Request) bool { return r.Verb == "watch" && r.Code < 300 })
		return len(watches) > 0, err
	})
}

// onEach does something on all workload clusters at once.
func (f *fleet) onEach(ctx context.Context, do func(context.Context, *member) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, m := range f.members {
		group.Go(func() error { return do(ctx, m) })
	}
	return group.Wait()
}

func (f *fleet) withHubLog(err error) error {
	return fmt.Errorf("%w\nThe hub's log ends:\n%s", err, f.hub.Log.Tail(20))
}

func await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, done); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

func isReady(object metav1.Object, conditions []metav1.Condition) bool {
	ready := meta.FindStatusCondition(conditions, v1alpha1.ReadyCondition)
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == object.GetGeneration()
}

func agentUser() string { return sandbox.AgentUser(v1alpha1.DefaultNamespace) }
