package delivery

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/inventory"
	"mooring.dev/mooring/hub/plan"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/tenant"
)

// SiteConfig ties a Site to its cluster and to the rest of the hub.
type SiteConfig struct {
	Cluster   *connect.Connection
	Book      *inventory.Book
	Namespace string
	Tools     fields.Tools
	// Local is set for the management cluster.
	Local bool
	// HandoverGrace is how long a dropped object stays, in case another profile is about to want it.
	HandoverGrace time.Duration

	// Wake asks for a pass of a profile.
	Wake func(profile string)
	// Rank returns a profile's tier, and whether it is being delivered to this cluster.
	Rank func(profile string) (tier int32, active bool)
	// KindsChanged hears that the inventories may hold other kinds.
	KindsChanged func()
	// AgentDown says why the agent is known to be down, if it is.
	AgentDown func() string
}

// Site is what the hub remembers of a cluster for as long as a connection lasts.
type Site struct {
	SiteConfig
	Capabilities *connect.Capabilities

	life context.Context //nolint:containedctx // It is the connection's lifetime, which watches must share.
	// epoch advances whenever a claim or a tier may have changed.
	epoch atomic.Int64

	mu         sync.Mutex
	deliveries map[string]*delivery
}

// NewSite returns a site that lives until ctx ends.
func NewSite(ctx context.Context, config SiteConfig) *Site {
	s := &Site{SiteConfig: config, life: ctx, deliveries: map[string]*delivery{}}
	s.Capabilities = connect.NewCapabilities(ctx, config.Cluster, func() { s.wakeOthers("") })
	return s
}

// Goal is what a profile wants of a cluster.
type Goal int

// The goals.
const (
	// Deliver takes up new renders and enforces them.
	Deliver Goal = iota
	// Keep enforces the stored render and takes up no other.
	Keep
	// Restore goes back to the revision Order.Healthy if that is still stored, and enforces it.
	Restore
	// Withdraw removes the objects and then the records.
	Withdraw
	// Leave removes the records alone.
	Leave
)

// Order is the input of a pass.
type Order struct {
	Profile string
	// ID names the records and marks the objects. In a workload cluster it is the ProfileID.
	ID         string
	Generation int64
	Spec       *v1alpha1.ProfileSpec
	Goal       Goal
	// Account is whose rights a Profile has. Its records, and the watches that wake it, are the hub's.
	Account tenant.Account
	// Wanted is what the profile declares now, and Broken why that is missing or, if only charts have failed, incomplete.
	Wanted *render.Render
	Broken error
	// Healthy is the revision to keep as the way back.
	Healthy string
	// Approved reports whether a person has approved a revision's deletions.
	Approved func(revision string) bool
	// Validated is what an earlier pass reported as such.
	Validated string
	// Starting is called before a new revision is written. If it fails, the revision waits.
	Starting func(revision string) error
}

// Sync makes one pass. Passes of one profile must not overlap. It returns
// false if the connection ended meanwhile, which leaves nothing to report.
func (s *Site) Sync(ctx context.Context, order Order) (Outcome, bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	outcome := s.delivery(order.ID).sync(ctx, order)
	if outcome.Withdrawn {
		s.Forget(order.ID)
	}
	return outcome, ctx.Err() == nil
}

// Stored returns a profile's last good render. Like Sync, it must not overlap a pass of that profile.
func (s *Site) Stored(id string) *inventory.Stored { return s.delivery(id).inventory.Stored() }

func (s *Site) delivery(profile string) *delivery {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.deliveries[profile] == nil {
		s.deliveries[profile] = newDelivery(s, profile)
	}
	return s.deliveries[profile]
}

// Forget drops what is remembered of a profile, and touches nothing in the cluster.
func (s *Site) Forget(profile string) {
	s.mu.Lock()
	forgotten := s.deliveries[profile]
	delete(s.deliveries, profile)
	s.mu.Unlock()
	if forgotten != nil {
		forgotten.tripwires.set(nil)
		s.claimsChanged(profile)
	}
}

// claimsChanged makes every other profile look again at what it contests.
func (s *Site) claimsChanged(by string) {
	s.epoch.Add(1)
	s.wakeOthers(by)
}

func (s *Site) wakeOthers(by string) {
	s.mu.Lock()
	profiles := slices.Collect(maps.Keys(s.deliveries))
	s.mu.Unlock()
	for _, profile := range profiles {
		if profile != by {
			s.Wake(profile)
		}
	}
}

// clusterFor returns the connection through which an order's objects are read and written.
func (s *Site) clusterFor(order Order) (*connect.Connection, error) {
	if plan.IsTenant(order.ID, s.Local) && !order.Account.IsTenant() {
		return nil, problem.Stall(v1alpha1.ReasonForbidden, "a Profile cannot be delivered without its account")
	}
	return s.Cluster.As(order.Account)
}

func (s *Site) rivals(key v1alpha1.ObjectKey, except string) []plan.Rival {
	var rivals []plan.Rival
	for _, claim := range s.Book.Claims(key, except) {
		if claim.Object.Manifest.Policy.Apply == v1alpha1.ApplyExists {
			continue
		}
		tier, active := s.Rank(claim.Profile)
		active = active && (plan.IsTenant(except, s.Local) || !plan.IsTenant(claim.Profile, s.Local))
		rivals = append(rivals, plan.Rival{Profile: claim.Profile, Tier: tier, Active: active, Object: claim.Object, Entry: claim.Entry})
	}
	return rivals
}
