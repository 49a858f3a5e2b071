package fleet

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/provision"
)

// Departure is how far the removal of a cluster's agent has got.
type Departure struct {
	// Done is set once there is nothing more to try.
	Done bool
	// Err says why the agent is still there, if it is.
	Err error
}

// Deregister stops all work on a cluster and removes its agent in the background.
func (f *Fleet) Deregister(key Key, registration Registration) Departure {
	old := f.member(key)
	if old != nil && old.registration.UID == registration.UID {
		old.mu.Lock()
		departure := old.departure
		old.mu.Unlock()
		if departure != nil {
			return *departure
		}
	}
	m := &member{
		fleet: f, key: key, registration: Registration{UID: registration.UID}, departure: &Departure{},
		problem: problem.Wait(v1alpha1.ReasonDeregistering, "the cluster is being deregistered"),
	}
	if m.vetted, _ = f.vet(registration.Kubeconfig); m.vetted == nil && old != nil && old.registration.UID == registration.UID {
		m.vetted = old.vetted
	}
	if m.vetted == nil {
		return Departure{Done: true, Err: errors.New("there is no usable kubeconfig")}
	}
	f.replace(key, m, func(ctx context.Context) {
		// It ends with success or with ctx; either way there is nothing to add.
		_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			err := m.removeAgent(ctx, registration.Agent.Namespace)
			m.mu.Lock()
			m.departure = &Departure{Done: err == nil, Err: err}
			m.mu.Unlock()
			f.config.ClusterChanged(key)
			return err == nil, nil
		})
	})
	return Departure{}
}

func (m *member) removeAgent(ctx context.Context, namespace string) error {
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	cluster, err := connect.Dial(ctx, m.vetted)
	if err != nil {
		return err
	}
	if err := m.sit(ctx, seat{cluster.Identity.UID, namespace}); errors.Is(err, errDuplicate) {
		return nil // The agent is the other registration's.
	} else if err != nil {
		return err
	}
	return provision.Remove(ctx, cluster, namespace)
}
