package compose

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/kustomize"
	"mooring.dev/mooring/hub/source"
)

// kustomizeKey holds the archive in a ConfigMap or Secret.
const kustomizeKey = "kustomize.tar.gz"

// fetched is an entry's source, with the entry's own templates executed.
type fetched struct {
	ref  v1alpha1.SourceRef
	part render.Part
	// content is nil for an optional source that is missing.
	content *source.Content
}

func (f *fetched) onHub() bool {
	return f.ref.Kind == v1alpha1.KindConfigMap || f.ref.Kind == v1alpha1.KindSecret
}

func (s *session) fetch(ctx context.Context, ref v1alpha1.SourceRef, options v1alpha1.RefOptions) (f *fetched, err error) {
	written := source.Describe(ref, s.Cluster.Namespace)
	if ref.Namespace, ref.Name, err = s.names(ctx, ref.Namespace, ref.Name); err == nil {
		err = s.expand(ctx, "path", &ref.Path)
	}
	if err != nil {
		return nil, invalid(written, err)
	}
	name := source.Describe(ref, s.Cluster.Namespace)
	if ref.Path = strings.Trim(path.Clean(ref.Path), "/"); ref.Path != "." && ref.Path != "" {
		name += render.PathSeparator + ref.Path
	}
	f = &fetched{ref: ref}
	f.part.Provenance = render.Provenance{Source: s.distinct(name), Sensitive: ref.Kind == v1alpha1.KindSecret, Options: options}
	f.content, err = s.Sources.Fetch(ctx, ref, s.Cluster.Namespace)
	switch {
	case errors.Is(err, source.ErrMissing) && options.Optional:
		return f, nil
	case err != nil:
		return nil, fetchProblem(name, err)
	}
	for _, unsupported := range []string{"projectsveltos.io/lua", "projectsveltos.io/subresources"} {
		if _, set := f.content.Annotations[unsupported]; set {
			return nil, invalid(name, fmt.Errorf("the annotation %s is not supported; use a template or plain manifests", unsupported))
		}
	}
	s.noteVersion(f.part.Source, f.content)
	return f, nil
}

// add renders an entry's documents, unless an output of the same basis exists, and adds its part.
func (s *session) add(ctx context.Context, f *fetched, basis string, build func() ([]render.Document, *render.Output, error)) (err error) {
	f.part.Output, err = s.output(ctx, recipe{
		source: f.part.Source, basis: render.Hash(basis, s.finisher.identity),
		build: func(*asking) (*render.Output, error) {
			documents, traits, err := build()
			if err == nil {
				documents, err = s.finisher.finish(documents, metav1.NamespaceDefault)
			}
			if err != nil {
				return nil, err
			}
			output, err := render.NewOutput("", documents)
			if err == nil {
				output.Private, output.Sensitive = traits.Private, traits.Sensitive || s.finisher.sensitive
			}
			return output, err
		},
	})
	if err != nil {
		return invalid(f.part.Source, err)
	}
	s.inputs.Parts = append(s.inputs.Parts, f.part)
	return nil
}

func (s *session) addNothing(ctx context.Context, f *fetched) error {
	return s.add(ctx, f, "nothing", func() ([]render.Document, *render.Output, error) { return nil, &render.Output{}, nil })
}

func (s *session) addPolicy(ctx context.Context, ref v1alpha1.PolicyRef) error {
	f, err := s.fetch(ctx, ref.SourceRef, ref.RefOptions)
	if err != nil {
		return err
	}
	if f.content == nil {
		return s.addNothing(ctx, f)
	}
	content := f.content
	if !f.onHub() {
		if content, err = content.Under(f.ref.Path); errors.Is(err, source.ErrMissing) && ref.Optional {
			return s.addNothing(ctx, f)
		} else if err != nil {
			return invalid(f.part.Source, err)
		}
	}
	templated := isTemplated(f.content) || ref.RemoteURL != nil && ref.RemoteURL.Template || ref.Git != nil && ref.Git.Template
	read := func() (texts, error) {
		return s.files(ctx, content, f.manifestNames(content), templated, f.part.Sensitive)
	}
	basis := content.Digest
	if templated {
		files, err := read()
		if err != nil {
			return invalid(f.part.Source, err)
		}
		basis = fmt.Sprint(files.identity(), files.sensitive())
	}
	return s.add(ctx, f, fmt.Sprint("yaml ", f.onHub(), basis), func() ([]render.Document, *render.Output, error) {
		files, err := read()
		if err != nil {
			return nil, nil, err
		}
		data := make(map[string][]byte, len(files))
		for _, file := range files {
			data[file.name] = []byte(file.value)
		}
		documents, err := render.DecodeFiles(data)
		return documents, &render.Output{Sensitive: templated && files.sensitive()}, err
	})
}

// manifestNames leaves out what else a repository or an archive holds: READMEs, licences, CI settings.
func (f *fetched) manifestNames(content *source.Content) []string {
	names := content.Names()
	if single := len(names) == 1 && (f.ref.RemoteURL != nil || names[0] == path.Base(f.ref.Path)); f.onHub() || single {
		return names
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		hidden := strings.HasPrefix(name, ".") || strings.Contains(name, "/.")
		return hidden || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
	})
}

func (s *session) addKustomization(ctx context.Context, ref v1alpha1.KustomizationRef) error {
	f, err := s.fetch(ctx, ref.SourceRef, ref.RefOptions)
	if err != nil {
		return err
	}
	if f.content == nil {
		return s.addNothing(ctx, f)
	}
	content := f.content
	if f.onHub() && content.Files[kustomizeKey] != nil {
		content, err = content.Unpacked(kustomizeKey)
	}
	components := slices.Clone(ref.Components)
	for i := 0; i < len(components) && err == nil; i++ {
		err = s.expand(ctx, "components", &components[i])
	}
	var values texts
	if err == nil {
		values, err = s.kustomizeValues(ctx, ref)
	}
	if err != nil {
		return invalid(f.part.Source, err)
	}
	basis := render.Hash(append([]string{"kustomize", content.Digest, f.ref.Path, ref.TargetNamespace, values.identity()}, components...)...)
	return s.add(ctx, f, basis, func() ([]render.Document, *render.Output, error) {
		traits := &render.Output{Sensitive: values.sensitive()}
		documents, err := kustomize.Build(ctx, content.Files, f.ref.Path, components)
		if err == nil && len(values) > 0 {
			flat := map[string]string{}
			for _, value := range values {
				flat[value.name] = value.value
			}
			if documents, traits.Private, err = kustomize.Substitute(ctx, documents, flat); err != nil && traits.Sensitive {
				err = errors.New(render.Mask(err.Error(), slices.Collect(maps.Values(flat))))
			}
		}
		if err == nil && ref.TargetNamespace != "" {
			kustomize.SetNamespace(documents, ref.TargetNamespace)
		}
		return documents, traits, err
	})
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
