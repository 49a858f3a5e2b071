package source

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/tenant"
)

var (
	// ErrMissing means that the API server has confirmed that an object does not
	// exist, or that a path is not in content that was fetched whole.
	ErrMissing error = problem.Stall(v1alpha1.ReasonSourceMissing, "does not exist")
	// ErrPending means that the first fetch is under way. The user is woken when it ends.
	ErrPending error = problem.Wait(v1alpha1.ReasonSourceUnavailable, "is being fetched")
)

// User is a ClusterSummary or WorkloadCluster that reads sources.
type User struct {
	Kind string
	client.ObjectKey
}

// Config is what a store needs from the hub.
type Config struct {
	Tenancy Tenancy
	// StandIns is set only for a preview.
	StandIns StandIns
	// Live is an uncached reader of ConfigMaps and Secrets.
	Live client.Reader
	// Dynamic reads and watches other objects.
	Dynamic dynamic.Interface
	// Mapper must ask the API server about a kind that it does not know, as controller-runtime's does.
	Mapper meta.RESTMapper
	// Wake is told of each user of a download or watched object that has changed. It must not block.
	Wake func(User)
}

// Store holds the content of the sources that are in use.
type Store struct {
	ctx    context.Context
	config Config
	quota  *quota
	// rangeInterval is how often a range of chart versions is resolved again.
	rangeInterval time.Duration

	mu      sync.Mutex
	sources map[key]*held
	used    map[User]map[key]bool
}

// key identifies a source: a Ref, a kindKey, an objectKey, a downloadKey, a rightKey or a refusalKey.
type key any

type held struct {
	users map[User]bool
	// read is for a Ref. It is replaced, never reset, so that a change during a read is not lost.
	read *read
	// right is for a rightKey.
	right *right
	// feed is for every other key.
	feed *feed
}

// NewStore returns a store whose background work ends with ctx.
func NewStore(ctx context.Context, config Config) *Store {
	return &Store{
		ctx: ctx, config: config, quota: newQuota(), rangeInterval: defaultInterval,
		sources: map[key]*held{}, used: map[User]map[key]bool{},
	}
}

// Reading is one pass of a user over its sources.
type Reading struct {
	store   *Store
	user    User
	account tenant.Account
	// keys is guarded by the store's mutex.
	keys map[key]bool
}

// Begin starts a reading. The user hears of changes to whatever it gets, until a later reading ends without it.
func (s *Store) Begin(user User) *Reading {
	return &Reading{store: s, user: user, keys: map[key]bool{}}
}

// End lets go of the sources that the user did not get this time.
func (r *Reading) End() { r.store.retain(r.user, r.keys) }

// Release lets go of all of a user's sources.
func (s *Store) Release(user User) { s.retain(user, nil) }

// subscribe needs the store's mutex.
func (r *Reading) subscribe(k key) *held {
	s := r.store
	if s.sources[k] == nil {
		s.sources[k] = &held{users: map[User]bool{}}
	}
	if s.used[r.user] == nil {
		s.used[r.user] = map[key]bool{}
	}
	s.sources[k].users[r.user], s.used[r.user][k], r.keys[k] = true, true, true
	return s.sources[k]
}

func (s *Store) retain(user User, keep map[key]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k := range s.used[user] {
		if keep[k] {
			continue
		}
		delete(s.used[user], k)
		source := s.sources[k]
		if delete(source.users, user); len(source.users) > 0 {
			continue
		}
		delete(s.sources, k)
		if source.feed != nil {
			source.feed.stop()
		}
	}
	if len(s.used[user]) == 0 {
		delete(s.used, user)
	}
}

// Changed forgets a source's content and returns those who use it.
func (s *Store) Changed(ref Ref) []User {
	s.mu.Lock()
	defer s.mu.Unlock()
	source := s.sources[ref]
	if source == nil {
		return nil
	}
	source.read = nil
	return slices.Collect(maps.Keys(source.users))
}

func unavailable(format string, args ...any) error {
	return problem.Again(v1alpha1.ReasonSourceUnavailable, format, args...)
}
