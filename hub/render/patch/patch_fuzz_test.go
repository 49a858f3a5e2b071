package patch_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/patch"
)

func FuzzPatch(f *testing.F) {
	f.Add(`[{op: copy, from: /spec, path: /spec/a}, {op: test, path: /kind, value: null}, {op: move, from: /spec/a, path: ""}]`)
	f.Add(`{spec: {containers: [{name: a, $patch: delete}, {name: b, ports: [{containerPort: 1, protocol: UDP}]}], $retainKeys: [containers]}}`)
	f.Add(`{spec: {$setElementOrder/containers: [{name: a}], containers: [null, [], {name: {}}]}}`)
	f.Add(`[{op: test, path: ""}]`)
	f.Fuzz(func(t *testing.T, text string) {
		g := NewWithT(t)
		set, err := patch.Compile([]v1alpha1.Patch{{Patch: text, Target: &v1alpha1.Target{Name: "a"}}})
		if err != nil {
			return
		}
		for _, kind := range []string{"Pod", "Widget"} {
			documents, err := new(render.Decoder).Decode("f", []byte(`{apiVersion: v1, kind: `+kind+`, metadata: {name: a},
  spec: {containers: [{name: a, env: [{name: a, value: hunter2}], ports: [{containerPort: 1}]}]}}`))
			g.Expect(err).NotTo(HaveOccurred())
			before, err := json.Marshal(documents)
			g.Expect(err).NotTo(HaveOccurred())
			if _, err := set.Apply(documents, ""); err != nil {
				g.Expect(err.Error()).NotTo(ContainSubstring("hunter2"))
			}
			g.Expect(json.Marshal(documents)).To(Equal(before), "other clusters share the original")
		}
	})
}
