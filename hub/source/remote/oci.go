package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry"
	orasremote "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"mooring.dev/mooring/hub/source/tree"
)

const (
	maxManifest = 4 << 20
	maxTags     = 100_000
)

// Repository is one repository of an OCI registry.
type Repository struct {
	remote *orasremote.Repository
}

// Repository opens an oci:// address.
func (c *Client) Repository(address *url.URL) (*Repository, error) {
	reference, err := registry.ParseReference(address.Host + address.Path)
	if err != nil {
		return nil, tree.Invalid("the address is not of the form oci://host/repository[:tag or @digest]")
	}
	untagged := &url.URL{Scheme: address.Scheme, Host: address.Host, Path: "/" + reference.Repository}
	if err := c.access.Fence.check(untagged); err != nil {
		return nil, err
	}
	login := c.access.loginFor(c.home, untagged)
	credential := auth.Credential{AccessToken: login.Token, RefreshToken: login.identityToken}
	if login.Username != "" {
		credential = auth.Credential{Username: login.Username, Password: cmp.Or(login.Password, login.Token), RefreshToken: login.identityToken}
	}
	return &Repository{&orasremote.Repository{
		Reference: reference, PlainHTTP: c.access.PlainHTTP,
		Client: &auth.Client{
			Client: c.http(reference.Host()), Header: http.Header{"User-Agent": {userAgent()}}, Cache: auth.NewCache(),
			Credential: auth.StaticCredential(reference.Registry, credential),
		},
	}}, nil
}

// Reference returns the tag or digest in the address, if it has one.
func (r *Repository) Reference() string { return r.remote.Reference.Reference }

// Tags lists the repository's tags.
func (r *Repository) Tags(ctx context.Context) (tags []string, err error) {
	err = r.remote.Tags(ctx, "", func(page []string) error {
		if tags = append(tags, page...); len(tags) > maxTags {
			return tree.Invalid("the repository has more than the limit of %d tags", maxTags)
		}
		return nil
	})
	return tags, err
}

// Resolve looks a tag or digest up, without downloading anything.
func (r *Repository) Resolve(ctx context.Context, reference string) (ocispec.Descriptor, error) {
	return r.remote.Resolve(ctx, reference)
}

// Layers lists the layers of a manifest.
func (r *Repository) Layers(ctx context.Context, manifest ocispec.Descriptor) ([]ocispec.Descriptor, error) {
	if manifest.Size > maxManifest {
		return nil, tree.Invalid("the manifest is larger than the limit of %d MiB", maxManifest>>20)
	}
	data, err := r.Read(ctx, manifest)
	if err != nil {
		return nil, err
	}
	var parsed ocispec.Manifest
	if json.Unmarshal(data, &parsed) != nil || len(parsed.Layers) == 0 {
		return nil, tree.Invalid("the artifact has no layers; if it is an index, name one of its manifests by digest")
	}
	var size int64
	for _, layer := range parsed.Layers {
		if layer.Size < 0 || layer.Size > MaxDownload-size {
			return nil, errTooLarge
		}
		size += layer.Size
	}
	return parsed.Layers, nil
}

// Read downloads a manifest or layer, and checks its digest.
func (r *Repository) Read(ctx context.Context, blob ocispec.Descriptor) ([]byte, error) {
	body, err := r.remote.Fetch(ctx, blob)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	data, err := readAll(body, blob.Size)
	if err != nil {
		return nil, err
	}
	if int64(len(data)) != blob.Size {
		return nil, errors.New("a layer does not have the size that its manifest gives")
	}
	return data, CheckDigest(data, blob.Digest.String())
}

// Artifact downloads every layer of an artifact. Each is a tar archive or a single file.
func (c *Client) Artifact(ctx context.Context, address *url.URL, mark string) (Result, error) {
	repository, err := c.Repository(address)
	if err != nil {
		return Result{}, err
	}
	manifest, err := repository.Resolve(ctx, cmp.Or(repository.Reference(), "latest"))
	if err != nil || manifest.Digest.String() == mark {
		return Result{Mark: mark}, err
	}
	layers, err := repository.Layers(ctx, manifest)
	if err != nil {
		return Result{}, err
	}
	files, budget := tree.Files{}, &tree.Budget{}
	for i, layer := range layers {
		data, err := repository.Read(ctx, layer)
		if err != nil {
			return Result{}, err
		}
		name := layer.Annotations[ocispec.AnnotationTitle]
		if name == "" || len(layers) == 1 {
			name = manifestName(cmp.Or(name, fmt.Sprintf("layer-%03d", i)))
		} else if tree.IsGzip(data) {
			name = strings.TrimSuffix(name, ".gz")
		}
		unpacked, err := tree.Expand(name, data, budget)
		if err != nil {
			return Result{}, err
		}
		for name, data := range unpacked {
			if other, taken := files[name]; taken && !bytes.Equal(data, other) {
				return Result{}, tree.Invalid("two layers of the artifact hold different files under one name")
			}
		}
		maps.Copy(files, unpacked)
	}
	return Result{Files: files, Version: manifest.Digest.String(), Mark: manifest.Digest.String()}, nil
}
