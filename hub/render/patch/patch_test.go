package patch_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/patch"
)

func decode(g Gomega, text string) []render.Document {
	documents, err := new(render.Decoder).Decode("f", []byte(text))
	g.Expect(err).NotTo(HaveOccurred())
	return documents
}

const (
	deployment = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\n"
	service    = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\n"
	custom     = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\n"
)

func pod(spec string) string { return deployment + "spec: {template: {spec: " + spec + "}}" }

func marked(name, label, annotation string) string {
	return "apiVersion: v1\nkind: Service\nmetadata: {name: " + name + ", labels: {l: " + label + "}, annotations: {a: " + annotation + "}}\n"
}

func TestApply(t *testing.T) {
	all := &v1alpha1.Target{}
	for _, c := range []struct {
		name, object, patch string
		target              *v1alpha1.Target
		want                string
	}{
		{"built-in lists merge by key", pod("{containers: [{name: x, image: i}, {name: z}]}"), pod("{containers: [{name: x, tty: true}]}"), nil,
			pod("{containers: [{name: x, image: i, tty: true}, {name: z}]}")},
		{"an item is deleted", pod("{containers: [{name: x}, {name: z}]}"), pod("{containers: [{name: x, $patch: delete}]}"), nil, pod("{containers: [{name: z}]}")},
		{"a deletion from an absent list leaves no directive", pod("{}"), pod("{volumes: [{name: x, $patch: delete}]}"), nil, pod("{volumes: []}")},
		{"a new mapping keeps no null or directive", custom, "spec: {a: {b: null, c: 1}, l: [{$patch: replace}, {d: 1}]}", all, custom + "spec: {a: {c: 1}, l: [{d: 1}]}"},
		{"a replaced mapping is added if absent", custom, "spec: {$patch: replace, a: 1}", all, custom + "spec: {a: 1}"},
		{"a mapping is replaced", custom + "spec: {b: 1}", "spec: {$patch: replace, a: 1}", all, custom + "spec: {a: 1}"},
		{"fields of a newer Kubernetes merge", pod("{future: {a: 1}}"), pod("{future: {b: 2}}"), nil, pod("{future: {a: 1, b: 2}}")},
		{"ports differ by protocol", service + "spec: {ports: [{port: 53, name: t}, {port: 53, protocol: UDP, name: u}]}",
			"spec: {ports: [{port: 53, protocol: UDP, targetPort: 54}]}", all,
			service + "spec: {ports: [{port: 53, name: t}, {port: 53, protocol: UDP, name: u, targetPort: 54}]}"},
		{"a port needs no protocol", service + "spec: {ports: [{port: 53, protocol: UDP}]}", "spec: {ports: [{port: 53, name: u}]}", all,
			service + "spec: {ports: [{port: 53, protocol: UDP, name: u}]}"},
		{"custom kinds get a merge patch", custom + "spec: {l: [{name: x}], a: 1, big: 9007199254740993}", custom + "spec: {l: [{name: z}], a: null, s: '004'}", nil,
			custom + "spec: {l: [{name: z}], big: 9007199254740993, s: '004'}"},
		{"a target overrides the patch's identity", service, "{apiVersion: x/v1, kind: Any, metadata: {name: b, namespace: c}, spec: {a: 1}}", all, service + "spec: {a: 1}"},
		{"a whole object is replaced", custom + "spec: {a: 1}", "{$patch: replace, spec: {b: 1}}", all, custom + "spec: {b: 1}"},
		{"an object is dropped", service + "---\n" + custom, service + "$patch: delete", nil, custom},
		{"several documents", service + "---\n" + custom, service + "a: 1\n---\n" + custom + "b: 1", nil, service + "a: 1\n---\n" + custom + "b: 1"},
		{"another namespace is left", service, "{apiVersion: v1, kind: Service, metadata: {name: a, namespace: default}, a: 1}", nil, service},
		{"no namespace counts as the given one", service, "a: 1", &v1alpha1.Target{Namespace: "apps"}, service + "a: 1"},
		{"selectors choose by label and annotation", marked("a", "x", "x") + "---\n" + marked("b", "x", "z") + "---\n" + marked("c", "z", "x"), "a: 1",
			&v1alpha1.Target{LabelSelector: "l=x", AnnotationSelector: "a in (x)"}, marked("a", "x", "x") + "a: 1\n---\n" + marked("b", "x", "z") + "---\n" + marked("c", "z", "x")},
		{"an empty patch does nothing", service, "# off", nil, service},
		{"operations keep digits and skip absent removals", custom + "spec: {big: 9007199254740993, l: [1]}",
			"[{op: remove, path: /x/y}, {op: remove, path: /spec/l/5}, {op: add, path: /spec/l/-, value: 9007199254740995}, {op: copy, from: /spec/big, path: /spec/a~1b}]", all,
			custom + "spec: {big: 9007199254740993, a/b: 9007199254740993, l: [1, 9007199254740995]}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := NewWithT(t)
			set, err := patch.Compile([]v1alpha1.Patch{{Patch: c.patch, Target: c.target}})
			g.Expect(err).NotTo(HaveOccurred())
			documents, want := decode(g, c.object), decode(g, c.want)
			for range 2 {
				patched, err := set.Apply(documents, "apps")
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(patched).To(HaveLen(len(want)))
				for i := range want {
					g.Expect(patched[i].Content).To(Equal(want[i].Content))
				}
				patch.Stamp(patched, map[string]string{"shared": "nothing"}, nil)
			}
			g.Expect(documents).To(Equal(decode(g, c.object)))
		})
	}
}

func TestCompileNamesThePatch(t *testing.T) {
	all := &v1alpha1.Target{}
	for want, bad := range map[string]v1alpha1.Patch{
		"needs a target":   {Patch: "[{op: remove, path: /a}]"},
		"needs apiVersion": {Patch: "spec: {}"},
		"operation 1":      {Patch: "[{op: put, path: /a, value: marker}]", Target: all},
		"must begin":       {Patch: "[{op: remove, path: a}]", Target: all},
		"either a mapping": {Patch: "marker", Target: all},
		"line 1":           {Patch: "a: [marker", Target: all},
		"target":           {Patch: "a: 1", Target: &v1alpha1.Target{Name: "("}},
	} {
		_, err := patch.Compile([]v1alpha1.Patch{{Patch: service}, bad})
		NewWithT(t).Expect(err).To(MatchError(And(HavePrefix("patches[1]"), ContainSubstring(want), Not(ContainSubstring("marker")))))
	}
}

func TestApplyNamesTheObjectAndNoValue(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{
		pod("{containers: [{image: marker}]}"),
		pod("{containers: [{name: {marker: 1}}]}"),
		"spec: {$patch: marker}",
		"[{op: test, path: /kind, value: marker}]",
		"[{op: replace, path: /absent, value: marker}]",
		"[{op: replace, path: '', value: [marker]}]",
	} {
		set, err := patch.Compile([]v1alpha1.Patch{{Patch: text, Target: &v1alpha1.Target{}}})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(set.Apply(decode(g, pod("{containers: [{name: marker}]}")), "")).Error().To(
			MatchError(And(ContainSubstring("patches[0] does not fit Deployment"), Not(ContainSubstring("marker")))), text)
	}
}

func TestParse(t *testing.T) {
	g := NewWithT(t)
	g.Expect(patch.Parse([]byte("\ufeffpatch: |\r\n  a: 1\r\ntarget: {kind: Pod}\r\n"))).To(Equal(v1alpha1.Patch{Patch: "a: 1\n", Target: &v1alpha1.Target{Kind: "Pod"}}))
	g.Expect(patch.Parse([]byte("{patch: x, target: {knid: Pod}}"))).Error().To(MatchError(ContainSubstring("target.knid")))
	g.Expect(patch.Parse([]byte("patch: [x]"))).Error().To(MatchError(ContainSubstring("the text of the patch")))
	g.Expect(patch.Parse([]byte("target: {kind: Pod}"))).Error().To(MatchError(ContainSubstring("the text of the patch")))
}

func TestStamp(t *testing.T) {
	g := NewWithT(t)
	documents := decode(g, "metadata: {labels: {a: old, b: kept}, annotations: null}")
	patch.Stamp(documents, map[string]string{"a": "new"}, map[string]string{"c": "1"})
	g.Expect(documents).To(Equal(decode(g, "metadata: {labels: {a: new, b: kept}, annotations: {c: '1'}}")))
}
