package watch

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"

	"mooring.dev/mooring/agent/health"
	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
	"mooring.dev/mooring/follow"
)

// ErrNotListed means that an object has not shown up, and that no list has yet confirmed its absence.
var ErrNotListed = errors.New("the first list has not arrived")

// Config is what all of an agent's watches share.
type Config struct {
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// Namespace is the agent's, and so the value of its label.
	Namespace string
	Tools     fields.Tools

	// Changed hears of one object, and Relisted that any may have changed.
	Changed  func(v1alpha1.ObjectKey)
	Relisted func()
}

// Kind watches the delivered objects of one resource.
type Kind struct {
	config *Config
	// Stop ends the watch.
	Stop context.CancelFunc
	// List has the resource listed, unless it has been. While every object shows up in the watch, that is not needed.
	List context.CancelFunc

	mu      sync.Mutex
	objects map[v1alpha1.ObjectKey]*Object
	// seenUpTo is the resourceVersion up to which every change has arrived.
	seenUpTo string
	err      error
}

// Start begins to watch a resource whose objects are of the given kind.
func Start(ctx context.Context, config *Config, resource schema.GroupVersionResource, kind string) *Kind {
	ctx, stop := context.WithCancel(ctx)
	unlisted, list := context.WithCancel(ctx)
	k := &Kind{config: config, Stop: stop, List: list, objects: map[v1alpha1.ObjectKey]*Object{}, err: ErrNotListed}
	template := v1alpha1.ObjectKey{Group: resource.Group, Kind: kind}
	if health.Readable(template) {
		go run(ctx, unlisted, config.Dynamic.Resource(resource), stream[*unstructured.Unstructured](k, template))
	} else {
		go run(ctx, unlisted, config.Metadata.Resource(resource), stream[*metav1.PartialObjectMetadata](k, template))
	}
	return k
}

func run[List runtime.Object, Live liveObject](ctx, unlisted context.Context, client follow.Client[List], stream follow.Stream[Live, *Object]) {
	stream.From = follow.Unlisted
	follow.Run(unlisted, client, stream)
	stream.From = ""
	follow.Run(ctx, client, stream)
}

type liveObject interface {
	runtime.Object
	metav1.Object
}

func stream[Live liveObject](k *Kind, template v1alpha1.ObjectKey) follow.Stream[Live, *Object] {
	return follow.Stream[Live, *Object]{
		Labels: v1alpha1.AgentLabel + "=" + k.config.Namespace,
		Reduce: func(live Live) *Object {
			key := template
			key.Namespace, key.Name = live.GetNamespace(), live.GetName()
			return Observe(key, live, k.config.Tools)
		},
		Listed:  k.replace,
		Changed: k.update,
		Deleted: k.bury,
		Failed:  k.fail,
	}
}

func (k *Kind) replace(listed []*Object, resourceVersion string) {
	defer k.config.Relisted()
	k.mu.Lock()
	defer k.mu.Unlock()
	objects := make(map[v1alpha1.ObjectKey]*Object, len(listed))
	for _, object := range listed {
		object.Succeed(k.objects[object.Key])
		objects[object.Key] = object
	}
	k.objects, k.seenUpTo, k.err = objects, resourceVersion, nil
}

func (k *Kind) update(object *Object) {
	defer k.config.Changed(object.Key)
	k.mu.Lock()
	defer k.mu.Unlock()
	object.Succeed(k.objects[object.Key])
	k.objects[object.Key], k.seenUpTo = object, object.ResourceVersion
}

func (k *Kind) bury(object *Object) {
	object.Gone = true
	k.update(object)
}

func (k *Kind) fail(err error) {
	k.mu.Lock()
	known := k.err != nil && k.err.Error() == err.Error()
	k.err = err
	k.mu.Unlock()
	if !known {
		k.config.Relisted()
	}
}

// View is one object as its watch has it.
type View struct {
	// Object is nil if the watch has never seen it.
	Object   *Object
	SeenUpTo string
	// Err is set while the watch is not running.
	Err error
}

// View looks an object up.
func (k *Kind) View(key v1alpha1.ObjectKey) View {
	k.mu.Lock()
	defer k.mu.Unlock()
	if object := k.objects[key]; object != nil && errors.Is(k.err, ErrNotListed) {
		return View{Object: object, SeenUpTo: object.ResourceVersion}
	}
	return View{k.objects[key], k.seenUpTo, k.err}
}

// Forget drops what is remembered of an object if it has been deleted.
func (k *Kind) Forget(key v1alpha1.ObjectKey) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if object := k.objects[key]; object != nil && object.Gone {
		delete(k.objects, key)
	}
}
