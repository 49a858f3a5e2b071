package kustomize_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"mooring.dev/mooring/test/allocated"
)

func repeated(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestBuildsPastALimitAreRefused(t *testing.T) {
	const memory = "more than 512 MiB of memory"
	object := widget + "spec: {a: " + strings.Repeat("x", 100_000) + "}"
	for name, c := range map[string]struct{ kustomization, want string }{
		"copies that double": {"patches: [{target: {kind: Widget}, patch: '[" +
			repeated(14, `{"op": "copy", "from": "/spec", "path": "/spec/a%d"},`) + `{"op": "remove", "path": "/spec"}]'}]`, memory},
		"replacements that double": {"replacements:\n" + repeated(22,
			"- {source: {kind: Widget, fieldPath: spec}, targets: [{select: {kind: Widget}, fieldPaths: [spec.a%d], options: {create: true}}]}\n"), memory},
		"too many reads":      {"configMapGenerator: [{name: a, files: [" + repeated(10_001, "k%d=empty,") + "]}]", "more than 10000 files"},
		"too many generators": {"configMapGenerator:\n" + repeated(5000, "- name: a%d\n"), "more than 5000 objects"},
		"too large a result":  {"configMapGenerator:\n" + repeated(12, "- name: a%d\n") + "commonAnnotations: {a: " + strings.Repeat("<", 1<<20) + "}", "add up to more than 64 MiB"}, // JSON escapes each.
		"too many bytes":      {"configMapGenerator: [{name: a, files: [" + repeated(700, "k%d=f,") + "]}]", "64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			g, source := NewWithT(t), files{"kustomization.yaml": "resources: [f]\n" + c.kustomization, "f": object, "empty": ""}
			g.Expect(allocated.MiB(func() {
				_, err := source.build(t.Context(), "")
				g.Expect(err).To(MatchError(ContainSubstring(c.want)))
			})).To(BeNumerically("<", 16))
			g.Expect(files{"kustomization.yaml": "resources: [f]", "f": widget}.build(t.Context(), "")).To(HaveLen(1))
		})
	}
}

// Kustomize would refuse the second use of the base, so the limit shows only if it is checked before Kustomize starts.
func TestObjectsAreCountedBeforeTheBuild(t *testing.T) {
	g, source := NewWithT(t), files{
		"kustomization.yaml":      "resources: [" + strings.Repeat("base, ", 50) + "]",
		"base/kustomization.yaml": "resources: [f]",
		"base/f":                  repeated(100, "---\n{apiVersion: a/v1, kind: A, metadata: {name: a%d}}\n"),
		"more/kustomization.yaml": "{kind: Component, resources: [f]}",
		"more/f":                  widget,
	}
	g.Expect(source.build(t.Context(), "")).Error().To(MatchError(ContainSubstring("already registered")))
	g.Expect(source.build(t.Context(), "", "more")).Error().To(MatchError("more/f: the build has more than 5000 objects"))
}

func TestABuildThatIsStoppedHoldsUpNoOther(t *testing.T) {
	g := NewWithT(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second/4)
	defer cancel()
	// It would run for hours, and reads no file meanwhile.
	_, err := files{
		"kustomization.yaml": "resources: [f]\npatches:\n" + repeated(5000, "- {target: {kind: A}, patch: '[{op: add, path: /a, value: %d}]'}\n"),
		"f":                  repeated(2000, "---\n{apiVersion: a/v1, kind: A, metadata: {name: a%d}}\n"),
	}.build(ctx, "")
	g.Expect(err).To(MatchError(context.DeadlineExceeded))
	g.Expect(files{"kustomization.yaml": "resources: [f]", "f": widget}.build(t.Context(), "")).To(HaveLen(1))
}
