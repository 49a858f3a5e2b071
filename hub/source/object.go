package source

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"mooring.dev/mooring/hub/connect"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/source/tree"
)

const (
	hubTimeout    = 30 * time.Second
	firstHubRetry = 100 * time.Millisecond
	lastHubRetry  = 10 * time.Second
	// watchSeconds ends each watch, so that one whose connection died silently is replaced.
	watchSeconds = 600
)

var (
	errNoKind       = fmt.Errorf("%w, as the hub does not serve its kind", ErrMissing)
	errOtherVersion = tree.Invalid("cannot be read in that API version")
)

type kindKey schema.GroupVersionKind

type objectKey struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

func (k objectKey) String() string {
	if k.namespace == "" {
		return k.kind.Kind + " " + k.name
	}
	return Ref{k.kind.Kind, k.namespace, k.name}.String()
}

// Object returns any object on the hub, without its managedFields. It is shared and must not be changed.
// The namespace is ignored if the kind has none.
func (r *Reading) Object(ctx context.Context, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	if object := r.store.config.StandIns.object(kind, namespace, name); object != nil && r.reaches(object.GetNamespace()) {
		return object, nil
	}
	k := objectKey{kind, namespace, name}
	if name == "" {
		return nil, tree.Invalid("a reference to a %s has no name", kind.Kind)
	}
	if !connect.WellFormed(kind.GroupVersion()) {
		return nil, tree.Invalid("the reference to %s has no valid apiVersion", k)
	}
	served := r.follow(kindKey(kind), func(ctx context.Context, f *feed) { r.store.awaitKind(ctx, f, kind) }).await(ctx)
	if served.err != nil {
		return nil, fmt.Errorf("%s %w", k, served.err)
	}
	mapping := served.value.(*meta.RESTMapping)
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		k.namespace = ""
	} else if namespace == "" {
		return nil, tree.Invalid("%s needs a namespace", k)
	}
	if err := r.permit(ctx, mapping.Resource, k.namespace, name); err != nil {
		return nil, fmt.Errorf("%s %w", k, err)
	}
	found := r.follow(k, func(ctx context.Context, f *feed) { r.store.watchObject(ctx, f, mapping.Resource, k) }).await(ctx)
	if found.err != nil {
		return nil, fmt.Errorf("%s %w", k, found.err)
	}
	return found.value.(*unstructured.Unstructured), nil
}

// awaitKind asks about a kind until it is served. Asking needs no rights, where a watch of CRDs would.
func (s *Store) awaitKind(ctx context.Context, f *feed, kind schema.GroupVersionKind) {
	for attempts := 1; ; attempts++ {
		mapping, err := s.config.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
		switch {
		case err == nil:
			f.publish(outcome{value: mapping})
			return
		case meta.IsNoMatchError(err):
			f.publish(outcome{err: s.whyUnserved(ctx, kind)})
		default:
			f.publish(outcome{err: unreadable(err)})
		}
		if !pause(ctx, problem.Backoff(attempts, firstHubRetry, lastHubRetry)) {
			return
		}
	}
}

// whyUnserved tells a kind that is absent from one whose objects may well exist in another version.
func (s *Store) whyUnserved(ctx context.Context, kind schema.GroupVersionKind) error {
	mappings, err := s.config.Mapper.RESTMappings(kind.GroupKind())
	if err != nil && !meta.IsNoMatchError(err) {
		return unreadable(err)
	}
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	for _, mapping := range mappings {
		if mapping.Resource.Version == kind.Version {
			continue
		}
		// The mapper never forgets, so only the API server can say that the version is still there.
		_, err := s.config.Dynamic.Resource(mapping.Resource).List(ctx, metav1.ListOptions{Limit: 1})
		switch {
		case err == nil || apierrors.IsForbidden(err):
			return fmt.Errorf("%w; use %s", errOtherVersion, mapping.Resource.GroupVersion())
		case !apierrors.IsNotFound(err):
			return unreadable(err)
		}
	}
	return errNoKind
}

func (s *Store) watchObject(ctx context.Context, f *feed, resource schema.GroupVersionResource, k objectKey) {
	objects := s.config.Dynamic.Resource(resource).Namespace(k.namespace)
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", k.name).String()}
	known := false
	for attempts := 1; ; attempts++ {
		version, err := listObject(ctx, f, objects, options)
		switch {
		case err == nil:
			known = true
			if followObject(ctx, f, objects, options, version) {
				attempts = 1
			}
		case apierrors.IsNotFound(err):
			known = false
			f.publish(outcome{err: s.whyUnserved(ctx, k.kind)})
		case !known || apierrors.IsForbidden(err):
			// Through a mere outage the last word stands, as in any informer.
			f.publish(outcome{err: unreadable(err)})
		}
		if !pause(ctx, problem.Backoff(attempts, firstHubRetry, lastHubRetry)) {
			return
		}
	}
}

// listObject publishes the object's present state, and returns the version to watch from.
func listObject(ctx context.Context, f *feed, objects dynamic.ResourceInterface, options metav1.ListOptions) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, hubTimeout)
	defer cancel()
	list, err := objects.List(ctx, options)
	switch {
	case err != nil:
		return "", err
	case len(list.Items) == 0:
		f.publish(outcome{err: ErrMissing})
	default:
		f.publish(present(&list.Items[0]))
	}
	return list.GetResourceVersion(), nil
}

// followObject publishes changes until the watch ends, and reports whether it ended well.
func followObject(ctx context.Context, f *feed, objects dynamic.ResourceInterface, options metav1.ListOptions, version string) bool {
	ctx, cancel := context.WithTimeout(ctx, watchSeconds*time.Second+hubTimeout)
	defer cancel()
	options.ResourceVersion, options.TimeoutSeconds = version, new(int64(watchSeconds))
	watcher, err := objects.Watch(ctx, options)
	if err != nil {
		return false
	}
	defer watcher.Stop()
	for event := range watcher.ResultChan() {
		object, isObject := event.Object.(*unstructured.Unstructured)
		switch {
		case event.Type == watch.Error || !isObject:
			return false
		case event.Type == watch.Deleted:
			f.publish(outcome{err: ErrMissing})
		case event.Type != watch.Bookmark:
			f.publish(present(object))
		}
	}
	return true
}

func present(object *unstructured.Unstructured) outcome {
	object.SetManagedFields(nil)
	return outcome{value: object, stamp: object.GetResourceVersion()}
}

func unreadable(err error) error { return unavailable("cannot be read: %v", err) }

func unserved(err error) bool { return errors.Is(err, errNoKind) || errors.Is(err, errOtherVersion) }
