package compose

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/helm"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/render"
)

// chartTier is the tier of a chart among its profile's sources, which is a ref's default.
const chartTier = 100

// addCharts adds a part for each chart. One that fails stays as it is stored,
// and so do those after it unless continueOnError is set; that failure is
// returned. Failures that must stop the whole revision go to fatal.
func (s *session) addCharts(ctx context.Context, fatal *[]*problem.Problem) (partial *problem.Problem) {
	if s.Destination == v1alpha1.DeployLocal {
		return nil
	}
	for i, chart := range s.Spec.HelmCharts {
		part, err := s.identify(ctx, &chart, i+1)
		if err != nil {
			*fatal = append(*fatal, problem.From(invalid(fmt.Sprintf("helmCharts[%d]", i), err)))
			continue
		}
		part.Output, err = s.chartOutput(ctx, chart, part.Source)
		failure := problem.From(err)
		if failure != nil && failure.Reason == v1alpha1.ReasonFetching {
			*fatal = append(*fatal, failure)
		}
		halted := partial != nil && !s.Spec.ContinueOnError
		if partial = problem.Worst(partial, failure); failure != nil || halted {
			stored, found := s.Stored.Part(part.Source)
			if !found {
				continue
			}
			part = stored
		}
		s.inputs.Parts = append(s.inputs.Parts, part)
	}
	return partial
}

// identify executes the chart's own templates, in place, and returns its part without an output.
func (s *session) identify(ctx context.Context, chart *v1alpha1.HelmChart, place int) (part render.Part, err error) {
	err = s.expand(ctx, "a chart's address, name or version", &chart.ReleaseName, &chart.ReleaseNamespace,
		&chart.RepositoryURL, &chart.RepositoryName, &chart.ChartName, &chart.ChartVersion, &chart.Options.Description)
	if err == nil {
		err = s.expandDetails(ctx, chart)
	}
	if err != nil {
		return part, err
	}
	if len(validation.IsDNS1123Label(chart.ReleaseNamespace)) > 0 || len(validation.IsDNS1123Subdomain(chart.ReleaseName)) > 0 {
		return part, fmt.Errorf("%q in the namespace %q is not a valid release name; use lower-case letters, digits and dashes", chart.ReleaseName, chart.ReleaseNamespace)
	}
	if part.Source = helm.SourceOf(chart.ReleaseNamespace, chart.ReleaseName); s.distinct(part.Source) != part.Source {
		return part, fmt.Errorf("%s is listed twice", part.Source)
	}
	part.Chart = &render.Chart{Place: place, Uninstall: chart.HelmChartAction == v1alpha1.HelmUninstall, Options: chart.Options}
	part.Options = v1alpha1.RefOptions{
		Tier: chartTier, Force: chart.Options.UpgradeOptions.Force,
		SkipNamespaceCreation: !ptr.Deref(chart.Options.InstallOptions.CreateNamespace, true),
	}
	return part, nil
}

// expandDetails executes the templates in the names of a chart's Secrets, and in its labels.
func (s *session) expandDetails(ctx context.Context, chart *v1alpha1.HelmChart) error {
	*chart = *chart.DeepCopy() // They lie behind pointers that other clusters share.
	var fields []*string
	var secrets []*v1alpha1.SecretRef
	if access := chart.RegistryCredentialsConfig; access != nil {
		fields, secrets = append(fields, &access.Key), append(secrets, access.Credentials, access.CA)
	}
	if chart.ProvenanceVerification != nil {
		secrets = append(secrets, &chart.ProvenanceVerification.KeyringSecretRef)
	}
	for _, secret := range secrets {
		if secret != nil {
			fields = append(fields, &secret.Namespace, &secret.Name)
		}
	}
	for key, value := range chart.Options.Labels {
		if err := s.expand(ctx, "a release's label", &value); err != nil {
			return err
		}
		chart.Options.Labels[key] = value
	}
	return s.expand(ctx, "the name of a chart's Secret", fields...)
}

func (s *session) chartOutput(ctx context.Context, chart v1alpha1.HelmChart, name string) (*render.Output, error) {
	if chart.HelmChartAction == v1alpha1.HelmUninstall {
		return s.output(ctx, recipe{source: name, basis: render.Hash("uninstall", name), build: func(*asking) (*render.Output, error) {
			return helm.Absence(chart.ReleaseNamespace, chart.ReleaseName)
		}})
	}
	values, err := s.chartValues(ctx, chart)
	if err != nil {
		return nil, invalid(name, err)
	}
	content, err := s.Sources.Chart(ctx, chart, s.Cluster.Namespace)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, fetchProblem("its chart", err))
	}
	s.noteVersion(name, content)
	input := &helm.Input{
		Name: chart.ReleaseName, Namespace: chart.ReleaseNamespace, Files: content.Files, Options: chart.Options,
		Basis:   render.Hash(name, content.Digest, values.identity(), s.finisher.identity, renderOptions(chart.Options)),
		Patched: s.finisher.patched, ExtraLabels: s.Spec.ExtraLabels, ExtraAnnotations: s.Spec.ExtraAnnotations,
	}
	if stored, found := s.Stored.Part(name); found {
		input.AnswersChanged = stored.Output.Basis == input.Basis
	}
	output, err := s.output(ctx, recipe{
		source: name, basis: input.Basis, private: values.impure(),
		prepare: func() (variant string, shareable bool, err error) {
			if input.History, err = helm.ReadHistory(s.Connection, input.Namespace, input.Name); apierrors.IsForbidden(err) {
				return "", false, problem.Again(v1alpha1.ReasonForbidden, "%v", err)
			} else if err != nil {
				return "", false, problem.From(err)
			}
			if input.History.OfTenant() && !s.Connection.Account.IsTenant() {
				input.History = nil // The release must go before this one is installed, and its values with it.
			}
			return input.Variant(), !input.DependsOnHistory(), nil
		},
		build: func(cluster *asking) (*render.Output, error) { return s.renderChart(ctx, *input, cluster, values) },
	})
	if err != nil {
		return nil, invalid(name, err)
	}
	return output, nil
}

// renderOptions gives the options that change what a chart renders to. The others cost no new revision.
func renderOptions(options v1alpha1.HelmOptions) string {
	upgrade := options.UpgradeOptions
	return fmt.Sprint(options.SkipCRDs, options.SkipSchemaValidation, options.PostRenderStrategy == v1alpha1.PostRenderNoHooks,
		upgrade.ResetValues, upgrade.ReuseValues, upgrade.ResetThenReuseValues, upgrade.SubNotes, ptr.Deref(upgrade.UpgradeCRDs, true))
}

// chartValues returns the values in rising precedence.
func (s *session) chartValues(ctx context.Context, chart v1alpha1.HelmChart) (texts, error) {
	inline, err := s.inline(ctx, "values", chart.Values)
	if err != nil {
		return nil, err
	}
	plain, templated, err := s.valuesFrom(ctx, chart.ValuesFrom)
	return slices.Concat(texts{inline}, plain, templated), err
}

func (s *session) renderChart(ctx context.Context, input helm.Input, cluster *asking, values texts) (output *render.Output, err error) {
	input.Lookup = func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error) {
		cluster.heldUp() // The result will serve no other cluster.
		return helm.Lookup(ctx, s.Connection, schema.FromAPIVersionAndKind(apiVersion, kind), namespace, name)
	}
	input.Cluster, input.Values = cluster, map[string]any{}
	for _, layer := range values {
		if input.Values, err = helm.MergeValues(input.Values, layer.value); err != nil {
			return nil, fmt.Errorf("%s: %w", layer.name, err)
		}
	}
	if s.finisher.identity != "" {
		input.PostRender = func(documents []render.Document) ([]render.Document, error) {
			return s.finisher.finish(documents, input.Namespace)
		}
	}
	output, err = helm.Render(ctx, &input)
	if errors.Is(err, helm.ErrAfterLookup) {
		return nil, problem.Again(v1alpha1.ReasonInvalidSource, "%v", err)
	} else if err != nil {
		return nil, err
	}
	output.Sensitive = output.Sensitive || values.sensitive() || s.finisher.sensitive
	return output, nil
}
