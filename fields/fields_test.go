package fields_test

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/fields"
)

func entry(manager, set string) metav1.ManagedFieldsEntry {
	operation := metav1.ManagedFieldsOperationUpdate
	if manager == v1alpha1.FieldManager {
		operation = metav1.ManagedFieldsOperationApply
	}
	encoded, _ := yaml.YAMLToJSON([]byte(set))
	return metav1.ManagedFieldsEntry{Manager: manager, Operation: operation, FieldsV1: metav1.NewFieldsV1(string(encoded))}
}

func decode(t *testing.T, text string) (object map[string]any) {
	NewWithT(t).Expect(yaml.Unmarshal([]byte(text), &object)).To(Succeed())
	return object
}

func TestToolsMatch(t *testing.T) {
	for manager, want := range map[string]bool{
		"kubectl": true, "kubectl-edit": true, "Mozilla": true, "oc": true,
		"ocm-agent": false, "kube-controller-manager": false, "mooring": false, "": false,
	} {
		NewWithT(t).Expect(fields.Tools(fields.DefaultTools).Match(manager)).To(Equal(want), manager)
	}
	NewWithT(t).Expect(fields.Tools("a, b*").Match("bc")).To(BeTrue())
	NewWithT(t).Expect(fields.Tools("").Match("")).To(BeFalse())
}

func TestAdditions(t *testing.T) {
	ours := entry("mooring", `{"f:spec": {"f:a": {}}, "f:data": {"f:key": {}}}`)
	for name, c := range map[string]struct{ kind, byHand, byController, remove, leave string }{
		"a new field":                     {byHand: `{"f:spec": {"f:b": {}}}`, remove: ".spec.b"},
		"a field shared with us":          {byHand: `{"f:spec": {"f:a": {}}}`},
		"a field shared with an operator": {byHand: `{"f:spec": {"f:b": {}}}`, byController: `{"f:spec": {"f:b": {}}}`},
		"a map that an operator uses":     {byHand: `{"f:m": {".": {}, "f:x": {}}}`, byController: `{"f:m": {"f:y": {}}}`, remove: ".m.x"},
		"an item that an operator uses": {
			byHand: `{"f:l": {'k:{"name":"n"}': {".": {}, "f:name": {}}}}`, byController: `{"f:l": {'k:{"name":"n"}': {"f:y": {}}}}`,
		},
		"metadata":                    {byHand: `{"f:metadata": {"f:labels": {"f:x": {}}}}`},
		"replicas":                    {byHand: `{"f:spec": {"f:replicas": {}}}`},
		"a caBundle":                  {byHand: `{"f:spec": {"f:caBundle": {}}}`},
		"a ConfigMap's key":           {kind: "ConfigMap", byHand: `{"f:data": {"f:x": {}}}`, remove: ".data.x"},
		"a Secret's key":              {kind: "Secret", byHand: `{"f:data": {"f:x": {}}}`, leave: ".data.x"},
		"a Secret's keys, as strings": {kind: "Secret", byHand: `{"f:stringData": {"f:x": {}, "f:key": {}}}`, leave: ".data.x"},
	} {
		t.Run(name, func(t *testing.T) {
			entries := []metav1.ManagedFieldsEntry{ours, entry("kubectl-edit", c.byHand), entry("operator", c.byController)}
			added := fields.Tools(fields.DefaultTools).Additions(v1alpha1.ObjectKey{Kind: c.kind}, entries)
			NewWithT(t).Expect([]string{added.Remove.String(), added.Leave.String()}).To(Equal([]string{c.remove, c.leave}))
		})
	}
}

func TestClaimAndDisown(t *testing.T) {
	g := NewWithT(t)
	a := fieldpath.NewSet(fieldpath.MakePathOrDie("a"))
	owners := fields.Parse([]metav1.ManagedFieldsEntry{entry("other", `{"f:a": {}, "f:b": {}}`)})

	claimed := owners.Claim(a, "v1")
	g.Expect(claimed.Ours().String()).To(Equal(".a"))
	g.Expect(claimed.Others(fields.Anyone).String()).To(Equal(".b"))
	g.Expect(claimed.Disown(a).Entries()).To(HaveExactElements(HaveField("Manager", "other")))
	g.Expect(owners.LastWriter(a)).To(Equal("other"), "the original is untouched")
	g.Expect(owners.Disown(owners.Others(fields.Anyone)).Entries()).To(Equal([]metav1.ManagedFieldsEntry{{}}))
}

func TestPointersFollowNamedItems(t *testing.T) {
	declared := decode(t, `{env: [{name: A}, {name: B, value: b}], args: [p, q], map: {a/b: 1, "0": 2}}`)
	live := decode(t, `{env: [{name: Z}, {name: A}, {name: B, value: c}], args: [p, r], map: {a/b: 1, "0": 2}}`)
	for pointer, want := range map[string]string{
		"/env/1/value": "/env/2/value", "/args/1": "/args/1", "/map/a~1b": "/map/a~1b", "/map/0": "/map/0",
		"/args/7": "/args", "/args/-1": "/args", "/absent/x": "",
	} {
		got, _ := fields.Pointer(live, fields.Resolve(pointer, declared, live))
		NewWithT(t).Expect(got).To(Equal(want), pointer)
	}
}

func TestPutAndRemove(t *testing.T) {
	const original = `{m: {a: old}, l: [p, q]}`
	for pointer, want := range map[string]struct{ put, removed string }{
		"/m/a":   {`{m: {a: new}, l: [p, q]}`, `{m: {}, l: [p, q]}`},
		"/k/a":   {`{m: {a: old}, l: [p, q], k: {a: new}}`, original},
		"/l/0":   {`{m: {a: old}, l: [new, q]}`, `{m: {a: old}, l: [q]}`},
		"/l/2":   {`{m: {a: old}, l: [p, q, new]}`, original},
		"/l/2/a": {original, original},
		"/m/a/b": {original, original},
	} {
		put, removed := decode(t, original), decode(t, original)
		path := fields.Resolve(pointer, put)
		fields.Put(put, path, "new")
		fields.Remove(removed, path)
		NewWithT(t).Expect(put).To(Equal(decode(t, want.put)), pointer)
		NewWithT(t).Expect(removed).To(Equal(decode(t, want.removed)), pointer)
	}
}
