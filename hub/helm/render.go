package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	release "helm.sh/helm/v4/pkg/release/v1"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/hub/render"
	"mooring.dev/mooring/hub/render/template"
)

// Input is everything that a chart is rendered from.
type Input struct {
	Name, Namespace string
	// Basis is a hash of the chart, the values and the patches.
	Basis   string
	Files   map[string][]byte
	Values  map[string]any
	Options v1alpha1.HelmOptions
	// PostRender, if set, changes the rendered objects. Patched is set if it does more than add metadata.
	PostRender func([]render.Document) ([]render.Document, error)
	Patched    bool
	// ExtraLabels and ExtraAnnotations are that metadata, for the objects of a record that is reused.
	ExtraLabels, ExtraAnnotations map[string]string

	Cluster template.Capabilities
	Lookup  func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)
	History History
	// AnswersChanged is set when the chart is rendered again only because the cluster's capabilities differ.
	AnswersChanged bool
}

// Variant tells apart the outputs that one Basis has on clusters with different histories.
func (in *Input) Variant() string {
	return fmt.Sprintf("%d %t", in.History.nextVersion(), in.History.deployed() != nil)
}

// DependsOnHistory reports whether the content of the cluster's records may go into the output.
func (in *Input) DependsOnHistory() bool {
	latest, upgrade := in.History.latest(), in.Options.UpgradeOptions
	return latest != nil && (!ours(latest) || latest.Labels[basisLabel] == in.Basis || upgrade.ReuseValues || upgrade.ResetThenReuseValues)
}

// rendering is one run of Render.
type rendering struct {
	*Input
	chart            *chart.Chart
	impure, lookedUp atomic.Bool
	// readSecret is set once a lookup has returned a Secret.
	readSecret atomic.Bool
}

// ErrAfterLookup marks a failure that may be due to the state of the cluster, and is worth another try.
var ErrAfterLookup = errors.New("the chart looks up objects in the cluster, so this is tried again")

// Render returns a chart's CRDs, objects and milestones.
func Render(ctx context.Context, in *Input) (*render.Output, error) {
	r := &rendering{Input: in}
	output, err := r.run(ctx)
	if err == nil {
		output.Private = r.impure.Load() || r.lookedUp.Load() || in.DependsOnHistory()
		output.Sensitive = r.readSecret.Load()
		output.Secrets = secretsIn(in.Values)
		return output, nil
	}
	message := render.Mask(template.Uninstrument(err.Error()), withInstrumented(secretsIn(in.Values)))
	if r.readSecret.Load() {
		message = "the chart fails after it has looked up a Secret, so the message is withheld; run `helm template --dry-run=server` to see it"
	}
	if r.lookedUp.Load() {
		return nil, fmt.Errorf("%s (%w)", message, ErrAfterLookup)
	}
	return nil, errors.New(message)
}

func (r *rendering) run(ctx context.Context) (*render.Output, error) {
	if err := chartutil.ValidateReleaseName(r.Name); err != nil {
		return nil, fmt.Errorf("releaseName: %w", err)
	}
	if err := r.load(); err != nil {
		return nil, err
	}
	crds, err := r.crds()
	if err != nil {
		return nil, err
	}
	// It is rendered even if a record will serve, to learn what the chart asks about the cluster.
	record, err := r.execute(ctx, crds)
	if existing := r.reusable(record); existing != nil {
		record = existing
	} else if err != nil {
		return nil, err
	}
	return r.output(record, crds)
}

// load parses the chart anew each time, as Helm changes a chart while it renders it.
func (r *rendering) load() (err error) {
	var files []*archive.BufferedFile
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		files = append(files, &archive.BufferedFile{Name: name, Data: []byte(strings.TrimPrefix(string(r.Files[name]), "\ufeff"))})
	}
	if r.chart, err = loader.LoadFiles(files); err != nil {
		return err
	}
	if r.chart.Metadata.Type == "library" {
		return errors.New("a library chart cannot be installed")
	}
	for _, wanted := range r.chart.Metadata.Dependencies {
		if !slices.ContainsFunc(r.chart.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == wanted.Name }) {
			return fmt.Errorf("the chart lists the dependency %s and does not contain it; set options.dependencyUpdate", wanted.Name)
		}
	}
	if err := r.reuseValues(); err != nil {
		return err
	}
	return chartutil.ProcessDependencies(r.chart, r.Values)
}

func (r *rendering) reuseValues() (err error) {
	last, options := r.History.deployed(), r.Options.UpgradeOptions
	if last == nil || options.ResetValues || !options.ReuseValues && !options.ResetThenReuseValues {
		return nil
	}
	if options.ReuseValues && last.Chart != nil {
		if r.chart.Values, err = commonutil.CoalesceValues(last.Chart, last.Config); err != nil {
			return err
		}
	}
	r.Values = commonutil.CoalesceTables(r.Values, last.Config)
	return nil
}

func (r *rendering) crds() ([]render.Document, error) {
	if r.Options.SkipCRDs {
		return nil, nil
	}
	decoder := render.Decoder{RepeatedKeys: true}
	var all []render.Document
	for _, crd := range r.chart.CRDObjects() {
		documents, err := decoder.Decode(crd.Filename, crd.File.Data)
		if err != nil {
			return nil, err
		}
		all = append(all, documents...)
	}
	return all, nil
}

// reusable returns the cluster's own record if it was made from the same
// inputs. Rendering again could only replace its generated passwords.
func (r *rendering) reusable(fresh *release.Release) *release.Release {
	latest := r.History.latest()
	switch {
	case latest == nil || removed(latest):
		return nil
	case ours(latest) && latest.Labels[basisLabel] == r.Basis && !r.AnswersChanged:
		r.PostRender = nil
		return latest
	case !ours(latest) && sameInputs(latest, &release.Release{Chart: r.chart, Config: r.Values}) && r.hasPatches(latest, fresh):
		r.PostRender = nil
		return latest
	}
	return nil
}

func (r *rendering) execute(ctx context.Context, crds []render.Document) (*release.Release, error) {
	capabilities := newCapabilities(r.Cluster, r.chart, crds)
	if wanted := r.chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, capabilities.KubeVersion().String()) {
		return nil, fmt.Errorf("the chart needs Kubernetes %s, and the cluster has %s", wanted, capabilities.KubeVersion())
	}
	upgrade := r.History.deployed() != nil
	values, err := commonutil.ToRenderValuesWithSchemaValidation(r.chart, r.Values, common.ReleaseOptions{
		Name: r.Name, Namespace: r.Namespace, Revision: r.History.nextVersion(), IsInstall: !upgrade, IsUpgrade: upgrade,
	}, nil, true)
	if err != nil {
		return nil, err
	}
	if coalesced, _ := values["Values"].(common.Values); !r.Options.SkipSchemaValidation {
		if err := validateValues(r.chart, coalesced); err != nil {
			return nil, err
		}
	}
	values["Capabilities"] = capabilities
	files, err := r.runEngine(ctx, values)
	if err != nil {
		return nil, err
	}
	record := &release.Release{Chart: r.chart, Config: r.Values, Info: &release.Info{Notes: r.takeNotes(files)}}
	if err := vetOutput(files); err != nil {
		return nil, err
	}
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, manifest := range manifests {
		fmt.Fprintf(&text, "---\n%s%s\n%s\n", sourceComment, manifest.Name, manifest.Content)
	}
	record.Hooks, record.Manifest = hooks, text.String()
	return record, nil
}

func (r *rendering) takeNotes(files map[string]string) string {
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		if r.Options.UpgradeOptions.SubNotes || name == path.Join(r.chart.Name(), "templates", "NOTES.txt") {
			notes = append(notes, files[name])
		}
		delete(files, name)
	}
	return strings.Join(notes, "\n")
}
