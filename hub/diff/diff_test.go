package diff_test

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/hub/diff"
	"mooring.dev/mooring/hub/render"
)

func TestDescribe(t *testing.T) {
	long := strings.Repeat("x", 300)
	text := func(lines ...string) string { return fmt.Sprintf("{t: %q}", strings.Join(lines, "\n")) }
	for name, c := range map[string]struct {
		before, after, want string
		masked              bool
	}{
		"the server's own fields": {before: `{apiVersion: a, status: {x: 1}, metadata: {uid: a}}`, after: `{apiVersion: b, metadata: {uid: b, generation: 2}}`},
		"a value":                 {before: `{spec: {a: 1}}`, after: `{spec: {a: 2}}`, want: "~ spec.a: 1 -> 2"},
		"a label":                 {before: `{metadata: {}}`, after: `{metadata: {labels: {a: b}}}`, want: `+ metadata.labels.a: "b"`},
		"a nested status":         {before: `{spec: {status: 1}}`, after: `{spec: {}}`, want: "- spec.status: 1"},
		"an empty map":            {before: `{}`, after: `{emptyDir: {}}`, want: "+ emptyDir: {}"},
		"a named item's field":    {before: `{l: [{name: a, v: 1}]}`, after: `{l: [{name: a, v: 2}]}`, want: "~ l[name=a].v: 1 -> 2"},
		"a new item":              {before: `{l: [{name: a}]}`, after: `{l: [{name: b}, {name: a}]}`, want: `+ l[name=b]: {"name":"b"}`},
		"only the order":          {before: `{l: [{name: a}, {name: b}]}`, after: `{l: [{name: b}, {name: a}]}`, want: `~ l: [{"name":"a"},{"name":"b"}] -> [{"name":"b"},{"name":"a"}]`},
		"a list without names":    {before: `{l: [1]}`, after: `{l: [1, 2]}`, want: "~ l: [1] -> [1,2]"},
		"another type":            {before: `{a: {b: 1}}`, after: `{a: 1}`, want: `~ a: {"b":1} -> 1`},
		"a long text":             {before: text("a", long, "b", "c", "d"), after: text("a", long, "b", "C", "d"), want: "~ t:\n  @ line 3\n    b\n  - c\n  + C\n    d"},
		"a long line's end":       {before: text(long + "1"), after: text(long + "2"), want: "~ t:\n  @ line 1\n  - …" + long[:40] + "1\n  + …" + long[:40] + "2"},
		"a long list":             {before: "{l: [" + long + ", a, b]}", after: "{l: [" + long + ", a, c]}", want: "~ l:\n  @ line 2\n    - a\n  - - b\n  + - c"},
		"a long secret":           {before: text(long, "p"), after: text(long, "q"), masked: true, want: "~ t: *** -> ***"},
		"secrets":                 {before: `{data: {a: p, b: q}}`, after: `{data: {a: r, c: s}}`, masked: true, want: "~ data.a: *** -> ***\n- data.b: ***\n+ data.c: ***"},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			var before, after map[string]any
			g.Expect(yaml.Unmarshal([]byte(c.before), &before)).To(Succeed())
			g.Expect(yaml.Unmarshal([]byte(c.after), &after)).To(Succeed())
			g.Expect(diff.Describe(diff.Objects(before, after), nil, &render.Object{Manifest: &render.Manifest{}, Provenance: render.Provenance{Sensitive: c.masked}})).To(Equal(c.want))
		})
	}
}
