package follow

import (
	"fmt"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// store passes a reflector's calls on to a stream.
type store[Object runtime.Object, Item any] struct {
	stream Stream[Object, Item]
}

// reduced marks an item that has been through Reduce. A streamed list is
// reduced while it arrives, a plain one afterwards.
type reduced[Item any] struct{ item Item }

func (s *store[Object, Item]) reduce(received any) (Item, error) {
	switch value := received.(type) {
	case reduced[Item]:
		return value.item, nil
	case Object:
		return s.stream.Reduce(value), nil
	default:
		var none Item
		return none, fmt.Errorf("unexpected %T in a watch", received)
	}
}

func (s *store[Object, Item]) pass(received any, to func(Item)) error {
	item, err := s.reduce(received)
	if err == nil {
		to(item)
	}
	return err
}

func (s *store[Object, Item]) Transformer() cache.TransformFunc {
	return func(received any) (any, error) {
		item, err := s.reduce(received)
		return reduced[Item]{item}, err
	}
}

func (s *store[Object, Item]) Add(received any) error    { return s.pass(received, s.stream.Changed) }
func (s *store[Object, Item]) Update(received any) error { return s.pass(received, s.stream.Changed) }
func (s *store[Object, Item]) Delete(received any) error { return s.pass(received, s.stream.Deleted) }
func (s *store[Object, Item]) Resync() error             { return nil }

func (s *store[Object, Item]) Replace(received []any, resourceVersion string) error {
	items := make([]Item, 0, len(received))
	for _, one := range received {
		if err := s.pass(one, func(item Item) { items = append(items, item) }); err != nil {
			return err
		}
	}
	s.stream.Listed(items, resourceVersion)
	return nil
}

func nameSelector(name string) string {
	return fields.OneTermEqualSelector("metadata.name", name).String()
}
