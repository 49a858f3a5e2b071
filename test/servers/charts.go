package servers

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"helm.sh/helm/v4/pkg/provenance"
	"sigs.k8s.io/yaml"
)

// Chart returns files with a minimal Chart.yaml, unless they have one.
func Chart(name, version string, files map[string]string) map[string]string {
	chart := map[string]string{"Chart.yaml": fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version)}
	maps.Copy(chart, files)
	return chart
}

// Package is a chart as `helm package` leaves it.
type Package struct {
	Name, Version string
	// File is the archive's name.
	File    string
	Archive []byte
	// Provenance is nil unless the chart is signed.
	Provenance []byte

	metadata map[string]any
}

// Pack packages a chart, whose files are rooted at its Chart.yaml. The signer may be nil.
func Pack(files map[string]string, signer *Signer) (*Package, error) {
	p := &Package{}
	if err := yaml.Unmarshal([]byte(files["Chart.yaml"]), &p.metadata); err != nil {
		return nil, err
	}
	p.Name, _ = p.metadata["name"].(string)
	p.Version, _ = p.metadata["version"].(string)
	if p.Name == "" || p.Version == "" {
		return nil, errors.New("the chart needs a Chart.yaml with a name and a version")
	}
	p.File, p.Archive = p.Name+"-"+p.Version+".tgz", Archive(In(p.Name, files))
	if signer == nil {
		return p, nil
	}
	signed, err := (&provenance.Signatory{Entity: signer.key}).ClearSign(p.Archive, p.File, []byte(files["Chart.yaml"]))
	p.Provenance = []byte(signed)
	return p, err
}

// Signer is an OpenPGP key that signs charts.
type Signer struct {
	// Keyring holds the public key, as keyring.gpg does.
	Keyring []byte
	key     *openpgp.Entity
}

// NewSigner makes a key.
func NewSigner() (*Signer, error) {
	key, err := openpgp.NewEntity("Publisher", "", "publisher@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	if err != nil {
		return nil, err
	}
	var keyring bytes.Buffer
	err = key.Serialize(&keyring)
	return &Signer{Keyring: keyring.Bytes(), key: key}, err
}

// ChartRepository is a Helm repository. Count(".tgz") counts the downloads of charts, and of their provenance.
type ChartRepository struct {
	*Files

	indexMu sync.Mutex
	// entries is by name, then version.
	entries map[string]map[string]map[string]any
}

// NewChartRepository starts an empty repository.
func NewChartRepository(options Options) *ChartRepository {
	r := &ChartRepository{Files: NewFiles(options), entries: map[string]map[string]map[string]any{}}
	r.Put("index.yaml", []byte("apiVersion: v1\nentries: {}\n"))
	return r
}

// Add publishes a chart, whose files are rooted at its Chart.yaml.
func (r *ChartRepository) Add(files map[string]string) error {
	chart, err := Pack(files, r.options.Signer)
	if err != nil {
		return err
	}
	r.Put(chart.File, chart.Archive)
	if chart.Provenance != nil {
		r.Put(chart.File+".prov", chart.Provenance)
	}
	return r.List(chart, chart.File)
}

// List adds a chart to the index only, under an address that may be another server's.
func (r *ChartRepository) List(chart *Package, address string) error {
	r.indexMu.Lock()
	defer r.indexMu.Unlock()
	entry := maps.Clone(chart.metadata)
	entry["urls"], entry["digest"] = []string{address}, strings.TrimPrefix(Digest(chart.Archive), "sha256:")
	if r.entries[chart.Name] == nil {
		r.entries[chart.Name] = map[string]map[string]any{}
	}
	r.entries[chart.Name][chart.Version] = entry
	lists := map[string][]map[string]any{}
	for name, versions := range r.entries {
		for _, entry := range versions {
			lists[name] = append(lists[name], entry)
		}
	}
	index, err := yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": lists})
	r.Put("index.yaml", index)
	return err
}
