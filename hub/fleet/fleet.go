// Package fleet keeps, for each registered cluster, its connection and all
// that lives on it: the provisioner, the records, the deliveries and, for
// placement Hub, the agent. Nothing here blocks on a cluster.
package fleet

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/inventory"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/provision"
)

// Key names a WorkloadCluster.
type Key = types.NamespacedName

// Config is what all clusters share.
type Config struct {
	// Management reaches the hub's own cluster, for content with deploymentType Local.
	Management *rest.Config

	AgentPod        v1alpha1.AgentPod
	Tools           fields.Tools
	AllowedCommands []string
	HandoverGrace   time.Duration
	Definitions     provision.Definitions

	// ClusterChanged hears that a cluster's Status may differ.
	ClusterChanged func(Key)
	// Occupants lists the registrations whose status says that they were last connected to that cluster and agent namespace.
	Occupants func(cluster types.UID, namespace string) []Key
	// Registry is set in a shard, which sees only some of the registrations.
	Registry Registry
	// NoLocal, if set, is why this process delivers nothing to the management cluster.
	NoLocal *problem.Problem
	// AwaitLocal returns once no other process does.
	AwaitLocal func(context.Context) error
	// Wake asks for a pass of one profile on a cluster, and WakeAll of every one.
	Wake    func(cluster Key, profile string)
	WakeAll func(Key)
	// Rank returns a profile's tier, and whether it is being delivered to the cluster.
	Rank func(cluster Key, profile string) (tier int32, active bool)
}

// Fleet is the set of registered clusters.
type Fleet struct {
	config Config
	life   context.Context //nolint:containedctx // Connections outlive the reconciles that start them.

	mu      sync.Mutex
	members map[Key]*member
	local   *member
	// seats keeps two registrations from sharing one agent namespace in one cluster.
	seats map[seat]Key
}

// New returns an empty fleet, whose connections end with ctx.
func New(ctx context.Context, config Config) *Fleet {
	return &Fleet{config: config, life: ctx, members: map[Key]*member{}, seats: map[seat]Key{}}
}

// Registration is all that a connection depends on. When it changes, the connection is made anew.
type Registration struct {
	UID        types.UID
	Agent      v1alpha1.AgentSpec
	Kubeconfig string
	// Suspended, if set, is why the cluster is not to be connected.
	Suspended problem.Problem
	// Hooks change a connection's token and checks without ending it. They are compared by identity.
	Hooks connect.Hooks
}

// Status is how a cluster stands.
type Status struct {
	// Site is set while the cluster is connected.
	Site     *delivery.Site
	Identity connect.Identity
	// Problem says why there is no site. With neither, the first attempt is under way.
	Problem *problem.Problem

	Provision provision.Status
	Agent     inventory.Attendance
	// AgentTested is false until an inventory has shown whether the agent reports.
	AgentTested bool
}

// Ensure connects to a cluster, unless it is connected on the same terms.
func (f *Fleet) Ensure(key Key, registration Registration) {
	old := f.member(key)
	if old != nil && reflect.DeepEqual(old.registration, registration) {
		return
	}
	m := &member{fleet: f, key: key, registration: registration}
	vetted, err := f.vet(registration.Kubeconfig)
	switch {
	case registration.Suspended.Reason != "":
		m.problem = &registration.Suspended
	case err != nil:
		m.problem = err
	}
	// A kubeconfig that is deleted along with its cluster still serves to remove the agent.
	if m.vetted = vetted; vetted == nil && old != nil && old.registration.UID == registration.UID {
		m.vetted = old.vetted
	}
	f.replace(key, m, func(ctx context.Context) {
		if m.problem == nil {
			(&connect.Link{Config: vetted, Hooks: registration.Hooks, Up: m.up, Down: m.down}).Run(ctx)
		}
	})
	f.config.WakeAll(key)
}

func (f *Fleet) vet(kubeconfig string) (*rest.Config, *problem.Problem) {
	vetted, err := connect.Vet([]byte(kubeconfig), f.config.AllowedCommands)
	if err != nil {
		return nil, problem.Stall(v1alpha1.ReasonInvalidKubeconfig, "the kubeconfig is refused: %v", err)
	}
	return vetted, nil
}

// replace stops a cluster's member and, once that has stopped writing, runs its successor, if any.
func (f *Fleet) replace(key Key, m *member, run func(context.Context)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old := f.members[key]
	if delete(f.members, key); old != nil {
		old.stop()
	}
	if m == nil {
		return
	}
	log := logr.FromContextOrDiscard(f.life).WithValues("cluster", key.String())
	ctx, stop := context.WithCancel(logr.NewContext(f.life, log))
	m.stop, f.members[key] = stop, m
	m.running.Go(func() {
		if old != nil {
			old.running.Wait()
		}
		run(ctx)
	})
}

// Drop disconnects from a cluster and leaves it as it is.
func (f *Fleet) Drop(key Key) { f.replace(key, nil, nil) }

// Leave is Drop, and returns once the provisioner and an embedded agent have stopped.
func (f *Fleet) Leave(key Key) {
	if m := f.member(key); m != nil {
		f.Drop(key)
		m.running.Wait()
	}
}

func (f *Fleet) member(key Key) *member {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.members[key]
}

// Site returns a cluster's site, or why there is none. With neither, the first attempt to connect is under way.
func (f *Fleet) Site(key Key) (*delivery.Site, *problem.Problem) {
	return f.member(key).state()
}

// Status returns how a cluster stands.
func (f *Fleet) Status(key Key) Status {
	m := f.member(key)
	if m == nil {
		return Status{}
	}
	m.mu.Lock()
	status, provisioner := Status{Site: m.site, Problem: m.problem}, m.provisioner
	m.mu.Unlock()
	if status.Site != nil {
		status.Identity, status.Provision = status.Site.Cluster.Identity, provisioner.Status()
		status.Agent, status.AgentTested = status.Site.Book.Attendance(time.Now())
	}
	return status
}
