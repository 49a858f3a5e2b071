package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
)

// Ref names a ConfigMap or Secret on the hub.
type Ref struct {
	Kind, Namespace, Name string
}

func (r Ref) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

type read struct {
	mu      sync.Mutex
	done    bool
	content *Content
}

// Get returns the content of a ConfigMap or Secret.
func (r *Reading) Get(ctx context.Context, ref Ref) (*Content, error) {
	if err := r.permit(ctx, ref.resource(), ref.Namespace, ref.Name); err != nil {
		return nil, fmt.Errorf("%s %w", ref, err)
	}
	if content := r.store.config.StandIns.data(ref); content != nil {
		return content, nil
	}
	r.store.mu.Lock()
	source := r.subscribe(ref)
	if source.read == nil {
		source.read = &read{}
	}
	read := source.read
	r.store.mu.Unlock()

	read.mu.Lock()
	defer read.mu.Unlock()
	if !read.done {
		content, err := r.store.readData(ctx, ref)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, unavailable("cannot read %s: %v", ref, err)
		}
		read.content, read.done = content, true
	}
	if read.content == nil {
		return nil, fmt.Errorf("%s %w", ref, ErrMissing)
	}
	return read.content, nil
}

// secret returns a Secret that a source needs, or no files if it names none. Its absence
// is not ErrMissing, which would make an optional source look empty.
func (r *Reading) secret(ctx context.Context, ref *v1alpha1.SecretRef, namespace string) (*Content, error) {
	if ref == nil {
		return &Content{}, nil
	}
	content, err := r.Get(ctx, Ref{v1alpha1.KindSecret, cmp.Or(ref.Namespace, namespace), ref.Name})
	if errors.Is(err, ErrMissing) {
		return nil, problem.From(err)
	}
	return content, err
}

func (s *Store) readData(ctx context.Context, ref Ref) (*Content, error) {
	object := client.Object(&corev1.ConfigMap{})
	if ref.Kind == v1alpha1.KindSecret {
		object = &corev1.Secret{}
	}
	if err := s.config.Live.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object); err != nil {
		return nil, err
	}
	return ContentOf(object), nil
}
