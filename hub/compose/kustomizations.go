package compose

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/kustomize"
	"mooring.dev/mooring/hub/source"
)

// kustomizeKey holds the archive in a ConfigMap or Secret.
const kustomizeKey = "kustomize.tar.gz"

// kustomization is a build before any values are filled in. All clusters share it.
type kustomization struct {
	documents []render.Document
	// hash stands for the source in revisions. A build can read any file of
	// it, so only the result tells whether a commit concerns the entry.
	hash string
}

func (s *session) addKustomization(ctx context.Context, ref v1alpha1.KustomizationRef) error {
	f, err := s.fetch(ctx, ref.SourceRef, ref.RefOptions)
	if err != nil {
		return err
	}
	if f.part.Kustomized = true; f.content == nil {
		return s.addNothing(ctx, f)
	}
	built, err := s.kustomize(ctx, f, slices.Clone(ref.Components))
	if errors.Is(err, source.ErrMissing) && ref.Optional {
		return s.addNothing(ctx, f)
	}
	values, valuesErr := s.kustomizeValues(ctx, ref)
	if err != nil {
		return invalid(f.part.Source, err)
	} else if valuesErr != nil {
		return invalid(f.part.Source, valuesErr)
	}
	basis := render.Hash("kustomize", built.hash, ref.TargetNamespace, values.identity())
	return s.add(ctx, f, basis, values, func() ([]render.Document, bool, error) { return built.fill(ctx, values, ref.TargetNamespace) })
}

func (s *session) kustomize(ctx context.Context, f *fetched, components []string) (built *kustomization, err error) {
	content := f.content
	if f.onHub() && content.Files[kustomizeKey] != nil {
		if content, err = content.Unpacked(kustomizeKey); err != nil {
			return nil, err
		}
	}
	if _, err := content.Under(f.ref.Path); err != nil {
		return nil, err
	}
	for i := range components {
		if err := s.expand(ctx, "components", &components[i]); err != nil {
			return nil, err
		}
	}
	key := s.Connection.Account.Namespace + " " + render.Hash(append([]string{content.Digest, f.ref.Path}, components...)...)
	return s.kustomizations.get(key, &s.next.builds, func(func()) (*kustomization, error) {
		documents, err := kustomize.Build(ctx, content.Files, f.ref.Path, components)
		if ctx.Err() != nil {
			return nil, problem.From(ctx.Err())
		} else if err != nil {
			return nil, err
		}
		encoded, err := json.Marshal(documents)
		return &kustomization{documents: documents, hash: render.Hash(encoded)}, err
	})
}

// fill returns one cluster's copy of the build, and whether a random or time function went into it.
func (k *kustomization) fill(ctx context.Context, values texts, namespace string) (documents []render.Document, impure bool, err error) {
	documents = slices.Clone(k.documents)
	for i := range documents {
		documents[i].Content = runtime.DeepCopyJSON(documents[i].Content)
	}
	if len(values) > 0 {
		flat := map[string]string{}
		for _, value := range values {
			flat[value.name] = value.value
		}
		if documents, impure, err = kustomize.Substitute(ctx, documents, flat); err != nil {
			return nil, false, err
		}
	}
	if namespace != "" {
		kustomize.SetNamespace(documents, namespace)
	}
	return documents, impure, nil
}

// kustomizeValues returns the values in rising precedence.
func (s *session) kustomizeValues(ctx context.Context, ref v1alpha1.KustomizationRef) (texts, error) {
	var inline texts
	for _, name := range slices.Sorted(maps.Keys(ref.Values)) {
		value, err := s.inline(ctx, name, ref.Values[name])
		if err != nil {
			return nil, err
		}
		inline = append(inline, value)
	}
	plain, templated, err := s.valuesFrom(ctx, ref.ValuesFrom)
	return slices.Concat(inline, templated, plain), err
}
