package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"

	"mooring.dev/mooring/manifests"
)

// user is numeric, as the kubelet can check runAsNonRoot against nothing else.
const user = "65532:65532"

// images writes an archive for each program and platform or, given a registry, pushes an index for each program.
func (r release) images(ctx context.Context, registry string, programs []string) error {
	for _, program := range programs {
		tag, err := r.tag(registry, filepath.Base(program))
		if err != nil {
			return err
		}
		index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
		for _, p := range r.platforms {
			image, err := r.image(ctx, program, p)
			if err != nil {
				return err
			}
			index = mutate.AppendManifests(index, mutate.IndexAddendum{
				Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: p.os, Architecture: p.arch}},
			})
			if registry == "" {
				path := filepath.Join(r.out, r.fileName(filepath.Base(program), p)+".image.tar")
				if err := tarball.WriteToFile(path, tag, image); err != nil {
					return err
				}
				fmt.Printf("Wrote %s as %s\n", tag, path)
			}
		}
		if registry != "" {
			if err := push(ctx, tag, index); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r release) tag(registry, program string) (name.Tag, error) {
	var options []name.Option
	if registry != "" {
		options = append(options, name.StrictValidation) // A name without a host must not mean Docker Hub.
	}
	tag, err := name.NewTag(manifests.Image(cmp.Or(registry, manifests.NoRegistry), program, r.version), options...)
	if err != nil {
		return tag, fmt.Errorf("the registry must be a host and any path, such as registry.example.com/platform: %w", err)
	}
	return tag, nil
}

func push(ctx context.Context, tag name.Tag, index v1.ImageIndex) error {
	if err := remote.WriteIndex(tag, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("cannot push %s: %w", tag, err)
	}
	digest, err := index.Digest()
	if err == nil {
		fmt.Printf("Pushed %s@%s\n", tag, digest)
	}
	return err
}

func (r release) image(ctx context.Context, program string, p platform) (v1.Image, error) {
	if p.os != "linux" {
		return nil, fmt.Errorf("images are for linux, not %s", p.os)
	}
	binary, err := r.compile(ctx, program, p)
	if err != nil {
		return nil, err
	}
	program = filepath.Base(program)
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, err
	}
	packed, err := pack("", map[string]file{
		program: {data: binary, executable: true}, "LICENSE": {data: license}, "etc/ssl/certs/ca-certificates.crt": {data: roots()},
	})
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(packed)), nil },
		tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: p.os, Architecture: p.arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/" + program}, User: user, Labels: map[string]string{
			"org.opencontainers.image.title":    program,
			"org.opencontainers.image.version":  r.version,
			"org.opencontainers.image.licenses": "Apache-2.0",
		}},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// roots returns Mozilla's certificate authorities, without those that are trusted only in part, which PEM cannot say.
func roots() []byte {
	var all []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return all
}
