package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"mooring.dev/mooring/api/v1alpha1"
)

var errDuplicate = errors.New("this cluster is already registered")

// seat is one agent namespace in one cluster. Only one registration may have it.
type seat struct {
	cluster   types.UID
	namespace string
}

// Registry is what all shards know of the registrations. Its reads are never behind its writes.
type Registry interface {
	// Occupants is Config.Occupants for the whole fleet.
	Occupants(ctx context.Context, cluster types.UID, namespace string) ([]Key, error)
	// Occupy makes a registration one of them.
	Occupy(ctx context.Context, key Key, cluster types.UID) error
}

func duplicateOf(holder Key) error {
	return fmt.Errorf("%w as %s, with the same agent namespace; deregister one of the two", errDuplicate, holder)
}

// sit takes a seat, first in this process and then among the shards.
func (m *member) sit(ctx context.Context, wanted seat) error {
	f := m.fleet
	if err := f.takeSeat(m.key, wanted); err != nil || f.config.Registry == nil || m.key == LocalKey() {
		return err
	}
	err := m.claim(ctx, wanted)
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.seats[wanted] == m.key {
			delete(f.seats, wanted)
		}
	}
	return err
}

// claim writes before it looks for the last time, so of two shards that claim
// at once, at least one sees the other. A refusal withdraws the claim.
func (m *member) claim(ctx context.Context, wanted seat) error {
	registry := m.fleet.config.Registry
	for {
		occupants, err := registry.Occupants(ctx, wanted.cluster, wanted.namespace)
		if err != nil {
			return fmt.Errorf("cannot look for another registration of this cluster: %w", err)
		}
		if rival := slices.IndexFunc(occupants, func(key Key) bool { return key != m.key }); rival >= 0 {
			return duplicateOf(occupants[rival])
		}
		if len(occupants) > 0 {
			return nil
		}
		m.mu.Lock()
		if m.problem != nil && m.problem.Reason == v1alpha1.ReasonConflict {
			m.problem = nil // An earlier refusal must not withdraw this claim.
		}
		m.mu.Unlock()
		if err := registry.Occupy(ctx, m.key, wanted.cluster); err != nil {
			return fmt.Errorf("cannot record the cluster's ID: %w", err)
		}
	}
}

// takeSeat holds a seat for one registration, for as long as it is registered and wants it.
func (f *Fleet) takeSeat(key Key, wanted seat) error {
	occupants := f.config.Occupants(wanted.cluster, wanted.namespace)
	f.mu.Lock()
	defer f.mu.Unlock()
	for held, holder := range f.seats {
		if f.members[holder] == nil && holder != LocalKey() || holder == key {
			delete(f.seats, held)
		}
	}
	holder, taken := f.seats[wanted]
	// After a restart of the hub, the seat does not go to whichever connects first.
	if !taken && len(occupants) > 0 && !slices.Contains(occupants, key) {
		holder, taken = occupants[0], true
	}
	if taken {
		return duplicateOf(holder)
	}
	f.seats[wanted] = key
	return nil
}
