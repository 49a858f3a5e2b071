package follow

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// pageSize bounds how many whole objects are in memory at once.
const pageSize = 100

// store passes a reflector's calls on to a stream.
type store[Object runtime.Object, Item any] struct {
	stream Stream[Object, Item]
	// listed holds the reduced items from the last list until the reflector calls Replace.
	listed []Item
	// from is the resourceVersion of the caller's own list, until that has stood in for the first.
	from string
}

// list reduces each page as it arrives, and gives the reflector an empty list
// with the right resourceVersion. It asks for the present state, since a
// cache's arbitrary past could show an object as missing.
func (s *store[Object, Item]) list(page func(metav1.ListOptions) (runtime.Object, error)) (runtime.Object, error) {
	if s.from != "" {
		return emptyList(s.from), nil
	}
	var items []Item
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		list, err := page(options)
		if err == nil {
			err = meta.EachListItem(list, func(object runtime.Object) error {
				return s.pass(object, func(item Item) { items = append(items, item) })
			})
		}
		if err != nil {
			return nil, err
		}
		position, err := meta.ListAccessor(list)
		if err != nil {
			return nil, err
		}
		if options.Continue = position.GetContinue(); options.Continue == "" {
			s.listed = items
			return emptyList(position.GetResourceVersion()), nil
		}
	}
}

func emptyList(resourceVersion string) runtime.Object {
	return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: resourceVersion}}
}

// drain passes on a watch's events until it ends or fails.
func (s *store[Object, Item]) drain(events watch.Interface) {
	defer events.Stop()
	for event := range events.ResultChan() {
		to := s.stream.Changed
		if event.Type == watch.Deleted {
			to = s.stream.Deleted
		}
		if event.Type == watch.Error || s.pass(event.Object, to) != nil {
			return
		}
	}
}

func (s *store[Object, Item]) pass(received any, to func(Item)) error {
	object, ok := received.(Object)
	if !ok {
		return fmt.Errorf("unexpected %T in a watch", received)
	}
	to(s.stream.Reduce(object))
	return nil
}

func (s *store[Object, Item]) Add(received any) error    { return s.pass(received, s.stream.Changed) }
func (s *store[Object, Item]) Update(received any) error { return s.pass(received, s.stream.Changed) }
func (s *store[Object, Item]) Delete(received any) error { return s.pass(received, s.stream.Deleted) }
func (s *store[Object, Item]) Resync() error             { return nil }

func (s *store[Object, Item]) Replace(_ []any, resourceVersion string) error {
	if s.from == "" {
		s.stream.Listed(s.listed, resourceVersion)
	}
	s.listed, s.from = nil, ""
	return nil
}

func nameSelector(name string) string {
	return fields.OneTermEqualSelector("metadata.name", name).String()
}
