package fleet

import (
	"context"

	"github.com/go-logr/logr"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/delivery"
	"mooring.dev/mooring/hub/problem"
)

// LocalNamespace holds the records of what is delivered to the management
// cluster. It is not the usual one, as that cluster may also be registered.
const LocalNamespace = "mooring-local"

// LocalKey stands for the management cluster. No WorkloadCluster has it, as it has no namespace.
func LocalKey() Key { return Key{Name: "management"} }

// Local returns the management cluster's site, like Site. The hub connects to it when it is first asked.
func (f *Fleet) Local() (*delivery.Site, *problem.Problem) {
	if f.config.NoLocal != nil {
		return nil, f.config.NoLocal
	}
	f.mu.Lock()
	if f.local == nil {
		agent := v1alpha1.AgentSpec{Placement: v1alpha1.PlacementHub, Namespace: LocalNamespace}
		m := &member{fleet: f, key: LocalKey(), registration: Registration{Agent: agent}}
		ctx, stop := context.WithCancel(logr.NewContext(f.life, logr.FromContextOrDiscard(f.life).WithValues("cluster", m.key.Name)))
		m.stop, f.local = stop, m
		go func() {
			if f.config.AwaitLocal(ctx) == nil {
				(&connect.Link{Config: f.config.Management, Up: m.up, Down: m.down}).Run(ctx)
			}
		}()
	}
	m := f.local
	f.mu.Unlock()
	return m.state()
}

// DropLocal disconnects from the management cluster, until Local is next called.
func (f *Fleet) DropLocal() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.local != nil {
		f.local.stop()
		f.local = nil
	}
}

// ForgetLocal drops what is remembered of one delivery to the management cluster, without connecting to it.
func (f *Fleet) ForgetLocal(id string) {
	f.mu.Lock()
	m := f.local
	f.mu.Unlock()
	if site, _ := m.state(); site != nil {
		site.Forget(id)
	}
}
