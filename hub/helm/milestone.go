package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	release "helm.sh/helm/v4/pkg/release/v1"

	"mooring.dev/mooring/hub/render"
)

// maxRecordBytes is a Secret's limit, less room for what a record gains while it runs.
const maxRecordBytes = 1<<20 - 4<<10

// milestone is the body of a milestone's manifest.
type milestone struct {
	// Token is a hash of the record. A release gains a revision exactly when it changes.
	Token string `json:"token"`
	Basis string `json:"basis"`
	// Record is the release as it is to be stored, gzipped. Only ReleaseStart carries it.
	Record []byte `json:"record"`
}

func milestonesOf(record *release.Release, basis string) ([]*render.Manifest, error) {
	plain, err := json.Marshal(record)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	_, err = compressor.Write(plain)
	if err := errors.Join(err, compressor.Close()); err != nil {
		return nil, err
	}
	encoded := base64.StdEncoding.EncodeToString(packed.Bytes())
	if len(encoded) > maxRecordBytes {
		return nil, fmt.Errorf("its record would take %d KiB, and Helm keeps a record in one Secret of at most 1024 KiB; "+
			"move large files, such as CRDs, into a subchart's crds/ or a policyRef", len(encoded)>>10)
	}
	token := render.Hash(plain)
	start, err := newMilestone(render.ReleaseStart, record.Namespace, record.Name, map[string]any{"token": token, "basis": basis, "record": encoded})
	if err != nil {
		return nil, err
	}
	end, err := newMilestone(render.ReleaseEnd, record.Namespace, record.Name, map[string]any{"token": token})
	return []*render.Manifest{start, end}, err
}

// Absence returns the output of a chart whose action is Uninstall.
func Absence(namespace, name string) (*render.Output, error) {
	manifest, err := newMilestone(render.ReleaseAbsence, namespace, name, map[string]any{})
	return &render.Output{Manifests: []*render.Manifest{manifest}}, err
}

func newMilestone(kind, namespace, name string, body map[string]any) (*render.Manifest, error) {
	body["apiVersion"], body["kind"] = render.MilestoneGroup+"/v1", kind
	body["metadata"] = map[string]any{"namespace": namespace, "name": name}
	manifest, _, err := render.NewManifest(render.Document{Content: body})
	return manifest, err
}

func readMilestone(manifest *render.Manifest) (body milestone, err error) {
	err = json.Unmarshal(manifest.Body, &body)
	return body, err
}

func (m *milestone) record() (*release.Release, error) {
	plain, err := gzip.NewReader(bytes.NewReader(m.Record))
	if err != nil {
		return nil, err
	}
	record := &release.Release{}
	if json.NewDecoder(io.LimitReader(plain, render.MaxSourceBytes)).Decode(record) != nil || record.Info == nil {
		return nil, errors.New("the stored record is damaged")
	}
	return record, nil
}
