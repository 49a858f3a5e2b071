// Package charts finds Helm charts in repositories, registries and folders, and
// returns their files as Helm's loader wants them. It leaves Helm's own
// downloaders aside, because they fall back on the host's credentials and cache.
package charts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"

	"mooring.dev/mooring/hub/source/remote"
	"mooring.dev/mooring/hub/source/tree"
)

const (
	chartLayer      = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	oldChartLayer   = "application/tar+gzip"
	provenanceLayer = "application/vnd.cncf.helm.chart.provenance.v1.prov"
)

// Request names a chart in a repository or registry.
type Request struct {
	Repository    *url.URL
	Name, Version string
	// Keyring, unless it is nil, holds the keys of which one must have signed the chart.
	Keyring []byte
}

// Download fetches a chart, unless the request still leads to the one in mark.
func Download(ctx context.Context, client *remote.Client, request Request, mark string) (remote.Result, error) {
	switch request.Repository.Scheme {
	case "oci":
		return fromRegistry(ctx, client, request, mark)
	case "http", "https":
		return fromIndex(ctx, client, request, mark)
	}
	return remote.Result{}, tree.Invalid("a chart repository must be https://, http:// or oci://")
}

func fromIndex(ctx context.Context, client *remote.Client, request Request, mark string) (remote.Result, error) {
	etag, last, _ := strings.Cut(mark, "\n")
	index := request.Repository.JoinPath("index.yaml")
	page, err := client.Get(ctx, index, etag)
	if err != nil {
		return remote.Result{}, fmt.Errorf("index.yaml: %w", err)
	}
	if page.Unchanged {
		return remote.Result{Mark: mark}, nil
	}
	entry, err := findEntry(page.Data, request.Name, request.Version)
	if err != nil {
		return remote.Result{}, err
	}
	chosen := entry.Version + " " + entry.Digest
	result := remote.Result{Version: entry.Version, Mark: page.ETag + "\n" + chosen}
	if chosen == last {
		return result, nil
	}
	address, err := index.Parse(entry.URLs[0])
	if err != nil {
		return remote.Result{}, tree.Invalid("the index gives no valid address for version %s", entry.Version)
	}
	if address.Scheme == "oci" {
		result.Files, err = fromListedRegistry(ctx, client, request, address, entry.Version)
		return result, err
	}
	// A query in the repository's address is a credential, as with signed storage URLs.
	if address.RawQuery == "" && remote.SameServer(index, address) {
		address.RawQuery = index.RawQuery
	}
	result.Files, err = fromAddress(ctx, client, request, address, entry)
	return result, err
}

func fromAddress(ctx context.Context, client *remote.Client, request Request, address *url.URL, entry indexEntry) (tree.Files, error) {
	name := path.Base(address.Path)
	archive, err := client.Get(ctx, address, "")
	if err == nil && entry.Digest != "" {
		err = remote.CheckDigest(archive.Data, "sha256:"+strings.ToLower(strings.TrimPrefix(entry.Digest, "sha256:")))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if request.Keyring == nil {
		return Unpack(archive.Data)
	}
	beside := *address
	beside.Path, beside.RawPath = address.Path+".prov", ""
	signature, err := client.Get(ctx, &beside, "")
	if err != nil {
		return nil, fmt.Errorf("cannot verify the chart's provenance: %s.prov: %w", name, err)
	}
	return unpackSigned(request, entry.Version, name, archive.Data, signature.Data)
}

// fromListedRegistry follows an index that keeps its charts in a registry.
func fromListedRegistry(ctx context.Context, client *remote.Client, request Request, address *url.URL, version string) (tree.Files, error) {
	repository, err := client.Repository(address)
	if err != nil {
		return nil, err
	}
	manifest, err := repository.Resolve(ctx, cmp.Or(repository.Reference(), tagOf(version)))
	if err != nil {
		return nil, err
	}
	return fromManifest(ctx, repository, request, manifest, version)
}

func fromRegistry(ctx context.Context, client *remote.Client, request Request, mark string) (remote.Result, error) {
	repository, err := client.Repository(request.Repository.JoinPath(request.Name))
	if err != nil {
		return remote.Result{}, err
	}
	if repository.Reference() != "" {
		return remote.Result{}, tree.Invalid("the chart's name must have no tag or digest; give chartVersion")
	}
	version, manifest, err := resolveVersion(ctx, repository, request.Version)
	if err != nil || manifest.Digest.String() == mark {
		return remote.Result{Mark: mark}, err
	}
	files, err := fromManifest(ctx, repository, request, manifest, version)
	return remote.Result{Files: files, Version: version, Mark: manifest.Digest.String()}, err
}

// tagOf spells a version as Helm does in a tag, which cannot hold a plus.
func tagOf(version string) string { return strings.ReplaceAll(version, "+", "_") }

func resolveVersion(ctx context.Context, repository *remote.Repository, wanted string) (string, ocispec.Descriptor, error) {
	if Pinned(wanted) {
		if manifest, err := repository.Resolve(ctx, tagOf(wanted)); !errors.Is(err, errdef.ErrNotFound) {
			return wanted, manifest, err
		}
	}
	versions, err := repository.Tags(ctx)
	if err != nil {
		return "", ocispec.Descriptor{}, err
	}
	for i, tag := range versions {
		versions[i] = strings.ReplaceAll(tag, "_", "+")
	}
	// A tag such as 20240101 would otherwise pass for the highest version.
	versions = slices.DeleteFunc(versions, func(version string) bool { return version != wanted && !Pinned(version) })
	chosen, err := choose(versions, wanted)
	if err != nil {
		return "", ocispec.Descriptor{}, err
	}
	manifest, err := repository.Resolve(ctx, tagOf(versions[chosen]))
	return versions[chosen], manifest, err
}

func fromManifest(ctx context.Context, repository *remote.Repository, request Request, manifest ocispec.Descriptor, version string) (tree.Files, error) {
	layers, err := repository.Layers(ctx, manifest)
	if err != nil {
		return nil, err
	}
	read := func(what string, types ...string) ([]byte, error) {
		i := slices.IndexFunc(layers, func(layer ocispec.Descriptor) bool { return slices.Contains(types, layer.MediaType) })
		if i < 0 {
			return nil, tree.Invalid("the artifact holds no %s", what)
		}
		return repository.Read(ctx, layers[i])
	}
	archive, err := read("Helm chart", chartLayer, oldChartLayer)
	if err != nil {
		return nil, err
	}
	if request.Keyring == nil {
		return Unpack(archive)
	}
	signature, err := read("provenance to verify", provenanceLayer)
	if err != nil {
		return nil, err
	}
	return unpackSigned(request, version, "", archive, signature)
}
