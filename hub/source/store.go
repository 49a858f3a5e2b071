package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
)

// ErrMissing means that the API server has confirmed that a source does not exist.
var ErrMissing = errors.New("does not exist")

// Ref names a ConfigMap or Secret on the hub.
type Ref struct {
	Kind, Namespace, Name string
}

func (r Ref) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// User is a ClusterSummary or WorkloadCluster that reads sources.
type User struct {
	Kind string
	client.ObjectKey
}

// Store holds the content of the sources that are in use.
type Store struct {
	live client.Reader

	mu      sync.Mutex
	sources map[Ref]*held
	used    map[User]map[Ref]bool
}

type held struct {
	users map[User]bool
	// read is replaced, never reset, so that a change during a read is not lost.
	read *read
}

type read struct {
	mu      sync.Mutex
	done    bool
	content *Content
}

// NewStore returns a store that reads through an uncached client.
func NewStore(live client.Reader) *Store {
	return &Store{live: live, sources: map[Ref]*held{}, used: map[User]map[Ref]bool{}}
}

// Reading is one pass of a user over its sources.
type Reading struct {
	store *Store
	user  User

	mu   sync.Mutex
	refs map[Ref]bool
}

// Begin starts a reading. The user hears of changes to whatever it gets, until a later reading ends without it.
func (s *Store) Begin(user User) *Reading {
	return &Reading{store: s, user: user, refs: map[Ref]bool{}}
}

// Get returns a source's content.
func (r *Reading) Get(ctx context.Context, ref Ref) (*Content, error) {
	r.mu.Lock()
	r.refs[ref] = true
	r.mu.Unlock()

	read := r.store.subscribe(r.user, ref)
	read.mu.Lock()
	defer read.mu.Unlock()
	if !read.done {
		content, err := r.store.fetch(ctx, ref)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("cannot read %s: %w", ref, err)
		}
		read.content, read.done = content, true
	}
	if read.content == nil {
		return nil, fmt.Errorf("%s %w", ref, ErrMissing)
	}
	return read.content, nil
}

// End lets go of the sources that the user did not get this time.
func (r *Reading) End() { r.store.retain(r.user, r.refs) }

// Release lets go of all of a user's sources.
func (s *Store) Release(user User) { s.retain(user, nil) }

func (s *Store) subscribe(user User, ref Ref) *read {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sources[ref] == nil {
		s.sources[ref] = &held{users: map[User]bool{}, read: &read{}}
	}
	if s.used[user] == nil {
		s.used[user] = map[Ref]bool{}
	}
	s.sources[ref].users[user], s.used[user][ref] = true, true
	return s.sources[ref].read
}

func (s *Store) retain(user User, keep map[Ref]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ref := range s.used[user] {
		if keep[ref] {
			continue
		}
		delete(s.used[user], ref)
		if delete(s.sources[ref].users, user); len(s.sources[ref].users) == 0 {
			delete(s.sources, ref)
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
	source.read = &read{}
	users := make([]User, 0, len(source.users))
	for user := range source.users {
		users = append(users, user)
	}
	return users
}

func (s *Store) fetch(ctx context.Context, ref Ref) (*Content, error) {
	var configMap corev1.ConfigMap
	var secret corev1.Secret
	object := client.Object(&configMap)
	if ref.Kind == v1alpha1.KindSecret {
		object = &secret
	}
	if err := s.live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object); err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	maps.Copy(files, secret.Data)
	maps.Copy(files, configMap.BinaryData)
	for name, text := range configMap.Data {
		files[name] = []byte(text)
	}
	content := NewContent(files)
	content.Annotations = object.GetAnnotations()
	delete(content.Annotations, corev1.LastAppliedConfigAnnotation)
	return content, nil
}
