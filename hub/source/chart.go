package source

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/problem"
	"mooring.dev/mooring/hub/source/charts"
	"mooring.dev/mooring/hub/source/remote"
	"mooring.dev/mooring/hub/source/tree"
)

// draft is a chart as its source has it, and what it lacks.
type draft struct {
	*charts.Draft
	content *Content
}

// Chart returns a chart's files, rooted at its Chart.yaml and ready for Helm's loader.LoadFiles.
// Their digest covers nothing else of the source. Version is the chart's, or for Git and Flux the
// source's. namespace is the default for Secrets. Errors name the source.
func (r *Reading) Chart(ctx context.Context, chart v1alpha1.HelmChart, namespace string) (*Content, error) {
	ref, inSource, err := chartSource(chart)
	if err != nil {
		return nil, err
	}
	name := strings.TrimPrefix(chart.ChartName, chart.RepositoryName+"/")
	label := func() string {
		if inSource {
			return Describe(ref, namespace)
		}
		return strings.TrimSpace("Chart "+name) + " from " + public(chart.RepositoryURL)
	}
	var source, content *Content
	if inSource {
		if source, err = r.Fetch(ctx, ref, namespace); err != nil {
			return nil, err
		}
		content, err = r.chartIn(ctx, source, ref.Path, &chart, namespace)
	} else {
		content, err = r.publishedChart(ctx, name, &chart, namespace)
	}
	if err != nil {
		return nil, about(label(), err)
	}
	return content, nil
}

// chartSource returns the source and path of a chart that is not in a repository or registry.
func chartSource(chart v1alpha1.HelmChart) (ref v1alpha1.SourceRef, inSource bool, err error) {
	scheme, rest, _ := strings.Cut(chart.RepositoryURL, "://")
	if chart.Git != nil {
		ref = v1alpha1.SourceRef{Git: chart.Git, Path: chart.ChartName}
	}
	for _, kind := range []string{v1alpha1.KindGitRepository, v1alpha1.KindOCIRepository, v1alpha1.KindBucket} {
		if strings.EqualFold(scheme, kind) {
			ref.Kind = kind
			ref.Namespace, rest, _ = strings.Cut(rest, "/")
			if ref.Name, ref.Path, _ = strings.Cut(rest, "/"); ref.Name == "" {
				return ref, true, tree.Invalid("%s is not of the form %s://namespace/name/path", public(chart.RepositoryURL), scheme)
			}
		}
	}
	inSource = ref.Git != nil || ref.Kind != ""
	if inSource && chart.ProvenanceVerification != nil {
		err = tree.Invalid("provenance can be verified only for a chart from a repository or registry")
	}
	return ref, inSource, err
}

func (r *Reading) chartIn(ctx context.Context, source *Content, path string, chart *v1alpha1.HelmChart, namespace string) (*Content, error) {
	update := chart.Options.DependencyUpdate
	found, err := draftOf(source, view{"chart " + strconv.FormatBool(update), path}, func() (*charts.Draft, error) {
		return charts.FromSource(source.Files, path, update)
	})
	if err != nil || len(found.Wanted) == 0 {
		return found.content, err
	}
	from, err := r.repositories(ctx, chart, namespace)
	if err != nil {
		return nil, err
	}
	return from.complete(found)
}

func (r *Reading) publishedChart(ctx context.Context, name string, chart *v1alpha1.HelmChart, namespace string) (*Content, error) {
	if folder := r.store.config.StandIns.chart(chart); folder != nil {
		return r.chartIn(ctx, folder, "", chart, namespace)
	}
	if chart.ChartVersion == "" || name == "" && !strings.HasPrefix(chart.RepositoryURL, "oci://") {
		return nil, tree.Invalid("a chart from a repository or registry needs chartName and chartVersion")
	}
	from, err := r.repositories(ctx, chart, namespace)
	if err != nil {
		return nil, err
	}
	from.key.home = chart.RepositoryURL
	content, err := from.download(chart.RepositoryURL, name, chart.ChartVersion)
	if err != nil || !chart.Options.DependencyUpdate {
		return content, err
	}
	found, err := draftOf(content, view{sort: "package"}, func() (*charts.Draft, error) { return charts.FromPackage(content.Files) })
	if err != nil || len(found.Wanted) == 0 {
		return found.content, err
	}
	return from.complete(found)
}

func draftOf(source *Content, key view, work func() (*charts.Draft, error)) (draft, error) {
	return derive(source, key, func() (draft, error) {
		found, err := work()
		if err != nil {
			return draft{}, err
		}
		return draft{found, source.with(found.Files)}, nil
	})
}

// repositories downloads charts with the settings of one entry of helmCharts.
type repositories struct {
	reading         *Reading
	key             downloadKey
	credentials, ca *Content
	keyring         []byte
}

func (r *Reading) repositories(ctx context.Context, chart *v1alpha1.HelmChart, namespace string) (*repositories, error) {
	config := cmp.Or(chart.RegistryCredentialsConfig, &v1alpha1.RegistryCredentialsConfig{})
	var keyringRef *v1alpha1.SecretRef
	if chart.ProvenanceVerification != nil {
		keyringRef = &chart.ProvenanceVerification.KeyringSecretRef
	}
	credentials, credentialsErr := r.secret(ctx, config.Credentials, namespace)
	ca, caErr := r.secret(ctx, config.CA, namespace)
	keyring, keyringErr := r.secret(ctx, keyringRef, namespace)
	switch err := cmp.Or(credentialsErr, caErr, keyringErr); {
	case err != nil:
		return nil, err
	case config.CA != nil && len(ca.Files["ca.crt"]) == 0:
		return nil, tree.Invalid("the Secret %s has no key ca.crt", config.CA.Name)
	case keyringRef != nil && len(keyring.Files["keyring.gpg"]) == 0:
		return nil, tree.Invalid("the Secret %s has no key keyring.gpg", keyringRef.Name)
	}
	return &repositories{reading: r, credentials: credentials, ca: ca, keyring: keyring.Files["keyring.gpg"], key: downloadKey{
		sort: "chart", credentials: credentials.Digest, ca: ca.Digest, keyring: keyring.Digest, dockerKey: config.Key,
		insecure: config.InsecureSkipTLSVerify, plainHTTP: config.PlainHTTP, everywhere: chart.Options.PassCredentialsAll,
	}}, nil
}

func (from *repositories) download(address, name, version string) (*Content, error) {
	k := from.key
	k.address, k.name, k.version = address, name, version
	if !charts.Pinned(version) {
		k.interval = from.reading.store.rangeInterval
	}
	return from.reading.download(k, func(ctx context.Context, mark string) (remote.Result, error) {
		access, err := from.reading.access(k, from.credentials)
		if err != nil {
			return remote.Result{}, err
		}
		access.CA = fmt.Appendf(access.CA, "\n%s", from.ca.Files["ca.crt"])
		repository, err := remote.ParseURL(k.address)
		if err != nil {
			return remote.Result{}, err
		}
		// A chart in Git has no repository of its own, so a bare login is for none of its dependencies.
		home, _ := remote.ParseURL(k.home)
		return remote.With(access, cmp.Or(home, &url.URL{}), func(client *remote.Client) (remote.Result, error) {
			return charts.Download(ctx, client, charts.Request{Repository: repository, Name: k.name, Version: k.version, Keyring: from.keyring}, mark)
		})
	})
}

// complete adds the dependencies that a chart lacks. All are asked for at once, so that they download side by side.
func (from *repositories) complete(chart draft) (*Content, error) {
	var failure error
	var digests string
	downloaded := make([]tree.Files, len(chart.Wanted))
	for i, wanted := range chart.Wanted {
		content, err := from.download(wanted.Repository, wanted.Name, wanted.Version)
		if err == nil {
			downloaded[i], digests = content.Files, digests+content.Digest
		} else if failure == nil || problem.From(err).Sort > problem.From(failure).Sort {
			failure = about("the dependency "+wanted.Name+" from "+public(wanted.Repository), err)
		}
	}
	if failure != nil {
		return nil, failure
	}
	return derive(chart.content, view{"complete", digests}, func() (*Content, error) {
		files, err := chart.Complete(downloaded)
		if err != nil {
			return nil, err
		}
		return chart.content.with(files), nil
	})
}
