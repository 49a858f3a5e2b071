package helm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/patch"
)

const sourceComment = "# Source: "

// output turns a record into what the plan works with.
func (r *rendering) output(rendered *release.Release, crds []render.Document) (*render.Output, error) {
	record := &release.Release{
		Name: r.Name, Namespace: r.Namespace, Chart: rendered.Chart, Config: rendered.Config, Manifest: rendered.Manifest,
		Info: &release.Info{Notes: rendered.Info.Notes}, ApplyMethod: string(release.ApplyMethodServerSideApply),
	}
	objects, err := decodeManifest(record.Manifest)
	if err == nil && r.PostRender != nil {
		if objects, err = r.PostRender(objects); err == nil {
			record.Manifest, err = encodeManifest(objects)
		}
	}
	if err == nil {
		record.Hooks, err = r.postRenderHooks(rendered.Hooks)
	}
	if err != nil {
		return nil, err
	}
	patch.Stamp(objects, r.ExtraLabels, r.ExtraAnnotations)
	patch.Stamp(objects, map[string]string{"app.kubernetes.io/managed-by": "Helm"},
		map[string]string{render.ReleaseNameAnnotation: r.Name, render.ReleaseNamespaceAnnotation: r.Namespace})
	if !ptr.Deref(r.Options.UpgradeOptions.UpgradeCRDs, true) {
		patch.Stamp(crds, nil, map[string]string{v1alpha1.ApplyAnnotation: string(v1alpha1.ApplyCreateOnly)})
	}
	all := slices.Concat(crds, objects)
	for _, document := range all {
		defaultNamespace(document, r.Namespace)
	}
	output, err := render.NewOutput("", lastOfEach(all))
	if err != nil {
		return nil, err
	}
	milestones, err := milestonesOf(record, r.Basis)
	output.Manifests = append(output.Manifests, milestones...)
	return output, err
}

// defaultNamespace is harmless on a cluster-scoped object, whose namespace the plan drops.
// Namespaces and CRDs get none, so that the declarations of several sources are seen to be of one object.
func defaultNamespace(document render.Document, namespace string) {
	switch object := (&unstructured.Unstructured{Object: document.Content}); {
	case render.KeyOf(object).Is(v1alpha1.KindNamespace, v1alpha1.KindCRD):
		object.SetNamespace("")
	case object.GetNamespace() == "":
		object.SetNamespace(namespace)
	}
}

// lastOfEach does as Helm does with an object that a chart renders twice.
func lastOfEach(documents []render.Document) []render.Document {
	seen := map[v1alpha1.ObjectKey]bool{}
	var kept []render.Document
	for _, document := range slices.Backward(documents) {
		if key := render.KeyOf(&unstructured.Unstructured{Object: document.Content}); !seen[key] {
			seen[key], kept = true, append(kept, document)
		}
	}
	slices.Reverse(kept)
	return kept
}

func (r *rendering) postRenderHooks(hooks []*release.Hook) ([]*release.Hook, error) {
	var kept []*release.Hook
	for _, original := range hooks {
		hook := *original
		hook.LastRun = release.HookExecution{}
		if r.PostRender != nil && r.Options.PostRenderStrategy != v1alpha1.PostRenderNoHooks {
			documents, err := (&render.Decoder{RepeatedKeys: true}).Decode(hook.Path, []byte(hook.Manifest))
			if err == nil {
				documents, err = r.PostRender(documents)
			}
			if err != nil {
				return nil, err
			}
			if len(documents) == 0 {
				continue
			}
			text, err := yaml.Marshal(documents[0].Content)
			if err != nil {
				return nil, err
			}
			hook.Manifest = string(text)
		}
		// A hook that cannot be applied is bad input, and must show before anything is written. A test may never run.
		if _, err := manifestOf(&hook); err != nil && !slices.Equal(hook.Events, []release.HookEvent{release.HookTest}) {
			return nil, err
		}
		kept = append(kept, &hook)
	}
	return kept, nil
}

func manifestOf(hook *release.Hook) (*render.Manifest, error) {
	documents, err := (&render.Decoder{RepeatedKeys: true}).Decode(hook.Path, []byte(hook.Manifest))
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("%s: a hook must be one object", hook.Path)
	}
	manifest, _, err := render.NewManifest(documents[0])
	return manifest, err
}

// decodeManifest reads a record's manifest, giving each object the template that it came from.
func decodeManifest(manifest string) ([]render.Document, error) {
	decoder := render.Decoder{RepeatedKeys: true}
	numbers := map[string]int{}
	var all []render.Document
	for i, piece := range strings.Split("\n"+manifest, "\n---\n"+sourceComment) {
		file := "manifest"
		if i > 0 {
			file, piece, _ = strings.Cut(piece, "\n")
		}
		documents, err := decoder.Decode(file, []byte(piece+"\n"))
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			numbers[file]++
			document.Number, document.Line = numbers[file], 0 // A line of the output is none of the template.
			all = append(all, document)
		}
	}
	return all, nil
}

func encodeManifest(documents []render.Document) (string, error) {
	var text strings.Builder
	for _, document := range documents {
		encoded, err := yaml.Marshal(document.Content)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "---\n%s%s\n%s", sourceComment, cmp.Or(document.File, "manifest"), encoded)
	}
	return text.String(), nil
}
