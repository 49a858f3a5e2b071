// Package feed follows one kind in the management cluster, for the commands that keep a view current.
package feed

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"mooring.dev/mooring/follow"
)

// Changes holds objects without their annotations and managed fields, and nil for each that is gone.
type Changes map[client.ObjectKey]client.Object

// Feed says what to follow and who hears of it.
type Feed struct {
	// Empty is a list of the kind.
	Empty             client.ObjectList
	Namespace, Labels string

	// Changed gets each list whole, even an empty one, and then one change at a time.
	Changed func(Changes)
	// Tried gets the error of each request that fails, and nil whenever the watch is open again.
	Tried func(error)
	// Denied, if set, hears in place of Tried that the user may not list the kind. Every object is then gone.
	Denied func(error)
}

// Run follows the kind until ctx ends. The client must have no timeout, which would end its watches.
func (f Feed) Run(ctx context.Context, hub client.WithWatch) {
	s := &source{Feed: f, hub: hub}
	follow.Run(ctx, s, follow.Stream[client.Object, client.Object]{
		Labels: f.Labels,
		Reduce: func(object client.Object) client.Object {
			object.SetManagedFields(nil)
			object.SetAnnotations(nil)
			return object
		},
		Listed: func(objects []client.Object, _ string) { s.replace(objects) },
		Changed: func(object client.Object) {
			key := client.ObjectKeyFromObject(object)
			s.known.Insert(key)
			f.Changed(Changes{key: object})
		},
		Deleted: func(object client.Object) {
			key := client.ObjectKeyFromObject(object)
			s.known.Delete(key)
			f.Changed(Changes{key: nil})
		},
	})
}

// source reports on its own requests, as a stream tries a refused connection again in silence.
type source struct {
	Feed
	hub   client.WithWatch
	known sets.Set[client.ObjectKey]
}

func (s *source) replace(objects []client.Object) {
	changes := make(Changes, len(objects))
	for key := range s.known {
		changes[key] = nil
	}
	s.known = make(sets.Set[client.ObjectKey], len(objects))
	for _, object := range objects {
		key := client.ObjectKeyFromObject(object)
		s.known.Insert(key)
		changes[key] = object
	}
	s.Changed(changes)
}

func (s *source) List(ctx context.Context, options metav1.ListOptions) (client.ObjectList, error) {
	list, _ := s.Empty.DeepCopyObject().(client.ObjectList)
	err := s.hub.List(ctx, list, &client.ListOptions{Namespace: s.Namespace, Limit: options.Limit, Continue: options.Continue, Raw: &options})
	switch {
	case apierrors.IsForbidden(err) && s.Denied != nil:
		s.replace(nil)
		s.Denied(err)
	case err != nil:
		s.Tried(err)
	}
	return list, err
}

func (s *source) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := s.hub.Watch(ctx, s.Empty, &client.ListOptions{Namespace: s.Namespace, Raw: &options})
	s.Tried(err)
	return events, err
}
