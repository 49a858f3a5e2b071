package check

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"mooring.dev/mooring/api/v1alpha1"
)

func deployment() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"kind": "Deployment",
		"metadata": map[string]any{
			"name": "web", "labels": map[string]any{"app": "shop"}, "annotations": map[string]any{"note": "hi"},
		},
		"spec": map[string]any{"replicas": int64(3), "ports": []any{int64(80), int64(443)}},
	}}
}

func script(body string) v1alpha1.Check {
	return v1alpha1.Check{Name: "ready", Script: "function evaluate(o) " + body + " end"}
}

// running passes unless the statements raise an error.
func running(statements string) v1alpha1.Check {
	return script(statements + "; return {healthy=true}")
}

func rules(sources ...string) v1alpha1.Check {
	spec := v1alpha1.Check{Name: "ready"}
	for i, source := range sources {
		spec.EvaluateCEL = append(spec.EvaluateCEL, v1alpha1.CELRule{Name: fmt.Sprint("r", i), Rule: source})
	}
	return spec
}

func compile(t *testing.T, spec v1alpha1.Check) *Program {
	t.Helper()
	program, err := Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// expect wants no error if want is empty, and otherwise one that contains it.
func expect(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want %q", err, want)
	}
}

func TestCompileErrors(t *testing.T) {
	filter := func(f v1alpha1.LabelFilter) v1alpha1.Check {
		return v1alpha1.Check{Name: "ready", LabelFilters: []v1alpha1.LabelFilter{f}}
	}
	for _, c := range []struct {
		reason string
		spec   v1alpha1.Check
		want   string
	}{
		{"Bad CEL names its rule and line.", rules("true", "true &&\nnope"), `rule "r1": line 2`},
		{"A rule that cannot be boolean is refused.", rules("1 + 1"), "not bool"},
		{"Bad Lua names its line.", script("\nx = = 1"), "script: line 2"},
		{"An unfinished script names its last line.", script("\nif true then"), "script: line 2"},
		{"A stray break is found too.", script("\nbreak"), "line(2)"},
		{"Deep nesting would be slow to compile.", script("return 1" + strings.Repeat("+x", 2000)), "too deeply"},
		{"A label key must be valid.", filter(v1alpha1.LabelFilter{Key: "a b", Operation: v1alpha1.LabelHas}), `filter "a b"`},
		{"An operation must be known.", filter(v1alpha1.LabelFilter{Key: "a", Operation: "Like"}), "unknown operation"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			_, err := Compile(c.spec)
			expect(t, err, `check "ready"`)
			expect(t, err, c.want)
		})
	}
}

func TestSelector(t *testing.T) {
	got := compile(t, v1alpha1.Check{LabelFilters: []v1alpha1.LabelFilter{
		{Key: "a", Operation: v1alpha1.LabelEqual, Value: "1"},
		{Key: "b", Operation: v1alpha1.LabelDifferent, Value: "2"},
		{Key: "c", Operation: v1alpha1.LabelHas, Value: "unused"},
		{Key: "d", Operation: v1alpha1.LabelDoesNotHave},
	}}).Selector().String()
	if got != "a=1,b!=2,c,!d" {
		t.Errorf("got selector %q", got)
	}
	if !compile(t, v1alpha1.Check{}).Selector().Empty() {
		t.Error("no filters must select everything")
	}
}

func TestEvaluate(t *testing.T) {
	both := func(body, rule string) v1alpha1.Check {
		spec := rules(rule)
		spec.Script = script(body).Script
		return spec
	}
	for _, c := range []struct {
		reason string
		spec   v1alpha1.Check
		want   string
	}{
		{"With nothing to evaluate, an object passes.", v1alpha1.Check{}, ""},
		{"One true rule is enough.", rules("false", "resource.nope", "resource.spec.replicas == 3"), ""},
		{"Errors are shown ahead of false rules.", rules("false", "resource.nope"), `no such key: nope; rule "r0" is false`},
		{"A value that is not boolean is an error.", rules("resource.kind"), "yields string"},
		{"Optionals work.", rules("resource.?status.ready.orValue(0) == 0 && [?resource.?nope] == []"), ""},
		{"String functions work.", rules(`resource.kind.replace("ment", "s").split("o").join("-") == "%s-ys".format(["Depl"])`), ""},
		{"List functions work.", rules("[resource.spec.ports, [80]].flatten().distinct() == [80, 443] && sets.contains([1, 2], [1])"), ""},
		{"The object is argument and global.", script("return {healthy = o == obj and o.spec.ports[2] == 443}"), ""},
		{"The script's message is the reason.", script(`return {healthy=false, message="only " .. o.spec.replicas}`), "only 3"},
		{"A silent failure still has a reason.", script("return {healthy=false}"), "not healthy"},
		{"A runtime error names its line.", running("\no.status.ready = 1"), "script:2:"},
		{"Truthy is not healthy.", script(`return {healthy="false"}`), "must return"},
		{"The script must define evaluate.", v1alpha1.Check{Script: "x = 1"}, "does not define"},
		{"A true rule does not excuse the script.", both("return {healthy=false}", "true"), "not healthy"},
		{"A healthy script does not excuse the rules.", both("return {healthy=true}", "false"), "is false"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			expect(t, compile(t, c.spec).Evaluate(t.Context(), deployment()), c.want)
		})
	}
}

func TestSecretsAreWithheld(t *testing.T) {
	const plain = "hunter2"
	encoded := base64.StdEncoding.EncodeToString([]byte(plain))
	for _, c := range []struct {
		reason string
		spec   v1alpha1.Check
		leak   string
	}{
		{"A message can quote a value.", script("return {healthy=false, message=o.data.key}"), encoded},
		{"An error can quote a decoded value.", script("error(base64Decode(o.data.key))"), plain},
		{"The VM quotes keys.", script("return o.nope[o.data.key]"), encoded},
		{"CEL quotes keys.", rules("resource[string(base64.decode(resource.data.key))]"), plain},
	} {
		t.Run(c.reason, func(t *testing.T) {
			object := &unstructured.Unstructured{Object: map[string]any{"kind": "ConfigMap", "data": map[string]any{"key": encoded}}}
			program := compile(t, c.spec)
			expect(t, program.Evaluate(t.Context(), object), c.leak)
			object.SetKind("Secret")
			err := program.Evaluate(t.Context(), object)
			expect(t, err, withheld)
			if strings.Contains(err.Error(), c.leak) {
				t.Errorf("leaked: %v", err)
			}
		})
	}
}

func TestMessageIsBounded(t *testing.T) {
	err := compile(t, script(`return {healthy=false, message=("é"):rep(5000)}`)).Evaluate(t.Context(), deployment())
	expect(t, err, "éé")
	if len(err.Error()) > maxMessage || !utf8.ValidString(err.Error()) {
		t.Errorf("got %d bytes: %q", len(err.Error()), err)
	}
}

func TestRunsShareNothing(t *testing.T) {
	spec := running("assert(not seen and o.spec.replicas == 3); seen = true; o.spec.replicas = 0")
	spec.EvaluateCEL = rules("resource.spec.ports.all(p, p in [80, 443])").EvaluateCEL
	program, object := compile(t, spec), deployment()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			if err := program.Evaluate(t.Context(), object); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if !reflect.DeepEqual(object, deployment()) {
		t.Errorf("the object changed: %v", object)
	}
}

func TestCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, spec := range []v1alpha1.Check{running("local x"), rules("[1, 2].all(x, x > 0)")} {
		if err := compile(t, spec).Evaluate(ctx, deployment()); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}
