package servers

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Registry is an OCI registry. Without TLS, a client needs plainHTTP. With a login, it hands out bearer tokens.
type Registry struct {
	*Server
	backend http.Handler
}

// Layer is one layer of an artifact.
type Layer struct {
	Data []byte
	// Title is the file's name, if it has one.
	Title string
	// MediaType is by default that of a tar.gz.
	MediaType string
}

// NewRegistry starts an empty registry.
func NewRegistry(options Options) *Registry {
	r := &Registry{backend: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	token := cmp.Or(options.Token, rand.Text())
	routes := http.NewServeMux()
	routes.Handle("/token", options.guard(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"token": %q}`, token)
	})))
	routes.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) {
		if options.open() || request.Header.Get("Authorization") == "Bearer "+token {
			r.backend.ServeHTTP(w, request)
			return
		}
		scheme := "http"
		if options.TLS {
			scheme = "https"
		}
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s://%s/token",service="test"`, scheme, request.Host))
		w.WriteHeader(http.StatusUnauthorized)
	})
	r.Server = serve(options, routes)
	return r
}

// Address returns the oci:// address of a path.
func (r *Registry) Address(path string) string { return "oci://" + r.Host() + "/" + path }

// PushChart does what `helm push` to Address(folder) would. The files are rooted at Chart.yaml.
func (r *Registry) PushChart(folder string, files map[string]string) error {
	chart, err := Pack(files, r.options.Signer)
	if err != nil {
		return err
	}
	config, err := json.Marshal(chart.metadata)
	if err != nil {
		return err
	}
	layers := []Layer{{Data: chart.Archive, MediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip"}}
	if chart.Provenance != nil {
		layers = append(layers, Layer{Data: chart.Provenance, MediaType: "application/vnd.cncf.helm.chart.provenance.v1.prov"})
	}
	_, err = r.push(folder+"/"+chart.Name, strings.ReplaceAll(chart.Version, "+", "_"),
		Layer{Data: config, MediaType: "application/vnd.cncf.helm.config.v1+json"}, layers)
	return err
}

// PushArtifact pushes files as one tar.gz layer, and returns the manifest's digest.
func (r *Registry) PushArtifact(repository, tag string, files map[string]string) (string, error) {
	return r.PushLayers(repository, tag, Layer{Data: Archive(files)})
}

// PushLayers pushes any artifact, and returns the manifest's digest.
func (r *Registry) PushLayers(repository, tag string, layers ...Layer) (string, error) {
	return r.push(repository, tag, Layer{Data: []byte("{}"), MediaType: ocispec.MediaTypeEmptyJSON}, layers)
}

func (r *Registry) push(repository, tag string, config Layer, layers []Layer) (string, error) {
	var blobs []ocispec.Descriptor
	for _, layer := range append([]Layer{config}, layers...) {
		blob := ocispec.Descriptor{
			MediaType: cmp.Or(layer.MediaType, ocispec.MediaTypeImageLayerGzip), Digest: digest.FromBytes(layer.Data), Size: int64(len(layer.Data)),
		}
		if layer.Title != "" {
			blob.Annotations = map[string]string{ocispec.AnnotationTitle: layer.Title}
		}
		if err := r.write(http.MethodPost, repository+"/blobs/uploads/?digest="+blob.Digest.String(), blob.MediaType, layer.Data); err != nil {
			return "", err
		}
		blobs = append(blobs, blob)
	}
	manifest, err := json.Marshal(ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest, Config: blobs[0], Layers: blobs[1:],
	})
	if err != nil {
		return "", err
	}
	return Digest(manifest), r.write(http.MethodPut, repository+"/manifests/"+tag, ocispec.MediaTypeImageManifest, manifest)
}

// write goes straight to the backend, so that a push is neither counted nor failed.
func (r *Registry) write(method, path, mediaType string, body []byte) error {
	request, response := httptest.NewRequest(method, "/v2/"+path, bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Content-Type", mediaType)
	if r.backend.ServeHTTP(response, request); response.Code != http.StatusCreated {
		return fmt.Errorf("cannot push %s: %d %s", path, response.Code, response.Body)
	}
	return nil
}
