package compose

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/source"
)

// witness reads sources and notes their versions, by which a rollout tells whether clusters have seen the same input.
type witness struct {
	*source.Reading
	versions map[string]string
}

func (w witness) Get(ctx context.Context, ref source.Ref) (*source.Content, error) {
	content, err := w.Reading.Get(ctx, ref)
	w.noteContent(ref.String(), content, err)
	return content, err
}

func (w witness) Fetch(ctx context.Context, ref v1alpha1.SourceRef, namespace string) (*source.Content, error) {
	content, err := w.Reading.Fetch(ctx, ref, namespace)
	w.noteContent(addressOf(ref, namespace), content, err)
	return content, err
}

func (w witness) Chart(ctx context.Context, chart v1alpha1.HelmChart, namespace string) (*source.Content, error) {
	content, err := w.Reading.Chart(ctx, chart, namespace)
	w.noteContent(chartAddress(chart, namespace), content, err)
	return content, err
}

// addressOf tells sources apart, which a description does not: it leaves out a URL's query.
func addressOf(ref v1alpha1.SourceRef, namespace string) string {
	if ref.RemoteURL != nil {
		return ref.RemoteURL.URL
	}
	return source.Describe(ref, namespace) + revisionAsked(ref.Git)
}

// chartAddress fills in the namespace of a Flux source that has none, which is the cluster's.
func chartAddress(chart v1alpha1.HelmChart, namespace string) string {
	return strings.Replace(chart.RepositoryURL, ":///", "://"+namespace+"/", 1) + " " + chart.ChartName + " " + chart.ChartVersion + revisionAsked(chart.Git)
}

func revisionAsked(git *v1alpha1.GitSource) string {
	if git == nil {
		return ""
	}
	return " " + git.URL + " " + git.Ref
}

func (w witness) noteContent(name string, content *source.Content, err error) {
	switch {
	case errors.Is(err, source.ErrMissing):
		w.versions[name] = ""
	case err == nil && isTemplated(content):
		w.versions[name] = content.Digest + " template"
	case err == nil:
		w.versions[name] = content.Digest
	}
}

// noteResources notes templateResourceRefs as templates see them, since the rest of such an object may change all the time.
func (s *session) noteResources(ctx context.Context) {
	for _, ref := range s.Spec.TemplateResourceRefs {
		namespace, name, _ := s.names(ctx, ref.Resource.Namespace, ref.Resource.Name) // They have just been read.
		s.Sources.versions[ref.Identifier+" "+namespace+"/"+name], _ = s.facts.answer(ctx, askResource+ref.Identifier)
	}
}

func (w witness) inputs() []string {
	inputs := make([]string, 0, len(w.versions))
	for _, name := range slices.Sorted(maps.Keys(w.versions)) {
		inputs = append(inputs, render.Hash(name)[:10]+"="+render.Hash(w.versions[name])[:10])
	}
	return inputs
}
