package compose

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/source"
)

// Uses is all that a profile reads for one cluster.
type Uses struct {
	Places []source.Place
	// Objects are those of templateResourceRefs. Each has a namespace, whether or not its kind has.
	Objects []v1alpha1.ObjectKey
}

// UsesOf says what Compose would read, without fetching it or asking the cluster. A name whose template fails stays as written.
func UsesOf(ctx context.Context, spec *v1alpha1.ProfileSpec, cluster *v1alpha1.WorkloadCluster, sources *source.Reading) Uses {
	request := &Request{Spec: spec, Cluster: cluster, Sources: sources, Memory: &Memory{}}
	s := &session{Request: request, facts: newFacts(request), next: Memory{evaluations: map[evaluationKey]*evaluation{}}}
	named := func(kind, namespace, name string) source.Ref {
		if expandedNamespace, expanded, err := s.names(ctx, namespace, name); err == nil {
			namespace, name = expandedNamespace, expanded
		}
		return source.Ref{Kind: kind, Namespace: namespace, Name: name}
	}
	var uses Uses
	refs, values := sourceRefsOf(spec)
	for _, ref := range refs {
		name := named(ref.Kind, ref.Namespace, ref.Name)
		ref.Namespace, ref.Name = name.Namespace, name.Name
		uses.Places = append(uses.Places, source.PlaceOf(ref, cluster.Namespace))
	}
	for _, ref := range values {
		uses.Places = append(uses.Places, source.Place{Ref: named(ref.Kind, ref.Namespace, ref.Name)})
	}
	for _, chart := range spec.HelmCharts {
		chart.RepositoryURL, chart.ChartName = named("", "", chart.RepositoryURL).Name, named("", "", chart.ChartName).Name
		uses.Places = append(uses.Places, source.PlaceOfChart(chart, cluster.Namespace))
	}
	for _, secret := range credentialsOf(spec, refs) {
		uses.Places = append(uses.Places, source.Place{Ref: named(v1alpha1.KindSecret, secret.Namespace, secret.Name)})
	}
	for _, ref := range spec.TemplateResourceRefs {
		name, kind := named("", ref.Resource.Namespace, ref.Resource.Name), schema.FromAPIVersionAndKind(ref.Resource.APIVersion, ref.Resource.Kind)
		uses.Objects = append(uses.Objects, v1alpha1.ObjectKey{Group: kind.Group, Kind: kind.Kind, Namespace: name.Namespace, Name: name.Name})
	}
	return uses
}

func sourceRefsOf(spec *v1alpha1.ProfileSpec) (refs []v1alpha1.SourceRef, values []v1alpha1.ValueFrom) {
	values = slices.Clone(spec.PatchesFrom)
	for _, ref := range spec.PolicyRefs {
		refs = append(refs, ref.SourceRef)
	}
	for _, ref := range spec.KustomizationRefs {
		refs, values = append(refs, ref.SourceRef), append(values, ref.ValuesFrom...)
	}
	for _, chart := range spec.HelmCharts {
		values = append(values, chart.ValuesFrom...)
	}
	return refs, values
}

func credentialsOf(spec *v1alpha1.ProfileSpec, refs []v1alpha1.SourceRef) (secrets []*v1alpha1.SecretRef) {
	for _, ref := range refs {
		secrets = append(secrets, cmp.Or(ref.Git, &v1alpha1.GitSource{}).SecretRef, cmp.Or(ref.RemoteURL, &v1alpha1.RemoteURL{}).SecretRef)
	}
	for _, chart := range spec.HelmCharts {
		registry := cmp.Or(chart.RegistryCredentialsConfig, &v1alpha1.RegistryCredentialsConfig{})
		secrets = append(secrets, cmp.Or(chart.Git, &v1alpha1.GitSource{}).SecretRef, registry.Credentials, registry.CA)
		if chart.ProvenanceVerification != nil {
			secrets = append(secrets, &chart.ProvenanceVerification.KeyringSecretRef)
		}
	}
	return slices.DeleteFunc(secrets, func(secret *v1alpha1.SecretRef) bool { return secret == nil })
}
