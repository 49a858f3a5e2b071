package fields_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/runtime"

	"mooring.dev/mooring/fields"
)

func FuzzPointer(f *testing.F) {
	f.Add(`{"a/~": [{"name": "x", "b": 1}, {"name": "x"}, {"name": {"c": []}}, [null]]}`, "/a~1~0/0/b")
	f.Add(`{"a": {"0": [[1]]}}`, "/a/0/0/7/-1")
	f.Fuzz(func(t *testing.T, text, pointer string) {
		var object map[string]any
		if json.Unmarshal([]byte(text), &object) != nil || object == nil {
			return
		}
		g, path := NewWithT(t), fields.Resolve(pointer, object)
		_, found := fields.Lookup(object, path)
		spelt, whole := fields.Pointer(object, path)
		g.Expect(whole).To(Equal(found))
		if found {
			g.Expect(fields.Resolve(spelt, object).Equals(path)).To(BeTrue(), spelt)
		}
		reduced := runtime.DeepCopyJSON(object)
		fields.Remove(reduced, path)
		if found {
			g.Expect(reduced).NotTo(Equal(object))
		} else {
			g.Expect(reduced).To(Equal(object))
		}
		if fields.Put(object, path, "put"); found {
			put, _ := fields.Lookup(object, fields.Resolve(spelt, object))
			g.Expect(put).To(Equal("put"))
		}
	})
}
