package compose

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/source"
)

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
// The inputs are the texts that go into them, and build reports whether it called a random or time function.
func (s *session) add(ctx context.Context, f *fetched, basis string, inputs texts, build func() ([]render.Document, bool, error)) (err error) {
	f.part.Output, err = s.output(ctx, recipe{
		source: f.part.Source, basis: render.Hash(basis, s.finisher.identity), private: inputs.impure(),
		build: func(*asking) (*render.Output, error) {
			documents, impure, err := build()
			if err == nil {
				documents, err = s.finisher.finish(documents, metav1.NamespaceDefault)
			}
			if err != nil {
				return nil, err
			}
			output, err := render.NewOutput("", documents)
			if err == nil {
				output.Private, output.Sensitive = impure, inputs.sensitive() || s.finisher.sensitive
			}
			return output, err
		},
	})
	if err != nil {
		return invalid(f.part.Source, s.masked(err, inputs))
	}
	s.inputs.Parts = append(s.inputs.Parts, f.part)
	return nil
}

// masked takes out of an error the values of the Secrets that may have gone into the documents.
func (s *session) masked(err error, inputs texts) error {
	if mayPass(err) || !inputs.sensitive() && !s.finisher.sensitive {
		return err
	}
	var secrets []string
	for _, input := range inputs {
		if input.sensitive {
			secrets = append(secrets, input.value)
		}
	}
	for _, resource := range s.facts.resources {
		secrets = append(secrets, resource.secrets()...)
	}
	return errors.New(render.Mask(err.Error(), secrets))
}

func (s *session) addNothing(ctx context.Context, f *fetched) error {
	return s.add(ctx, f, "nothing", nil, func() ([]render.Document, bool, error) { return nil, false, nil })
}

func (s *session) addPolicy(ctx context.Context, ref v1alpha1.PolicyRef) error {
	f, err := s.fetch(ctx, ref.SourceRef, ref.RefOptions)
	if err != nil {
		return err
	}
	if f.content == nil {
		return s.addNothing(ctx, f)
	}
	content, err := f.manifests()
	if errors.Is(err, source.ErrMissing) && ref.Optional {
		return s.addNothing(ctx, f)
	} else if err != nil {
		return invalid(f.part.Source, err)
	}
	if !isTemplated(f.content) && (ref.RemoteURL == nil || !ref.RemoteURL.Template) && (ref.Git == nil || !ref.Git.Template) {
		return s.add(ctx, f, "yaml "+content.Digest, nil, func() ([]render.Document, bool, error) {
			documents, err := render.DecodeFiles(content.Files)
			return documents, false, err
		})
	}
	files, err := s.files(ctx, content, true, f.part.Sensitive)
	if err != nil {
		return invalid(f.part.Source, err)
	}
	return s.add(ctx, f, "template "+files.identity(), files, func() ([]render.Document, bool, error) {
		data := make(map[string][]byte, len(files))
		for _, file := range files {
			data[file.name] = []byte(file.value)
		}
		documents, err := render.DecodeFiles(data)
		return documents, false, err
	})
}

// manifests leaves out what else a repository or an archive holds, such as
// READMEs and CI settings, so that a change to those makes no new revision.
func (f *fetched) manifests() (*source.Content, error) {
	if f.onHub() {
		return f.content, nil
	}
	content, err := f.content.Under(f.ref.Path)
	if err != nil {
		return nil, err
	}
	named := f.content.Files[f.ref.Path] != nil || f.ref.RemoteURL != nil && len(f.content.Files) == 1 && content == f.content
	if named {
		return content, nil
	}
	return content.Manifests(), nil
}
